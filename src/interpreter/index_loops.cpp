// The loops that work out indices, and move elements by them.
#include <cstring>

#include "interpreter/lanewise.hpp"
#include "runtime_kernels/cpu_memory.hpp"

namespace ingot::interpreter {
namespace {

using kernel::i64;
using schedule::Test;
using schedule::Variable;

/// For an argument that a loop passes over.
using Unused = Uniform;

struct Ramp {
  static INGOT_INLINE void at(i64 i, i64* out, i64 first, i64 step) { out[i] = first + step * i; }
};

struct AddScaled {
  static INGOT_INLINE void at(i64 i, i64* out, i64 a, i64 b, i64 factor) {
    out[i] = a + b * factor;
  }
};

template <Variable::Kind kind>
struct Derive {
  static INGOT_INLINE void at(i64 i, i64* out, i64 n, i64 /*unused*/, i64 bound) {
    using enum Variable::Kind;
    if constexpr (kind == quotient) out[i] = kernel::quotient(n, bound);
    if constexpr (kind == remainder) out[i] = kernel::modulo(n, bound);
    if constexpr (kind == clamp) out[i] = kernel::clamp(n, bound);
    if constexpr (kind == fold) out[i] = kernel::fold(n, bound);
  }
};

template <Test test>
struct Check {
  template <class T>
  static INGOT_INLINE void at(i64 i, bool* out, T x, i64 /*unused*/, i64 extent) {
    if constexpr (test == Test::is_nonzero) out[i] = kernel::is_nonzero(x);
    if constexpr (test == Test::is_nonnegative) out[i] = kernel::is_nonnegative(x);
    if constexpr (test == Test::is_index) out[i] = kernel::is_index(x, extent);
    if constexpr (test == Test::is_position) out[i] = kernel::is_position(x, extent);
  }
};

struct Position {
  template <class T>
  static INGOT_INLINE void at(i64 i, i64* out, T x, bool is_valid, i64 extent) {
    out[i] = kernel::position(x, is_valid, extent);
  }
};

struct Guard {
  static INGOT_INLINE void at(i64 i, i64* out, i64 x, bool is_valid) {
    out[i] = kernel::guard(x, is_valid);
  }
};

template <Test test>
Loop check_loop_of(Dtype input) {
  return for_dtype<Loop>(input, []<Dtype dtype>() -> Loop {
    if constexpr (is_integer(dtype)) {
      return Lanewise<Check<test>, bool, ElementType<dtype>, Unused, Uniform>::vectorised();
    }
    return nullptr;
  });
}

i64 uniform(const void* number) { return *static_cast<const i64*>(number); }

/// `combine(element, value)` gives the new element.
template <class T>
INGOT_INLINE void scatter_with(auto combine, void* out, const void* values, const void* indices,
                               const void* conditions, i64 count) {
  for (i64 i = 0; i < count; ++i) {
    if (!static_cast<const bool*>(conditions)[i]) continue;
    T& element = static_cast<T*>(out)[static_cast<const i64*>(indices)[i]];
    element = combine(element, static_cast<const T*>(values)[i]);
  }
}

template <class T>
struct Mover {
  static void fill(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
    std::fill_n(static_cast<T*>(out), count, T(*static_cast<const T*>(a)));
  }

  static void load(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
    const i64 step = uniform(b);
    if (step == 1) return static_cast<void>(std::memcpy(out, a, count * sizeof(T)));
    INGOT_SCALAR for (i64 i = 0; i < count; ++i) {
      static_cast<T*>(out)[i] = static_cast<const T*>(a)[i * step];
    }
  }

  static void store(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
    const i64 step = uniform(b);
    if (step == 1) return static_cast<void>(std::memmove(out, a, count * sizeof(T)));
    INGOT_SCALAR for (i64 i = 0; i < count; ++i) {
      static_cast<T*>(out)[i * step] = static_cast<const T*>(a)[i];
    }
  }

  static void gather(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
    INGOT_SCALAR for (i64 i = 0; i < count; ++i) {
      static_cast<T*>(out)[i] = static_cast<const T*>(a)[static_cast<const i64*>(b)[i]];
    }
  }

  static void scatter(void* out, const void* a, const void* b, const void* c, int64_t count) {
    scatter_with<T>([](const T& /*old*/, T value) { return value; }, out, a, b, c, count);
  }

  static const void* confine(const void* row, int64_t start, int64_t bound, bool clamps,
                             void* spare, int64_t count) {
    const auto run = [&](auto by) {
      return kernel::confined_run(static_cast<const T*>(row), start, count, static_cast<T*>(spare),
                                  by, i64{bound});
    };
    return clamps ? run(kernel::by_clamp) : run(kernel::by_modulo);
  }

  static constexpr Moves all{fill, load, store, gather, scatter, confine};
};

}  // namespace

Loop ramp_loop() { return Lanewise<Ramp, i64, Uniform, Uniform>::vectorised(); }

Loop add_scaled_loop() { return Lanewise<AddScaled, i64, i64, i64, Uniform>::vectorised(); }

Loop variable_loop(Variable::Kind kind) {
  using enum Variable::Kind;
  switch (kind) {
    case quotient: return Lanewise<Derive<quotient>, i64, i64, Unused, Uniform>::scalar;
    case remainder: return Lanewise<Derive<remainder>, i64, i64, Unused, Uniform>::scalar;
    case clamp: return Lanewise<Derive<clamp>, i64, i64, Unused, Uniform>::vectorised();
    default: return Lanewise<Derive<fold>, i64, i64, Unused, Uniform>::vectorised();
  }
}

Loop check_loop(Test test, Dtype input) {
  switch (test) {
    case Test::is_nonzero: return check_loop_of<Test::is_nonzero>(input);
    case Test::is_nonnegative: return check_loop_of<Test::is_nonnegative>(input);
    case Test::is_index: return check_loop_of<Test::is_index>(input);
    case Test::is_position: break;
  }
  return Lanewise<Check<Test::is_position>, bool, i64, Unused, Uniform>::vectorised();
}

Loop position_loop(Dtype input) {
  return for_dtype<Loop>(input, []<Dtype dtype>() -> Loop {
    if constexpr (is_integer(dtype)) {
      return Lanewise<Position, i64, ElementType<dtype>, bool, Uniform>::vectorised();
    }
    return nullptr;
  });
}

Loop guard_loop() { return Lanewise<Guard, i64, i64, bool>::vectorised(); }

const Moves& moves_of(Dtype dtype) {
  switch (info(dtype).bytes) {
    case 1: return Mover<kernel::u8>::all;
    case 2: return Mover<kernel::u16>::all;
    case 4: return Mover<kernel::u32>::all;
    case 8: return Mover<kernel::u64>::all;
    default: return Mover<kernel::c128>::all;
  }
}

Loop combining_loop(graph::Combine combine, Dtype dtype) {
  if (combine == graph::Combine::maximum) {
    return [](void* out, const void* a, const void* b, const void* c, int64_t count) {
      scatter_with<i64>([](i64 x, i64 y) { return kernel::op::maximum(x, y); }, out, a, b, c,
                        count);
    };
  }
  return for_dtype<Loop>(dtype, []<Dtype own>() -> Loop {
    using T = ElementType<own>;
    return [](void* out, const void* a, const void* b, const void* c, int64_t count) {
      scatter_with<T>([](T x, T y) { return kernel::added<T>(x, y); }, out, a, b, c, count);
    };
  });
}

}  // namespace ingot::interpreter
