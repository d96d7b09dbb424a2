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
#include "ops/indexing/advanced.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

struct Compound {
  std::string_view name;
  Array (*compute)(const Array&, const Array&);
  /// Whether a zero on the right is an error for integers.
  bool divides = false;
};

using Operand = const Array&;

constexpr Compound plus{"operator+=", [](Operand a, Operand b) { return a + b; }};
constexpr Compound minus{"operator-=", [](Operand a, Operand b) { return a - b; }};
constexpr Compound times{"operator*=", [](Operand a, Operand b) { return a * b; }};
constexpr Compound over{"operator/=", [](Operand a, Operand b) { return a / b; }};
constexpr Compound modulo{"operator%=", [](Operand a, Operand b) { return a % b; }, true};
constexpr Compound bit_and{"operator&=", [](Operand a, Operand b) { return a & b; }};
constexpr Compound bit_or{"operator|=", [](Operand a, Operand b) { return a | b; }};
constexpr Compound bit_xor{"operator^=", [](Operand a, Operand b) { return a ^ b; }};
constexpr Compound shift_left{"operator<<=", [](Operand a, Operand b) { return a << b; }};
constexpr Compound shift_right{"operator>>=", [](Operand a, Operand b) { return a >> b; }};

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
  Array result = combine(compound, write.target, write.value);
  if (compound.divides && is_integer(result.dtype()) && write.mask) {
    // Elements outside the mask divide by one, so that they raise nothing.
    const Array divisor = ops::converted_like(compound.name, write.value, result);
    result = compound.compute(record::old_values(write.target), where(*write.mask, divisor, 1));
  }
  write.value = std::move(result);
  host::assign(compound.name, write);
}

/// Updates a temporary: if it is an advanced subscript, then the array that it came from.
void update_through(const Compound& compound, Array& temporary, const Array& other) {
  const std::optional<ops::AdvancedIndex> index = take_index(temporary, other);
  if (!index) {
    update(compound, temporary, other);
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

Array& Array::operator+=(const Array& other) & { return update(plus, *this, other); }
Array& Array::operator-=(const Array& other) & { return update(minus, *this, other); }
Array& Array::operator*=(const Array& other) & { return update(times, *this, other); }
Array& Array::operator/=(const Array& other) & { return update(over, *this, other); }
Array& Array::operator%=(const Array& other) & { return update(modulo, *this, other); }
Array& Array::operator&=(const Array& other) & { return update(bit_and, *this, other); }
Array& Array::operator|=(const Array& other) & { return update(bit_or, *this, other); }
Array& Array::operator^=(const Array& other) & { return update(bit_xor, *this, other); }
Array& Array::operator<<=(const Array& other) & { return update(shift_left, *this, other); }
Array& Array::operator>>=(const Array& other) & { return update(shift_right, *this, other); }

void Array::operator+=(const Array& other) && { update_through(plus, *this, other); }
void Array::operator-=(const Array& other) && { update_through(minus, *this, other); }
void Array::operator*=(const Array& other) && { update_through(times, *this, other); }
void Array::operator/=(const Array& other) && { update_through(over, *this, other); }
void Array::operator%=(const Array& other) && { update_through(modulo, *this, other); }
void Array::operator&=(const Array& other) && { update_through(bit_and, *this, other); }
void Array::operator|=(const Array& other) && { update_through(bit_or, *this, other); }
void Array::operator^=(const Array& other) && { update_through(bit_xor, *this, other); }
void Array::operator<<=(const Array& other) && { update_through(shift_left, *this, other); }
void Array::operator>>=(const Array& other) && { update_through(shift_right, *this, other); }

}  // namespace ingot
