// Attention of a few queries to many keys: what the CPU's and the GPU's kernels share.
//
// A *row* is one query of one head. A task takes a few rows that share a head of keys, and a part
// of those keys. It keeps an online softmax, and the last task of the rows merges their parts.
#pragma once

#include "runtime_kernels/decoding_arguments.hpp"
#include "runtime_kernels/math.hpp"

namespace ingot::kernel {

template <class T>
INGOT_INLINE traits::Native<T> hidden_score() {
  return -op::positive_infinity<traits::Native<T>>();
}

/// What to take from scores whose greatest is `top`. While all are hidden, any number will do.
template <class Real>
INGOT_INLINE Real shift_for(Real top) {
  return top == hidden_score<Real>() ? Real(0) : top;
}

/// A row that sees no key gives zeros.
template <class T, class Real>
INGOT_INLINE T weighted_mean(Real sum, Real total) {
  return op::cast<T>(total == 0 ? Real(0) : sum / total);
}

/// What one task does, if each has `rows`.
template <class T, int rows>
class DecodingShare {
 public:
  using Real = traits::Native<T>;

  struct Row {
    u32 head;
    u32 query;
  };

  INGOT_INLINE DecodingShare(const Decoding& given, u32 task) : given_(given) {
    const auto parts = static_cast<u32>(given.parts);
    const auto in_group = static_cast<u32>(given.group * given.queries);
    const u32 tiles = (in_group + rows - 1) / rows;
    unit = task / parts;
    first_row_ = unit % tiles * rows;
    key_head_ = unit / tiles % static_cast<u32>(given.key_heads);
    batch_ = unit / tiles / static_cast<u32>(given.key_heads);
    row_count = static_cast<int>(op::minimum<u32>(in_group - first_row_, rows));
    const u32 length = (static_cast<u32>(given.keys) + parts - 1) / parts;
    begin = static_cast<int>(task % parts * length);
    end = op::minimum(begin + static_cast<int>(length), static_cast<int>(given.keys));
  }

  /// Those past `row_count` repeat the last.
  INGOT_INLINE Row row(int index) const {
    const u32 in_group = first_row_ + op::minimum(index, row_count - 1);
    const auto queries = static_cast<u32>(given_.queries);
    return {key_head_ * static_cast<u32>(given_.group) + in_group / queries, in_group % queries};
  }

  INGOT_INLINE const T* query(Row row) const {
    return static_cast<const T*>(given_.q) + start(given_.of_q, row.head, row.query);
  }
  INGOT_INLINE const T* key(int index) const {
    return static_cast<const T*>(given_.k) + start(given_.of_k, key_head_, index);
  }
  INGOT_INLINE const T* value(int index) const {
    return static_cast<const T*>(given_.v) + start(given_.of_v, key_head_, index);
  }
  INGOT_INLINE T* result(Row row) const {
    return static_cast<T*>(given_.result) + start(given_.of_result, row.head, row.query);
  }
  INGOT_INLINE Real* partial(i64 part, int index) const {
    return static_cast<Real*>(given_.partials) +
           ((unit * given_.parts + part) * rows + index) * (2 + given_.value_width);
  }

  /// Of the keys of this part that a causal row sees.
  INGOT_INLINE int end_for(Row row) const {
    const auto seen = static_cast<int>(given_.keys - given_.queries + row.query + 1);
    return given_.is_causal != 0 ? op::minimum(seen, end) : end;
  }

  INGOT_INLINE bool has_mask() const { return mask_kind() != MaskKind::none; }

  /// Only if there is a mask.
  INGOT_INLINE Real masked(Real score, Row row, int key) const {
    const i64 place = start(given_.of_mask, row.head, row.query) + key * given_.of_mask.column;
    if (mask_kind() == MaskKind::bools) {
      return static_cast<const u8*>(given_.mask)[place] != 0 ? score : hidden_score<T>();
    }
    return score + (mask_kind() == MaskKind::widened
                        ? static_cast<const Real*>(given_.mask)[place]
                        : op::cast<Real>(static_cast<const T*>(given_.mask)[place]));
  }

  /// Numbers its rows among all. The tasks that have the same ones are neighbours.
  u32 unit;
  int row_count;
  /// Its keys.
  int begin;
  int end;

 private:
  INGOT_INLINE MaskKind mask_kind() const { return static_cast<MaskKind>(given_.mask_kind); }

  INGOT_INLINE i64 start(const Placement& of, i64 head, i64 token) const {
    return of.offset + batch_ * of.batch + head * of.head + token * of.token;
  }

  const Decoding& given_;
  u32 batch_;
  u32 key_head_;
  u32 first_row_;
};

}  // namespace ingot::kernel
