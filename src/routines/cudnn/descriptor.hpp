// Everything in cuDNN's graph interface is a descriptor: it is given attributes, finalised, and
// then asked for others. This class owns one, and tags each attribute by its C++ type.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ingot/dtype.hpp"
#include "ingot/shape.hpp"
#include "routines/cudnn/library.hpp"

namespace ingot::routines {

bool is_lack_of_memory(Cudnn::Status status);

/// Throws OutOfMemory or DeviceError unless the call named `call` succeeded.
void check(const Cudnn& cudnn, Cudnn::Status status, std::string_view call);

/// Of a float dtype, bool, int32 or int64.
Cudnn::DataType cudnn_type(Dtype dtype);

class Descriptor {
 public:
  using Attribute = Cudnn::Attribute;

  Descriptor(const Cudnn& cudnn, Cudnn::Kind kind);

  Cudnn::Descriptor get() const { return owned_.get(); }

  template <class T>
  Descriptor& set_all(Attribute attribute, std::span<const T> values) {
    return set_elements(attribute, type_of<T>(), std::ssize(values), values.data());
  }
  template <class T>
  Descriptor& set(Attribute attribute, const T& value) {
    return set_elements(attribute, type_of<T>(), 1, &value);
  }
  Descriptor& set(Attribute attribute, const Shape& values) {
    return set_all<int64_t>(attribute, values);
  }
  Descriptor& set(Attribute attribute, const Descriptor& value) {
    return set_parts(attribute, std::span(&value, 1));
  }
  Descriptor& set_parts(Attribute attribute, std::span<const Descriptor> values);

  /// False if cuDNN does not support what it describes. Only a lack of memory throws.
  [[nodiscard]] bool try_to_finalize() const;
  /// The same, with a DeviceError for false.
  const Descriptor& finalize() const;

  int64_t integer(Attribute attribute) const;
  std::vector<Cudnn::Note> notes(Attribute attribute) const;
  /// The attribute's descriptors, which are of that kind.
  std::vector<Descriptor> parts(Attribute attribute, Cudnn::Kind kind) const;
  Descriptor part(Attribute attribute, Cudnn::Kind kind) const;

 private:
  template <class T>
  static constexpr Cudnn::Type type_of() {
    using Type = Cudnn::Type;
    if constexpr (std::is_same_v<T, bool>) return Type::boolean;
    if constexpr (std::is_same_v<T, int64_t>) return Type::integer;
    if constexpr (std::is_same_v<T, float>) return Type::single;
    if constexpr (std::is_same_v<T, double>) return Type::real;
    if constexpr (std::is_same_v<T, const void*>) return Type::address;
    if constexpr (std::is_same_v<T, Cudnn::Handle>) return Type::handle;
    if constexpr (std::is_same_v<T, Cudnn::DataType>) return Type::data_type;
    if constexpr (std::is_same_v<T, Cudnn::ConvolutionMode>) return Type::convolution_mode;
    if constexpr (std::is_same_v<T, Cudnn::Pointwise>) return Type::pointwise_mode;
    if constexpr (std::is_same_v<T, Cudnn::Reduction>) return Type::reduction_mode;
    if constexpr (std::is_same_v<T, Cudnn::HeuristicMode>) return Type::heuristic_mode;
  }

  Descriptor& set_elements(Attribute attribute, Cudnn::Type type, int64_t count,
                           const void* elements);
  /// Returns how many it wrote or, if none is wanted, how many there may be.
  int64_t get_elements(Attribute attribute, Cudnn::Type type, int64_t wanted, void* elements) const;

  const Cudnn* cudnn_;
  std::unique_ptr<void, Cudnn::Status (*)(Cudnn::Descriptor)> owned_;
};

}  // namespace ingot::routines
