// Writing to arrays: assignment and compound assignment, directly and through subscripts.
#include "ops/indexing/assignment.hpp"

#include <memory>
#include <optional>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "host/assignment.hpp"
#include "host/element.hpp"
#include "ingot/elementwise.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/indexing/advanced.hpp"
#include "ops/promotion.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

struct Compound {
  std::string_view name;
  Array (*compute)(const Array&, const Array&);
  graph::Op op;
};

/// If `a` is an advanced subscript such as `parent(rows)`, its indices.
std::optional<ops::AdvancedIndex> index_of(const Array& a) {
  const auto subscript = std::dynamic_pointer_cast<ops::PendingSubscript>(record::subscript_of(a));
  return subscript ? std::optional(subscript->index()) : std::nullopt;
}

/// The same for a temporary that is being assigned `value`. It is emptied, since the snapshot that
/// it keeps for reading would make a write to shared memory copy the parent first. An element such
/// as `parent(i)` has no indices, and becomes the view of its place instead.
std::optional<ops::AdvancedIndex> take_index(Array& temporary, const Array& value) {
  if (&temporary == &value) return std::nullopt;  // It has a name, and so is a copy.
  host::turn_into_place(temporary);
  std::optional<ops::AdvancedIndex> index = index_of(temporary);
  if (index) temporary = Array();
  return index;
}

host::Assignment assignment_through(const ops::AdvancedIndex& index, const Array& value) {
  if (auto masked = index.as_write_under_same_mask(value)) return *masked;
  if (auto masked = index.as_masked_write(ops::without_leading_ones(value))) return *masked;
  const Array chosen = index.select();
  return {chosen, ops::fit_value("assign", chosen.shape(), value)};
}

/// The new value of `target`.
Array combine(const Compound& compound, const Array& target, const Array& other) {
  ops::check_update_operand(compound.name, target, other);
  // A number that is written to stops being weak, so its own dtype counts.
  Array result =
      record::is_weak(target)
          ? compound.compute(
                record::copy(compound.name, target, {}, target.dtype(), other.device()), other)
          : compound.compute(record::old_values(target), other);
  ops::check_update_result(compound.name, target, other, result.dtype());
  return result;
}

Array& update(const Compound& compound, Array& target, const Array& other) {
  host::assign(compound.name, target, combine(compound, target, other));
  return target;
}

void update_masked(const Compound& compound, host::Assignment write) {
  ops::check_update_operand(compound.name, write.target, write.value);
  const Dtype dtype = ops::promote(write.target, write.value);
  if (info(compound.op).error != DataError::none && is_integer(dtype) && write.mask) {
    // Elements outside the mask divide by one, so that they raise nothing.
    write.value = ops::map(compound.name, graph::Op::where,
                           {{*write.mask, bool_}, {write.value, dtype}, {1, dtype}}, dtype);
  }
  write.value = combine(compound, write.target, write.value);
  host::assign(compound.name, write);
}

/// Updates a temporary: if it is an advanced subscript, then the array that it came from.
void update_through(const Compound& compound, Array& temporary, const Array& other) {
  const std::optional<ops::AdvancedIndex> index = take_index(temporary, other);
  if (!index) {
    update(compound, temporary, other);
  } else if (const auto same = index->as_write_under_same_mask(other)) {
    update_masked(compound, *same);
  } else if (const auto masked = index->as_masked_write(other)) {
    update_masked(compound, *masked);
  } else {
    Array chosen = index->select();
    update(compound, chosen, other);
  }
}

}  // namespace

void ops::check_update_operand(std::string_view operation, const Array& target,
                               const Array& other) {
  if (!broadcasts_to(other.shape(), target.shape())) {
    fail<ShapeError>("{}: shape {} cannot be updated from shape {}", operation, target.shape(),
                     other.shape());
  }
  check_same_device(operation, target, other);
}

void ops::check_update_result(std::string_view operation, const Array& target, const Array& other,
                              Dtype result) {
  if (info(result).kind > info(target.dtype()).kind) {
    fail<TypeError>("{}: {} and {} give {}, which the target cannot hold", operation,
                    target.dtype(), other.dtype(), result);
  }
}

host::Assignment ops::assignment_to(Array temporary, const Array& value) {
  if (const auto index = take_index(temporary, value)) return assignment_through(*index, value);
  return {temporary, fit_value("assign", temporary.shape(), value)};
}

Array ops::values_to_update(Array temporary) {
  const std::optional<AdvancedIndex> index = index_of(temporary);
  return record::old_values(index && !index->waits() ? index->select() : std::move(temporary));
}

void Array::assign(const Array& value) const& {
  if (value.ndim() == 0) return host::assign("assign", *this, value);
  host::assign("assign", *this, ops::fit_value("assign", shape(), value));
}

void Array::assign(const Array& value) && {
  if (const std::optional<ops::AdvancedIndex> index = take_index(*this, value)) {
    host::assign("assign", assignment_through(*index, value));
  } else {
    assign(value);
  }
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it writes elements, and rebinds nothing.
void Array::operator=(const Array& value) && { std::move(*this).assign(value); }

#define INGOT_COMPOUND(symbol, op)                                                            \
  constexpr Compound compound_##op{"operator" #symbol "=",                                    \
                                   [](const Array& a, const Array& b) { return a symbol b; }, \
                                   graph::Op::op};                                            \
  Array& Array::operator symbol##=(const Array& other)& {                                     \
    return update(compound_##op, *this, other);                                               \
  }                                                                                           \
  void Array::operator symbol##=(const Array& other)&& {                                      \
    update_through(compound_##op, *this, other);                                              \
  }
#include "ingot/operators.def"

}  // namespace ingot
