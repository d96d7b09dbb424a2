// The loops of each reducer's accumulator, in each dtype that it takes.
#include "core/fail.hpp"
#include "interpreter/lanewise.hpp"
#include "runtime_kernels/compensated_sum.hpp"
#include "runtime_kernels/exp_sum.hpp"
#include "runtime_kernels/product.hpp"
#include "runtime_kernels/squares.hpp"

namespace ingot::interpreter {
namespace {

using graph::Reducer;

/// `Elements` are what A::add() takes.
template <class A, class... Elements>
struct Loops {
  using State = typename A::State;

  struct Clear {
    static INGOT_INLINE void at(int64_t i, State* out) { out[i] = A::identity(); }
  };
  struct Add {
    static INGOT_INLINE void at(int64_t i, State* out, Elements... x) {
      out[i] = A::add(out[i], x...);
    }
  };
  struct Merge {
    static INGOT_INLINE void at(int64_t i, State* out, State other) {
      out[i] = A::merge(out[i], other);
    }
  };
  struct Finish {
    static INGOT_INLINE void at(int64_t i, auto* out, State state) { out[i] = A::finish(state); }
  };

  static Accumulator all(Loop add_chunk = nullptr) {
    using Result = decltype(A::finish(State()));
    // Each row ends by merging its lanes, but only floats are summed often enough to need SIMD
    // there.
    constexpr bool merges_often = (std::is_floating_point_v<Elements> && ...);
    Loop merge = Lanewise<Merge, State, State>::scalar;
    if constexpr (merges_often) merge = Lanewise<Merge, State, State>::vectorised();
    return {sizeof(State),
            Lanewise<Clear, State>::scalar,
            Lanewise<Add, State, Elements...>::vectorised(),
            add_chunk,
            merge,
            Lanewise<Finish, Result, State>::scalar};
  }
};

/// As an argument's type: the chunk of each lane.
template <class T>
struct Chunk {};

}  // namespace

template <class T>
class Argument<Chunk<T>> {
 public:
  INGOT_INLINE explicit Argument(const void* elements)
      : elements_(static_cast<const T*>(elements)) {}

  INGOT_INLINE const T* operator[](int64_t lane) const { return elements_ + lane; }

 private:
  const T* elements_;
};

namespace {

template <class A, class T>
struct AddChunk {
  static INGOT_INLINE void at(int64_t i, typename A::State* out, const T* first, int64_t apart) {
    out[i] = kernel::add_whole_chunk<A>(out[i], first, apart);
  }
};

template <class A, class T>
Accumulator chunked() {
  return Loops<A, T>::all(
      Lanewise<AddChunk<A, T>, typename A::State, Chunk<T>, Uniform>::vectorised());
}

/// Those that take only float32 and float64.
template <class T>
Accumulator accumulator_of_floats(Reducer reducer, bool sums_products, bool widens) {
  using namespace kernel;
  if (sums_products) return Loops<SumOfProducts<T>, T, T>::all();
  switch (reducer) {
    case Reducer::product: return chunked<Product<T>, T>();
    case Reducer::squared_deviations:
      return widens ? Loops<WideningSquaredDeviations<T>, T>::all()
                    : chunked<SquaredDeviations<T>, T>();
    case Reducer::nan_squared_deviations: return chunked<NanSquaredDeviations<T>, T>();
    case Reducer::centre: {
      Accumulator centre = chunked<NanSquaredDeviations<T>, T>();
      centre.finish = Lanewise<typename Loops<Centre<T>, T>::Finish, Complex<T>,
                               typename Centre<T>::State>::scalar;
      return centre;
    }
    case Reducer::squares: return chunked<Squares<T>, T>();
    case Reducer::shifted_exp_sum: return Loops<ShiftedExpSum<T>, T>::all();
    case Reducer::shifted_exp_sum_but_greatest: return Loops<ShiftedExpSumButGreatest<T>, T>::all();
    case Reducer::sum_but_greatest: return Loops<SumButGreatest<T>, T>::all();
    case Reducer::compensated_sum: return Loops<CompensatedSum<T>, T>::all();
    default: return {};
  }
}

template <Dtype dtype>
Accumulator accumulator_in(Reducer reducer, bool sums_products, bool widens) {
  using namespace kernel;
  using T = ElementType<dtype>;
  // Signed integers wrap as unsigned ones do.
  using Wrapping = std::conditional_t<is_integer(dtype), traits::Bits<T>, T>;
  if constexpr (dtype == float32 || dtype == float64) {
    const Accumulator found = accumulator_of_floats<T>(reducer, sums_products, widens);
    if (found.add != nullptr) return found;
  } else if constexpr (!is_half(dtype)) {
    if (reducer == Reducer::product) return Loops<Product<Wrapping>, Wrapping>::all();
  }
  if constexpr (!is_half(dtype)) {
    constexpr bool has_nan = is_inexact(dtype);
    switch (reducer) {
      case Reducer::sum: return Loops<Sum<Wrapping>, Wrapping>::all();
      case Reducer::minimum: return Loops<Minimum<T>, T>::all();
      case Reducer::maximum: return Loops<Maximum<T>, T>::all();
      case Reducer::nan_minimum:
        return Loops<std::conditional_t<has_nan, NanMinimum<T>, Minimum<T>>, T>::all();
      case Reducer::nan_maximum:
        return Loops<std::conditional_t<has_nan, NanMaximum<T>, Maximum<T>>, T>::all();
      case Reducer::arg_minimum: return Loops<ArgMinimum<T, i64, false>, T, i64>::all();
      case Reducer::arg_maximum: return Loops<ArgMaximum<T, i64, false>, T, i64>::all();
      default: break;
    }
  }
  return {};
}

}  // namespace

Accumulator accumulator_of(Reducer reducer, Dtype element, bool sums_products, bool widens) {
  const Accumulator found = for_dtype<Accumulator (*)(Reducer, bool, bool)>(
      element, []<Dtype dtype> { return accumulator_in<dtype>; })(reducer, sums_products, widens);
  ensure(found.add != nullptr, "a reducer's elements have a dtype that its accumulator takes");
  return found;
}

}  // namespace ingot::interpreter
