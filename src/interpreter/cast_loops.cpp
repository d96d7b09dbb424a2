// A loop for each pair of dtypes.
#include "interpreter/lanewise.hpp"

namespace ingot::interpreter {
namespace {

struct Cast {
  template <class To, class From>
  static INGOT_INLINE void at(int64_t i, To* out, From x) {
    out[i] = kernel::op::cast<To>(x);
  }
};

template <Dtype from, Dtype to>
Loop loop_of_pair() {
  using Each = Lanewise<Cast, ElementType<to>, ElementType<from>>;
  // Kernels take 16-bit floats through float32, and casts of complex numbers are rare.
  constexpr auto is_usual = [](Dtype own, Dtype other) {
    return !(is_half(own) || is_complex(own)) || other == float32 || other == float64;
  };
  if constexpr (from == to || (is_usual(from, to) && is_usual(to, from))) {
    return Each::vectorised();
  } else {
    return Each::scalar;
  }
}

using Row = std::array<Loop (*)(), dtype_table.size()>;

template <Dtype from>
constexpr Row casts_from = for_each_dtype<Loop (*)()>([]<Dtype to> {
  return loop_of_pair<from, to>;
});

}  // namespace

Loop cast_loop(Dtype from, Dtype to) {
  static constexpr auto table = for_each_dtype<Row>([]<Dtype dtype> { return casts_from<dtype>; });
  return table[static_cast<size_t>(from)][static_cast<size_t>(to)]();
}

}  // namespace ingot::interpreter
