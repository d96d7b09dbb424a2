// The interpreter's primitives: loops over a block of lanes, built ahead of time for each dtype
// from the scalar functions of runtime_kernels/.
#pragma once

#include <cstdint>

#include "schedule/kernel.hpp"

namespace ingot::interpreter {

/// Each pointer is to `count` elements, unless it is said to be *uniform*. Those that it has no use
/// for may be anything. `out` may be the same as an input, and overlaps none otherwise.
using Loop = void (*)(void* out, const void* a, const void* b, const void* c, int64_t count);

/// Of a Value::Kind::apply.
Loop operation_loop(const schedule::Kernel& kernel, const schedule::Value& value);
Loop cast_loop(Dtype from, Dtype to);
Loop addition_loop(Dtype dtype);

/// Those that go through libmvec, whose results differ with the width of its vectors. Each is null
/// for any other operation.
Loop plain_math_loop(graph::Op op, Dtype dtype);
Loop avx2_math_loop(graph::Op op, Dtype dtype);
Loop avx512_math_loop(graph::Op op, Dtype dtype);

// ---- Indices, which are int64

/// out[i] = a + b * i, of uniform numbers.
Loop ramp_loop();
/// out[i] = a[i] + b[i] * c, for a uniform c.
Loop add_scaled_loop();
/// Of a derived variable's operand, and its uniform bound in `c`.
Loop variable_loop(schedule::Variable::Kind kind);
// These take the inputs of their kinds of Value, and a uniform extent in `c`.
Loop check_loop(schedule::Test test, Dtype input);
Loop position_loop(Dtype input);
Loop guard_loop();

// ---- Memory

/// Those that only move elements of some size.
struct Moves {
  /// out[i] = a, which is uniform.
  Loop fill;
  /// out[i] = a[i * b], and out[i * b] = a[i], for a uniform b.
  Loop load;
  Loop store;
  /// out[i] = a[b[i]]
  Loop gather;
  /// out[b[i]] = a[i] where c[i], in order.
  Loop scatter;
  /// Points to the elements `row[confine(start + i, bound)]`, which it may have copied to `spare`.
  const void* (*confine)(const void* row, int64_t start, int64_t bound, bool clamps, void* spare,
                         int64_t count);
};
const Moves& moves_of(Dtype dtype);

/// As Moves::scatter, but it combines each value with the element of its own dtype that is there.
Loop combining_loop(graph::Combine combine, Dtype dtype);

// ---- Reductions

/// An accumulator of runtime_kernels/, for many states side by side.
struct Accumulator {
  int state_bytes;
  Loop clear;
  /// Adds `a`, and for some reducers `b`, into the states `out`.
  Loop add;
  /// The same for a chunk of elements, which are a uniform `b` apart. Only some have it.
  Loop add_chunk;
  /// Merges the states `a` into `out`.
  Loop merge;
  /// The results of the states `a`.
  Loop finish;
};
/// `element` is the dtype that it computes in.
Accumulator accumulator_of(graph::Reducer reducer, Dtype element, bool sums_products, bool widens);

}  // namespace ingot::interpreter
