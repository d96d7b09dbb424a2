// Makes a Loop of a function of one lane.
#pragma once

#include "core/element_types.hpp"
#include "core/processor.hpp"
#include "interpreter/loops.hpp"
#include "runtime_kernels/cpu_lanes.hpp"

namespace ingot::interpreter {

/// As an argument's type: one int64 for all lanes.
struct Uniform {};

template <class T>
class Argument {
 public:
  INGOT_INLINE explicit Argument(const void* elements)
      : elements_(static_cast<const T*>(elements)) {}

  INGOT_INLINE T operator[](int64_t lane) const {
    if constexpr (std::is_same_v<T, bool>) {
      return kernel::load_bool(elements_[lane]);
    } else {
      return elements_[lane];
    }
  }

 private:
  const T* elements_;
};

template <>
class Argument<Uniform> {
 public:
  INGOT_INLINE explicit Argument(const void* number)
      : number_(*static_cast<const kernel::i64*>(number)) {}

  INGOT_INLINE kernel::i64 operator[](int64_t /*lane*/) const { return number_; }

 private:
  kernel::i64 number_;
};

/// `Body::at(lane, out, arguments...)` for each lane, where `out` is the whole array.
template <class Body, class Out, class... Arguments>
class Lanewise {
 public:
  /// For those that gain nothing from SIMD, such as calls of the C library.
  static void scalar(void* out, const void* a, const void* b, const void* c, int64_t count) {
    run<false>(out, {a, b, c}, count, std::index_sequence_for<Arguments...>());
  }

  static Loop vectorised() { return processor_level() >= least_vector_level ? vector : scalar; }

 private:
#ifdef __x86_64__
  // The blocks lie in the L1 cache, where AVX-512 would add little but time to the build.
  static constexpr int least_vector_level = 3;
#define INGOT_VECTOR_TARGET __attribute__((target("avx2,fma,bmi,bmi2")))
#else
  static constexpr int least_vector_level = 1;
#define INGOT_VECTOR_TARGET
#endif

  INGOT_VECTOR_TARGET static void vector(void* out, const void* a, const void* b, const void* c,
                                         int64_t count) {
    run<true>(out, {a, b, c}, count, std::index_sequence_for<Arguments...>());
  }
#undef INGOT_VECTOR_TARGET

  template <bool is_vectorised, size_t... place>
  static INGOT_INLINE void run(void* out, const void* const (&given)[3], int64_t count,
                               std::index_sequence<place...> /*places*/) {
    each<is_vectorised>(static_cast<Out*>(out), count, Argument<Arguments>(given[place])...);
  }

  template <bool is_vectorised>
  static INGOT_INLINE void each(Out* out, int64_t count, Argument<Arguments>... arguments) {
    if constexpr (is_vectorised) {
      INGOT_INDEPENDENT for (int64_t i = 0; i < count; ++i) Body::at(i, out, arguments[i]...);
    } else {
      INGOT_SCALAR for (int64_t i = 0; i < count; ++i) Body::at(i, out, arguments[i]...);
    }
  }
};

}  // namespace ingot::interpreter
