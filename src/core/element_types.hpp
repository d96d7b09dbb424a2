// The C++ types in which kernels hold each dtype, for host code that is built from their functions.
#pragma once

#include <array>
#include <tuple>
#include <type_traits>
#include <utility>

#include "core/dtype.hpp"
#include "runtime_kernels/prelude.hpp"

namespace ingot {

/// In the order of Dtype.
using ElementTypes = std::tuple<bool, kernel::i8, kernel::i16, kernel::i32, kernel::i64, kernel::u8,
                                kernel::u16, kernel::u32, kernel::u64, kernel::f16, kernel::bf16,
                                kernel::f32, kernel::f64, kernel::c64, kernel::c128>;
static_assert(std::tuple_size_v<ElementTypes> == dtype_table.size());

template <Dtype dtype>
using ElementType = std::tuple_element_t<static_cast<size_t>(dtype), ElementTypes>;

/// `make.template operator()<d>()` for each dtype `d`, in their order.
template <class Result>
constexpr auto for_each_dtype(auto make) {
  return [&]<size_t... number>(std::index_sequence<number...>) {
    return std::array<Result, sizeof...(number)>{
        make.template operator()<static_cast<Dtype>(number)>()...};
  }
  (std::make_index_sequence<std::tuple_size_v<ElementTypes>>());
}

/// The same for one dtype, which is known only at run time.
template <class Result>
Result for_dtype(Dtype dtype, auto make) {
  return for_each_dtype<Result>(make)[static_cast<size_t>(dtype)];
}

}  // namespace ingot
