// The flags that kernels write data errors to. For a GPU they are pinned, so the host reads them
// with no copy.
#pragma once

#include <memory>
#include <vector>

#include "core/data_error.hpp"
#include "ingot/device.hpp"

namespace ingot::evaluation {

/// Call it in the evaluator's turn, without the graph's Lock.
class ErrorFlags {
 public:
  /// `count` clear flags in a row, which are not used again while the pointer or an alias lives.
  std::shared_ptr<DataError> claim(Device device, int count);

 private:
  struct Page {
    Device device;
    std::shared_ptr<DataError> flags;
    int used;
  };

  /// They are never freed, since that would wait for the GPU.
  std::vector<Page> pages_;
};

}  // namespace ingot::evaluation
