// Choosing elements of masked arrays, by indices that may be masked themselves.
#include <algorithm>
#include <variant>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "host/element.hpp"
#include "ma/parts.hpp"
#include "ma/subscript.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/basic.hpp"
#include "record/handle.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace ma {
namespace {

/// Plain integers for `indices` into an axis of `parent`. For those that are masked, `parent`
/// becomes a window with one more element, which is masked and ignores writes.
Array unmasked_indices(MaskedArray& parent, const MaskedArray& indices, int axis) {
  if (!has_mask(indices) || !is_integer(indices.dtype())) return indices.data();
  const int64_t spare = parent.shape(axis);
  Shape longer = parent.shape();
  ++longer[axis];
  parent = view::window(parent, std::vector<int>(longer.size()), longer);

  // The others name what they did before, or are still out of range.
  const Array given = indices.data();
  const Array moved = ingot::where(given >= spare, spare + 1, given.astype(int64) - (given < 0));
  return ingot::where(indices.mask(), spare, moved);
}

/// The same for take, which reads bools as 0 and 1.
Array unmasked_take_indices(std::string_view operation, MaskedArray& parent,
                            const MaskedArray& indices, int64_t axis) {
  return unmasked_indices(parent, indices.dtype() == bool_ ? indices + 0 : indices,
                          normalize_axis(operation, axis, parent.shape()));
}

/// A masked condition is false.
Array plain_condition(const MaskedArray& condition) {
  return condition.dtype() == bool_ ? or_else("index", condition, false) : condition.data();
}

bool is_basic(const detail::MaskedIndex& index) {
  const auto* plain = std::get_if<detail::AnyIndex>(&index);
  return plain != nullptr && !std::holds_alternative<const Array*>(*plain) &&
         !std::holds_alternative<std::vector<int64_t>>(*plain);
}

/// What the values of `m(rows)` hold until they are read or assigned to.
class ChosenValues final : public record::Subscript {
 public:
  ChosenValues(std::shared_ptr<const ma::Subscript> subscript, Array values)
      : subscript_(std::move(subscript)), values_(std::move(values)) {}

  Array read() override { return values_; }
  const Array& source() const override { return values_; }
  const std::shared_ptr<const ma::Subscript>& subscript() const { return subscript_; }

 private:
  std::shared_ptr<const ma::Subscript> subscript_;
  Array values_;
};

/// The mask of values whose shape may have to be waited for.
class ClearMaskOfChosen final : public record::Subscript {
 public:
  explicit ClearMaskOfChosen(Array values) : values_(std::move(values)) {}

  Array read() override { return clear_mask(values_); }
  const Array& source() const override { return values_; }

 private:
  Array values_;
};

}  // namespace

Subscript::Subscript(MaskedArray parent, std::span<const detail::MaskedIndex> indices)
    : parent_(std::move(parent)) {
  arrays_.reserve(indices.size());
  for (const detail::MaskedIndex& index : indices) {
    const auto* masked_index = std::get_if<const MaskedArray*>(&index);
    indices_.push_back(masked_index != nullptr ? &MaskedAccess::data(**masked_index)
                                               : std::get<detail::AnyIndex>(index));
  }

  const int left = ops::CountedIndices(indices_).axes_left("index", parent_.shape());
  int axis = 0;
  for (size_t place = 0; place < indices.size(); ++place) {
    detail::AnyIndex& index = indices_[place];
    if (const auto* const* array = std::get_if<const Array*>(&index)) {
      Array plain = **array;
      if (const auto* given = std::get_if<const MaskedArray*>(&indices[place])) {
        plain = plain.dtype() == bool_ ? plain_condition(**given)
                                       : unmasked_indices(parent_, **given, axis);
      }
      index = &arrays_.emplace_back(record::is_weak(plain) ? plain : plain.copy());
    }
    axis += std::holds_alternative<Ellipsis>(index) ? left : ops::axes_indexed(index);
  }
}

/// The mask stays, since the values may outlive every other array that shows it.
void Subscript::loosen() {
  parent_ = MaskedAccess::adopt(host::loose_view(parent_.data()), parent_.mask());
}

Array Subscript::of(const Array& part) const { return detail::Access::index(part, indices_); }

std::shared_ptr<const Subscript> take_subscript(MaskedArray& temporary) {
  const auto chosen =
      std::dynamic_pointer_cast<ChosenValues>(record::subscript_of(MaskedAccess::data(temporary)));
  if (!chosen) return nullptr;
  temporary = MaskedArray();
  return chosen->subscript();
}

MaskedArray MaskedArray::index(std::span<const detail::MaskedIndex> indices) const {
  if (std::ranges::all_of(indices, is_basic)) {
    const Subscript basic(*this, indices);
    return view_both(*this, [&](const Array& part) { return basic.of(part); });
  }
  const auto subscript = std::make_shared<Subscript>(*this, indices);
  const MaskedArray& parent = subscript->parent();
  const Array values = subscript->of(parent.data_);
  Array mask = has_mask(parent)
                   ? subscript->of(parent.mask_)
                   : record::deferred(std::make_shared<ClearMaskOfChosen>(values), bool_, device());
  subscript->loosen();
  return MaskedAccess::adopt(
      record::deferred(std::make_shared<ChosenValues>(subscript, values), dtype(), device()),
      std::move(mask));
}

MaskedArray take(const MaskedArray& m, const MaskedArray& indices, Axis axis) {
  const bool is_flat = !axis.value || ops::is_axis_of_scalar(*axis.value, m.shape());
  const int64_t along = is_flat ? 0 : *axis.value;
  MaskedArray parent = is_flat ? m.reshape(-1) : m;
  const Array plain = unmasked_take_indices("take", parent, indices, along);
  return copy_both(parent, [&](const Array& part) { return ingot::take(part, plain, along); });
}

MaskedArray take_along_axis(const MaskedArray& m, const MaskedArray& indices, int axis) {
  MaskedArray parent = m;
  const Array plain =
      unmasked_indices(parent, indices, normalize_axis("take_along_axis", axis, m.shape()));
  return copy_both(parent,
                   [&](const Array& part) { return ingot::take_along_axis(part, plain, axis); });
}

}  // namespace ma

ma::MaskedArray view::take(const ma::MaskedArray& m, const ma::MaskedArray& indices, int axis) {
  ma::MaskedArray parent = m;
  const Array plain = ma::unmasked_take_indices("view::take", parent, indices, axis);
  return ma::view_both(parent, [&](const Array& part) { return take(part, plain, axis); });
}

ma::MaskedArray view::select(const ma::MaskedArray& m, const ma::MaskedArray& condition) {
  const Array plain = ma::plain_condition(condition);
  return ma::view_both(m, [&](const Array& part) { return select(part, plain); });
}

}  // namespace ingot
