// Math functions of many f32 or f64 at once, for the CPU: `lanes::exp(out, in, count)`.
//
// The vector functions of glibc's libmvec differ from the scalar ones in the last bit. So every
// element goes through them, and a tail is padded: no result depends on where its element lies.
// `out` may be one of the inputs. Unless the back end defines INGOT_HAS_LIBMVEC, every element goes
// through the scalar function.
#pragma once

#include "runtime_kernels/math.hpp"

// Names in the x86 vector function ABI start with the instruction set and the number of lanes.
#if defined(__AVX512F__)
#define INGOT_VECTOR_BYTES 64
#define INGOT_F32_PREFIX "_ZGVeN16"
#define INGOT_F64_PREFIX "_ZGVeN8"
#elif defined(__AVX2__)
#define INGOT_VECTOR_BYTES 32
#define INGOT_F32_PREFIX "_ZGVdN8"
#define INGOT_F64_PREFIX "_ZGVdN4"
#else
#define INGOT_VECTOR_BYTES 16
#define INGOT_F32_PREFIX "_ZGVbN4"
#define INGOT_F64_PREFIX "_ZGVbN2"
#endif

namespace ingot::kernel::lanes {

#ifdef INGOT_HAS_LIBMVEC

using F32s = f32 __attribute__((vector_size(INGOT_VECTOR_BYTES)));
using F64s = f64 __attribute__((vector_size(INGOT_VECTOR_BYTES)));

template <class T>
using Vector = traits::Choose<traits::is_same<T, f64>, F64s, F32s>;

template <class T>
inline constexpr int width = INGOT_VECTOR_BYTES / sizeof(T);

template <class T>
INGOT_INLINE auto load_vector(const T* elements) {
  traits::Choose<traits::is_same<T, f64>, F64s, F32s> vector;
  __builtin_memcpy(&vector, elements, sizeof(vector));
  return vector;
}

/// Pads with an element that is there anyway, so that the padding causes no slow special case.
template <class T>
INGOT_INLINE auto load_tail(const T* elements, int count) {
  decltype(load_vector(elements)) vector{};
  for (int lane = 0; lane < width<T>; ++lane) vector[lane] = elements[lane < count ? lane : 0];
  return vector;
}

template <class Function, class T, class... Inputs>
static __attribute__((noinline)) void apply(Function function, T* out, int count,
                                            Inputs... inputs) {
  i64 done = 0;
  for (; done + width<T> <= count; done += width<T>) {
    const auto results = function(load_vector(inputs + done)...);
    __builtin_memcpy(out + done, &results, sizeof(results));
  }
  const int left = count - static_cast<int>(done);
  if (left == 0) return;
  const auto results = function(load_tail(inputs + done, left)...);
  __builtin_memcpy(out + done, &results, left * sizeof(T));
}

template <class T>
using UnaryFunction = Vector<T> (*)(Vector<T>);
template <class T>
using BinaryFunction = Vector<T> (*)(Vector<T>, Vector<T>);

// The function is an argument of apply(), so a kernel compiles one loop for all that it calls.
#define INGOT_UNARY(name)                                   \
  F32s name(F32s) __asm__(INGOT_F32_PREFIX "v_" #name "f"); \
  F64s name(F64s) __asm__(INGOT_F64_PREFIX "v_" #name);     \
  template <class T>                                        \
  INGOT_INLINE void name(T* out, const T* x, int count) {   \
    apply<UnaryFunction<T>>(name, out, count, x);           \
  }

#define INGOT_BINARY(name)                                            \
  F32s name(F32s, F32s) __asm__(INGOT_F32_PREFIX "vv_" #name "f");    \
  F64s name(F64s, F64s) __asm__(INGOT_F64_PREFIX "vv_" #name);        \
  template <class T>                                                  \
  INGOT_INLINE void name(T* out, const T* a, const T* b, int count) { \
    apply<BinaryFunction<T>>(name, out, count, a, b);                 \
  }

#else

#define INGOT_UNARY(name)                                                   \
  template <class T>                                                        \
  INGOT_INLINE void name(T* out, const T* x, int count) {                   \
    for (int lane = 0; lane < count; ++lane) out[lane] = op::name(x[lane]); \
  }

#define INGOT_BINARY(name)                                                           \
  template <class T>                                                                 \
  INGOT_INLINE void name(T* out, const T* a, const T* b, int count) {                \
    for (int lane = 0; lane < count; ++lane) out[lane] = op::name(a[lane], b[lane]); \
  }

#endif

INGOT_BINARY(hypot)
INGOT_BINARY(pow)
INGOT_EACH_LIBMVEC_UNARY(INGOT_UNARY)
INGOT_UNARY(exp10)
INGOT_BINARY(atan2)

// For these libmvec misses whole results at powers of ten, which callers go on to round down.

INGOT_INLINE void exp10(f32* out, const f32* x, int count) {
  for (int lane = 0; lane < count; ++lane) out[lane] = op::exp10(x[lane]);
}

template <class T>
INGOT_INLINE void log10(T* out, const T* x, int count) {
  for (int lane = 0; lane < count; ++lane) out[lane] = op::log10(x[lane]);
}

/// All the exponents are equal. The shortcuts are those of op::scalar_pow.
template <class T>
INGOT_INLINE void scalar_pow(T* out, const T* base, const T* exponents, int count) {
  const T exponent = exponents[0];
  if (exponent == 2) {
    for (int lane = 0; lane < count; ++lane) out[lane] = op::multiply(base[lane], base[lane]);
  } else if (exponent == 0.5f) {
    for (int lane = 0; lane < count; ++lane) out[lane] = op::sqrt(base[lane]);
  } else if (exponent == -1) {
    for (int lane = 0; lane < count; ++lane) out[lane] = op::reciprocal(base[lane]);
  } else if (exponent == 1) {
    for (int lane = 0; lane < count; ++lane) out[lane] = base[lane];
  } else {
    pow(out, base, exponents, count);
  }
}

/// The elements of a strip at some of its lanes.
template <class T, int strip>
struct Selected {
  Selected(const T* elements, const int* lanes, int count) {
    for (int i = 0; i < count; ++i) values[i] = elements[lanes[i]];
  }

  T values[strip];
};

/// Calls one of the functions above for at least the lanes where `is_needed`, and zeroes the rest.
template <int strip, class Bool, class Function, class T, class... Inputs>
static __attribute__((noinline)) void where(const Bool* is_needed, int count, Function function,
                                            T* out, const Inputs*... inputs) {
  static_assert(sizeof(Bool) == 1);
  const auto* flags = reinterpret_cast<const u8*>(is_needed);
  int needed = 0;
  for (int lane = 0; lane < count; ++lane) needed += flags[lane] != 0 ? 1 : 0;
  // Packing costs more than it saves unless most lanes are skipped.
  if (4 * needed > count) return function(out, inputs..., count);
  for (int lane = 0; lane < count; ++lane) out[lane] = T{};
  if (needed == 0) return;

  int lanes[strip];
  for (int lane = 0, found = 0; found < needed; ++lane) {
    for (u64 eight = 0; lane + 8 <= count; lane += 8) {
      __builtin_memcpy(&eight, flags + lane, sizeof(eight));
      if (eight != 0) break;
    }
    lanes[found] = lane;
    found += flags[lane] != 0 ? 1 : 0;
  }
  T results[strip];
  function(results, Selected<Inputs, strip>(inputs, lanes, needed).values..., needed);
  for (int i = 0; i < needed; ++i) out[lanes[i]] = results[i];
}

}  // namespace ingot::kernel::lanes

#undef INGOT_UNARY
#undef INGOT_BINARY
#undef INGOT_VECTOR_BYTES
#undef INGOT_F32_PREFIX
#undef INGOT_F64_PREFIX
