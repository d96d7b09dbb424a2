// The .safetensors format: the length of a JSON header, that header, and then the tensors' elements
// with nothing between them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/io.hpp"
#include "io/access.hpp"
#include "io/part_reader.hpp"

namespace ingot::files::safetensors {

/// Reads onto the default device. It takes no byte beyond the last tensor's, so it refuses further
/// ones only if `length` shows them.
Safetensors read(const Source& source, Length length, LoadSafetensorsOptions options,
                 std::string_view context);

class Writer {
 public:
  /// Throws unless the format can hold it all.
  Writer(const std::map<std::string, Array>& arrays,
         const std::map<std::string, std::string>& metadata, std::string_view context);

  void write(const Sink& sink) const;

 private:
  std::string header_;
  /// In the file's order.
  std::vector<Array> arrays_;
};

}  // namespace ingot::files::safetensors
