// Which nodes can raise a data error, and what an error in an input does to a node's result.
#pragma once

#include <cstdint>

#include "core/data_error.hpp"
#include "graph/kinds.hpp"
#include "graph/parameters.hpp"
#include "ingot/dtype.hpp"

namespace ingot::graph {

/// What a data error has done to a value, from the least to the worst.
enum class Damage : uint8_t {
  harmless,
  skipped_write,  ///< A write left out some places. Every element is a true one.
  bad_position,   ///< Some positions are -1, which every access through them skips.
  made_up,        ///< Some elements are arbitrary.
};

/// Whether no one may read such a value.
constexpr bool spoils(Damage damage) { return damage >= Damage::bad_position; }

/// What `damage` in one value does to another, given what a bad position does to that: its `fate`.
/// No other damage changes on the way.
constexpr Damage carried(Damage damage, Damage fate) {
  return damage == Damage::bad_position ? fate : damage;
}

/// What a bad position in an input does to the result of a node.
Damage fate_of_bad_position(Kind kind, uint8_t code, int input, Words parameters = {});

/// What a pending node raises for a bad element, if anything.
DataError error_raised_by(Kind kind, uint8_t code, Dtype dtype, Words parameters);

/// What that error does to the node's own result.
constexpr Damage damage_raised_by(Kind kind) {
  return kind == Kind::offset ? Damage::bad_position : Damage::made_up;
}

}  // namespace ingot::graph
