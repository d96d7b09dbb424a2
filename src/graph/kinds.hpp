// The vocabulary of the graph. A node is a flat sequence of elements: shapes live in the handles.
#pragma once

#include <cstdint>

#include "graph/reducer.hpp"

namespace ingot::graph {

/// Of any node. Only a join, a composite or a user's function has more than three.
inline constexpr int most_inputs = 8;

enum class Kind : uint8_t {
  buffer,   ///< Stored elements.
  empty,    ///< Elements of no particular value.
  scalar,   ///< One element, known to the host.
  iota,     ///< out[i] = i
  map,      ///< out[i] = op(a[i], ...). An input of one element is broadcast.
  view,     ///< out[i] = a[layout.position(i)]
  extend,   ///< `a` shifted along one axis, with a Boundary rule for what lies outside it.
  join,     ///< The inputs one after another, along one axis.
  bitcast,  ///< The bytes of `a` as another dtype.
  offset,   ///< out[i] = a[i] + stride * b[i], where b[i] is checked as an index.
  gather,   ///< out[i] = a[b[i]]
  reduce,   ///< A Reducer over some axes of `a`.
  update,   ///< `a` with out[layout.position(i)] = b[i]
  scatter,  ///< `a` with out[c[i]] = b[i], or another Combine.
  call,     ///< A Routine of whole, stored inputs: work that does not fuse.
  /// A Composition of the inputs. No program has one, since a trace lists its steps.
  composite,
};

constexpr bool is_write(Kind kind) { return kind == Kind::update || kind == Kind::scatter; }

/// The code of a view that stands in for its input. That of any other view is 0.
enum class StandIn : uint8_t {
  attached = 1,  ///< Gradients pass through it.
  detached,      ///< They stop there.
};

enum class Boundary : uint8_t {
  wrap,       ///< c d | a b c d | a b
  clamp,      ///< a a | a b c d | d d
  reflect,    ///< c b | a b c d | c b
  symmetric,  ///< b a | a b c d | d c
};

/// What a gather is for, which decides what a bad position does to its result.
enum class Gather : uint8_t {
  elements,   ///< The element is made up.
  positions,  ///< Its result says where to look too, and has a bad position there.
  for_write,  ///< Nothing: its result only feeds a write that skips the same places.
};

/// How a scatter treats the element that is there.
enum class Combine : uint8_t {
  assign,          ///< Positions are distinct, or those that repeat bring equal values.
  assign_or_skip,  ///< The same, and a position of -1 is skipped without an error.
  assign_last,     ///< Where positions repeat, the last one wins.
  add,             ///< In the dtype of the values, with each sum cast back.
  add_as_bool,     ///< The same, to uint8 elements that count as bools.
  maximum,         ///< Of int64 only.
};

}  // namespace ingot::graph
