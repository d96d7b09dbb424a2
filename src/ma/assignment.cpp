// Writing to masked arrays: assignment and compound assignment, directly and through subscripts.
#include "ops/indexing/assignment.hpp"

#include "host/assignment.hpp"
#include "ma/parts.hpp"
#include "ma/subscript.hpp"
#include "record/primitives.hpp"

namespace ingot::ma {
namespace {

/// Where a write goes: all of an array, or what a subscript chooses of it.
class Destination {
 public:
  explicit Destination(MaskedArray target) : parent_(std::move(target)) {}

  /// `temporary` may be `parent(rows)` or `parent(i)`. If it is also the `value`, it is a copy.
  static Destination through(MaskedArray& temporary, const MaskedArray& value) {
    if (&temporary == &value) return Destination(temporary);
    MaskedAccess::turn_into_place(temporary);
    std::shared_ptr<const Subscript> subscript = take_subscript(temporary);
    Destination destination(subscript ? subscript->parent() : temporary);
    destination.subscript_ = std::move(subscript);
    return destination;
  }

  const MaskedArray& parent() const { return parent_; }

  /// Which elements of the parent `parent(condition)` chooses, unless writing the others back could
  /// do harm, as it would to a selection's repeats.
  std::optional<Array> chosen_flags() const {
    const Array values = parent_.data();
    if (!subscript_ || !subscript_->is_lone_condition() || record::is_selection(values) ||
        record::is_selection(parent_.mask()) || record::shows_bytes_as_bools(values)) {
      return std::nullopt;
    }
    Array flags = clear_mask(values);
    chosen(flags) = true;
    return flags;
  }

  MaskedArray read() const {
    return copy_both(parent_,
                     [&](const Array& part) { return ops::values_to_update(chosen(part)); });
  }

  /// Writes those of the two parts that are given.
  void write(const std::optional<Array>& values, const std::optional<Array>& flags) const {
    const auto to = [&](const Array& part, const Array& value) {
      return ops::assignment_to(chosen(part), value);
    };
    if (values && flags) {
      const host::Assignment first = to(parent_.data(), *values);
      host::assign_both("assign", first, to(parent_.mask(), *flags));
    } else if (values) {
      host::assign("assign", to(parent_.data(), *values));
    } else if (flags) {
      host::assign("assign", to(parent_.mask(), *flags));
    }
  }

 private:
  Array chosen(const Array& part) const { return subscript_ ? subscript_->of(part) : part; }

  MaskedArray parent_;
  std::shared_ptr<const Subscript> subscript_;
};

/// The mask as it is now, unless it is known to be clear.
std::optional<Array> flags_of(const MaskedArray& m) {
  if (!has_mask(m)) return std::nullopt;
  const Array mask = m.mask();
  return record::is_weak(mask) ? mask : mask.copy();
}

/// What `target` must be given in order to have the mask of `value`. Clearing flags that are clear
/// already would store them.
std::optional<Array> flags_to_write(const MaskedArray& target, const MaskedArray& value) {
  std::optional<Array> flags = flags_of(value);
  if (!flags && shares_any_mask(target)) flags = Array(false);
  return flags;
}

void store(const Destination& destination, const MaskedArray& value) {
  const bool is_masked_constant = record::is_weak(value.mask()) && has_mask(value);
  destination.write(is_masked_constant ? std::nullopt : std::optional(value.data()),
                    flags_to_write(destination.parent(), value));
}

struct MaskedCompound {
  std::string_view name;
  MaskedArray (*compute)(const MaskedArray&, const MaskedArray&);
  graph::Op op;
};

void apply(const MaskedCompound& compound, const Destination& destination,
           const MaskedArray& other) {
  const MaskedArray old = destination.read().copy();
  ops::check_update_operand(compound.name, old.data(), other.data());
  const MaskedArray result = compound.compute(old, other);
  ops::check_update_result(compound.name, old.data(), other.data(), result.dtype());
  const bool changes_mask =
      info(compound.op).domain != graph::Domain::everywhere || has_mask(other);
  destination.write(result.astype(old.dtype()).filled(old.data()),
                    changes_mask ? flags_to_write(destination.parent(), result) : std::nullopt);
}

using Term = const MaskedArray&;

MaskedArray& update(const MaskedCompound& compound, MaskedArray& target, Term other) {
  apply(compound, Destination(target), other);
  return target;
}

void update_through(const MaskedCompound& compound, MaskedArray& temporary, Term other) {
  const Destination destination = Destination::through(temporary, other);
  const std::optional<Array> is_chosen =
      other.ndim() == 0 ? destination.chosen_flags() : std::nullopt;
  if (!is_chosen) return apply(compound, destination, other);
  // Updating every element, and keeping those chosen, needs no wait for their count.
  const MaskedArray& parent = destination.parent();
  MaskedArray updated = parent.copy();
  update(compound, updated, other);
  const host::Assignment values{parent.data(), updated.data(), is_chosen};
  if (const std::optional<Array> flags = flags_to_write(parent, updated)) {
    host::assign_both(compound.name, values, {parent.mask(), *flags, is_chosen});
  } else {
    host::assign(compound.name, values);
  }
}

}  // namespace

void MaskedArray::assign(const MaskedArray& value) const& { store(Destination(*this), value); }

void MaskedArray::assign(const MaskedArray& value) && {
  store(Destination::through(*this, value), value);
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it writes elements, and rebinds nothing.
void MaskedArray::operator=(const MaskedArray& value) && { std::move(*this).assign(value); }

#define INGOT_COMPOUND(symbol, op)                                                           \
  constexpr MaskedCompound compound_##op{                                                    \
      "operator" #symbol "=",                                                                \
      [](const MaskedArray& a, const MaskedArray& b) { return a symbol b; }, graph::Op::op}; \
  MaskedArray& MaskedArray::operator symbol##=(const MaskedArray& other)& {                  \
    return update(compound_##op, *this, other);                                              \
  }                                                                                          \
  void MaskedArray::operator symbol##=(const MaskedArray& other)&& {                         \
    update_through(compound_##op, *this, other);                                             \
  }
#include "ingot/operators.def"

}  // namespace ingot::ma
