// Taking masked arrays apart and putting them together. `operation` names the caller in errors.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "host/element.hpp"
#include "ingot/ma.hpp"
#include "record/primitives.hpp"

namespace ingot::detail {

struct MaskedAccess {
  /// `mask` is a bool array with the shape and the device of `data`.
  static ma::MaskedArray adopt(Array data, Array mask) {
    ma::MaskedArray m;
    m.data_ = std::move(data);
    m.mask_ = std::move(mask);
    return m;
  }

  static const Array& data(const ma::MaskedArray& m) { return m.data_; }

  /// If `temporary` is an unread element such as `parent(i)`, it becomes the view of its place.
  static void turn_into_place(ma::MaskedArray& temporary) {
    host::turn_into_place(temporary.data_);
    host::turn_into_place(temporary.mask_);
  }
};

}  // namespace ingot::detail

namespace ingot::ma {

using detail::MaskedAccess;

/// A new mask for `values` that masks nothing, and takes no memory.
Array clear_mask(const Array& values);

/// False if the host knows, without waiting, that nothing is masked. It only ever saves work: no
/// result may depend on it.
bool has_mask(const MaskedArray& m);

/// The same for all that shares the mask of `m`, leaving out the border of a window.
bool shares_any_mask(const MaskedArray& m);

/// A view of the whole mask that `m` shows a part of.
Array whole_mask(const MaskedArray& m);

/// Where any of some conditions holds. Masks that are known to be clear add nothing to the graph.
class MaskUnion {
 public:
  MaskUnion() = default;
  MaskUnion(std::initializer_list<const MaskedArray*> operands);

  MaskUnion& add(const Array& condition);
  MaskUnion& add(const MaskedArray& m) { return has_mask(m) ? add(m.mask()) : *this; }

  /// `values` under a mask of their own. Every condition broadcasts to them.
  MaskedArray over(Array values) const;

 private:
  std::optional<Array> any_;
};

/// As filled(), but it may be `m.data()` itself, so it is only for reading.
Array or_else(std::string_view operation, const MaskedArray& m, const Array& value);

/// The same view of the values and of the mask.
template <class View>
MaskedArray view_both(const MaskedArray& m, View view) {
  Array values = view(m.data());
  return MaskedAccess::adopt(std::move(values), view(m.mask()));
}

/// The same copy of the values and, if there is one, of the mask.
template <class Copy>
MaskedArray copy_both(const MaskedArray& m, Copy copy) {
  return has_mask(m) ? view_both(m, copy) : MaskedArray(copy(m.data()));
}

/// The least or the greatest value of a dtype. For floats these are the infinities.
Array extreme_of(Dtype dtype, bool is_greatest);

/// NaN in every part of an inexact dtype.
Array nan_of(Dtype dtype);

}  // namespace ingot::ma
