// Converting elements on the host, with the very casts that kernels use.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ingot/dtype.hpp"

namespace ingot {

/// Converts `count` elements as astype does, in any floating-point mode. Neither side need be
/// aligned.
void convert(const void* source, Dtype from, void* destination, Dtype to, int64_t count);

/// One element of any dtype.
struct Constant {
  Dtype dtype = bool_;
  std::array<std::byte, 16> bytes{};

  Constant cast(Dtype to) const {
    Constant result{to};
    convert(bytes.data(), dtype, result.bytes.data(), to, 1);
    return result;
  }

  template <class T>
  T as() const {
    T value{};
    convert(bytes.data(), dtype, &value, dtype_of<T>(), 1);
    return value;
  }
};

}  // namespace ingot
