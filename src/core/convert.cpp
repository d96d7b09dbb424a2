#include "core/convert.hpp"

#include <bit>
#include <cstring>
#include <tuple>
#include <utility>

#include "core/element_types.hpp"
#include "core/float_mode.hpp"
#include "runtime_kernels/cast.hpp"

namespace ingot {
namespace {

constexpr size_t dtype_count = dtype_table.size();

template <class T>
T load(const std::byte* address) {
  if constexpr (std::same_as<T, bool>) {
    return *address != std::byte{0};  // Outside code may have stored any byte.
  } else {
    T element;
    std::memcpy(&element, address, sizeof(T));
    return element;
  }
}

template <class From, class To>
void convert_elements(const std::byte* source, std::byte* destination, size_t count) {
  for (size_t index = 0; index < count; ++index) {
    const To element = kernel::op::cast<To>(load<From>(source + index * sizeof(From)));
    std::memcpy(destination + index * sizeof(To), &element, sizeof(To));
  }
}

template <size_t... pair>
constexpr auto make_converters(std::index_sequence<pair...> /*pairs*/) {
  return std::array{&convert_elements<std::tuple_element_t<pair / dtype_count, ElementTypes>,
                                      std::tuple_element_t<pair % dtype_count, ElementTypes>>...};
}

constexpr auto converters = make_converters(std::make_index_sequence<dtype_count * dtype_count>());

/// Whether a float of this format is zero, or well within the normal numbers of float32.
template <int fraction_bits, int bias>
bool is_ordinary(auto bits) {
  const int exponent = static_cast<int>(bits << 1 >> (fraction_bits + 1)) - bias;
  return (exponent > -126 && exponent < 127) || bits << 1 == 0;
}

/// Recording converts most C++ numbers, and entering a DefaultFloatMode would slow it by a sixth.
/// An ordinary number becomes a float32 or a float64 by exact steps, which need none.
bool convert_ordinary(const std::byte* source, Dtype from, std::byte* destination, Dtype to) {
  double wide = 0;
  if (from == float64 && is_ordinary<52, 1023>(load<uint64_t>(source))) {
    wide = load<double>(source);
  } else if (from == float32 && is_ordinary<23, 127>(load<uint32_t>(source))) {
    wide = load<float>(source);
  } else if (from == int64 && load<int64_t>(source) == load<int32_t>(source)) {
    wide = load<int32_t>(source);
  } else {
    return false;
  }
  if (to == float64) {
    std::memcpy(destination, &wide, sizeof wide);
    return true;
  }
  constexpr int dropped = 52 - 23;
  auto bits = std::bit_cast<uint64_t>(wide);
  bits += (1 << (dropped - 1)) - 1 + (bits >> dropped & 1);  // To nearest, ties to even.
  const auto narrow = static_cast<float>(std::bit_cast<double>(bits >> dropped << dropped));
  std::memcpy(destination, &narrow, sizeof narrow);
  return true;
}

[[gnu::noinline]] void in_default_mode(auto converter, auto... arguments) {
  const DefaultFloatMode float_mode;
  converter(arguments...);
}

}  // namespace

void convert(const void* source, Dtype from, void* destination, Dtype to, int64_t count) {
  const auto elements = static_cast<size_t>(count);
  if (from == to && from != bool_ && count > 1) {
    std::memcpy(destination, source, elements * static_cast<size_t>(info(from).bytes));
    return;
  }
  const auto* in = static_cast<const std::byte*>(source);
  auto* out = static_cast<std::byte*>(destination);
  if (count == 1 && (to == float32 || to == float64) && convert_ordinary(in, from, out, to)) return;
  const auto run = converters[static_cast<size_t>(from) * dtype_count + static_cast<size_t>(to)];
  if (from == to || !(is_inexact(from) || is_inexact(to))) return run(in, out, elements);
  in_default_mode(run, in, out, elements);
}

}  // namespace ingot
