// Decoding on the CPU. A task takes its keys a block at a time, which its rows share in the L1
// cache. Vectors have one width on every processor, so that the order of a sum does too.
#pragma once

#include "runtime_kernels/cpu_lanes.hpp"
#include "runtime_kernels/decoding.hpp"

namespace ingot::kernel {

template <class T>
class TaskDecoder {
 public:
  INGOT_INLINE TaskDecoder(const Decoding& given, i64 task)
      : given_(given), share_(given, static_cast<u32>(task)), part_(task % given.parts) {}

  void run() {
    Real queries[most_decoded_rows][widest_decoded_head];
    Real states[most_decoded_rows][2 + widest_decoded_head];
    for (int row = 0; row < share_.row_count; ++row) {
      const T* query = share_.query(share_.row(row));
      for (i64 i = 0; i < given_.width; ++i) {
        queries[row][i] = op::cast<Real>(query[i]) * static_cast<Real>(given_.scale);
      }
      states[row][0] = hidden_score<T>();
      for (i64 i = 1; i < 2 + given_.value_width; ++i) states[row][i] = 0;
    }
    for (int first = share_.begin; first < share_.end; first += block) {
      for (int row = 0; row < share_.row_count; ++row) {
        add_block(share_.row(row), queries[row], first, states[row]);
      }
    }

    if (given_.parts > 1) {
      for (int row = 0; row < share_.row_count; ++row)
        copy(share_.partial(part_, row), states[row]);
      if (!is_last_task(given_.counters + share_.unit, given_.parts)) return;
      for (int row = 0; row < share_.row_count; ++row) merge_parts(row, states[row]);
    }
    for (int row = 0; row < share_.row_count; ++row) {
      T* result = share_.result(share_.row(row));
      for (i64 i = 0; i < given_.value_width; ++i) {
        result[i] = weighted_mean<T>(states[row][2 + i], states[row][1]);
      }
    }
  }

 private:
  using Real = traits::Native<T>;
  using Share = DecodingShare<T, most_decoded_rows>;
  using Vector [[gnu::vector_size(32)]] = Real;
  static constexpr int lanes = 32 / sizeof(Real);
  static constexpr int block = 32;

  template <class Element>
  static INGOT_INLINE Vector load_vector(const Element* elements) {
    Real widened[lanes];
    const void* source = elements;
    if constexpr (!traits::is_same<Element, Real>) {
      INGOT_KEPT_A_LOOP for (int i = 0; i < lanes; ++i) widened[i] = op::cast<Real>(elements[i]);
      source = widened;
    }
    Vector vector;
    __builtin_memcpy(&vector, source, sizeof vector);
    return vector;
  }

  INGOT_INLINE Real dot(const Real* query, const T* key) const {
    Vector sums = {};
    i64 i = 0;
    for (; i + lanes <= given_.width; i += lanes) {
      sums += load_vector(query + i) * load_vector(key + i);
    }
    Real total = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    if constexpr (lanes == 8) total += (sums[4] + sums[6]) + (sums[5] + sums[7]);
    for (; i < given_.width; ++i) total += query[i] * op::cast<Real>(key[i]);
    return total;
  }

  /// Adds `count` weighted values to `sums`, from the column `next` on, while whole groups of
  /// `vectors` remain. Gives the column after those.
  template <int vectors>
  INGOT_INLINE i64 add_values(const Real* weights, int first, int count, i64 next,
                              Real* sums) const {
    for (; next + vectors * lanes <= given_.value_width; next += vectors * lanes) {
      Vector added[vectors] = {};
      const T* value = share_.value(first) + next;
      for (int key = 0; key < count; ++key, value += given_.of_v.token) {
        INGOT_UNROLLED for (i64 i = 0; i < vectors; ++i) {
          added[i] += weights[key] * load_vector(value + i * lanes);
        }
      }
      INGOT_UNROLLED for (i64 i = 0; i < vectors; ++i) {
        added[i] += load_vector(sums + next + i * lanes);
        __builtin_memcpy(sums + next + i * lanes, &added[i], sizeof(Vector));
      }
    }
    return next;
  }

  /// A `state` is laid out as a part's is.
  void add_block(typename Share::Row row, const Real* query, int first, Real* state) const {
    const int count = op::minimum(share_.end_for(row) - first, block);
    Real weights[block];
    Real top = state[0];
    const T* next_key = share_.key(first);
    for (int key = 0; key < count; ++key, next_key += given_.of_k.token) {
      weights[key] = dot(query, next_key);
      if (share_.has_mask()) weights[key] = share_.masked(weights[key], row, first + key);
      top = weights[key] > top ? weights[key] : top;
    }
    raise_top(state, top);
    Real total = 0;
    for (int key = 0; key < count; ++key) {
      weights[key] = op::exp(weights[key] - shift_for(top));
      total += weights[key];
    }
    state[1] += total;

    Real* sums = state + 2;
    i64 next = add_values<8>(weights, first, count, 0, sums);
    for (next = add_values<1>(weights, first, count, next, sums); next < given_.value_width;
         ++next) {
      Real added = 0;
      for (int key = 0; key < count; ++key) {
        added += weights[key] * op::cast<Real>(share_.value(first + key)[next]);
      }
      sums[next] += added;
    }
  }

  INGOT_INLINE void raise_top(Real* state, Real top) const {
    if (!(top > state[0])) return;
    const Real factor = op::exp(state[0] - top);
    state[0] = top;
    for (i64 i = 1; i < 2 + given_.value_width; ++i) state[i] *= factor;
  }

  INGOT_INLINE void copy(Real* to, const Real* state) const {
    __builtin_memcpy(to, state, (2 + given_.value_width) * sizeof(Real));
  }

  void merge_parts(int row, Real* state) const {
    copy(state, share_.partial(0, row));
    for (i64 part = 1; part < given_.parts; ++part) {
      Real* other = share_.partial(part, row);
      raise_top(state, other[0]);
      raise_top(other, state[0]);
      for (i64 i = 1; i < 2 + given_.value_width; ++i) state[i] += other[i];
    }
  }

  const Decoding& given_;
  const Share share_;
  i64 part_;
};

template <class T>
void decode(i64 task, const Decoding& given) {
  TaskDecoder<T>(given, task).run();
}

}  // namespace ingot::kernel
