#include "core/dtype.hpp"

#include <algorithm>
#include <ostream>
#include <utility>

#include "core/fail.hpp"

namespace ingot {
namespace {

Dtype signed_of_size(int bytes) {
  switch (bytes) {
    case 2: return int16;
    case 4: return int32;
    case 8: return int64;
    default: return float64;  // No integer holds both int64 and uint64.
  }
}

/// Bytes of the narrowest float that NumPy lets stand for every value of `dtype`.
int float_bytes_for(Dtype dtype) {
  return is_integer(dtype) ? std::min(2 * info(dtype).bytes, 8) : info(real_dtype(dtype)).bytes;
}

}  // namespace

void throw_no_such_dtype(Dtype dtype) {
  fail<TypeError>("no dtype has the number {}", static_cast<int>(dtype));
}

std::string to_string(Dtype dtype) { return std::string(info(dtype).name); }

std::ostream& operator<<(std::ostream& stream, Dtype dtype) { return stream << info(dtype).name; }

int64_t itemsize(Dtype dtype) { return info(dtype).bytes; }

Dtype result_type(Dtype first, Dtype second) {
  if (info(first).kind > info(second).kind) std::swap(first, second);
  if (first == second || first == bool_) return second;
  if (is_integer(second)) {
    if (info(first).bytes < info(second).bytes) return second;
    return info(first).kind == info(second).kind ? first : signed_of_size(2 * info(first).bytes);
  }
  const int bytes = std::max(float_bytes_for(first), float_bytes_for(second));
  if (is_complex(second)) return bytes == 8 ? complex128 : complex64;
  if (bytes == 2 && !is_half(first)) return second;
  return bytes == 8 ? float64 : float32;
}

}  // namespace ingot
