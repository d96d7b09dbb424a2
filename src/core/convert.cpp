#include "core/convert.hpp"

#include <cstring>
#include <tuple>
#include <utility>

#include "core/dtype.hpp"
#include "runtime_kernels/cast.hpp"

namespace ingot {
namespace {

/// In the order of Dtype.
using ElementTypes = std::tuple<bool, kernel::i8, kernel::i16, kernel::i32, kernel::i64, kernel::u8,
                                kernel::u16, kernel::u32, kernel::u64, kernel::f16, kernel::bf16,
                                kernel::f32, kernel::f64, kernel::c64, kernel::c128>;

constexpr size_t dtype_count = dtype_table.size();
static_assert(std::tuple_size_v<ElementTypes> == dtype_count);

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

}  // namespace

void convert(const void* source, Dtype from, void* destination, Dtype to, int64_t count) {
  const auto elements = static_cast<size_t>(count);
  if (from == to && from != bool_ && count > 1) {
    std::memcpy(destination, source, elements * static_cast<size_t>(info(from).bytes));
    return;
  }
  converters[static_cast<size_t>(from) * dtype_count + static_cast<size_t>(to)](
      static_cast<const std::byte*>(source), static_cast<std::byte*>(destination), elements);
}

}  // namespace ingot
