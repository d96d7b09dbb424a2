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
      const int count = op::minimum(share_.end - first, block);
      Real widened[traits::is_half<T> ? block * widest_decoded_head : 1];
      Real weights[most_decoded_rows][block];
      const Block keys = block_of(share_.key(first), given_.of_k, count, given_.width, widened);
      for (int row = 0; row < share_.row_count; ++row) {
        weigh(share_.row(row), queries[row], keys, first, weights[row], states[row]);
      }
      const Block values =
          block_of(share_.value(first), given_.of_v, count, given_.value_width, widened);
      for (int row = 0; row < share_.row_count; ++row) mix(weights[row], values, states[row] + 2);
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

  /// Of keys or of values.
  struct Block {
    const Real* first;
    i64 stride;
    int count;
  };

  /// 16-bit floats go through `widened`.
  static INGOT_INLINE Block block_of(const T* first, const Placement& place, int count, i64 width,
                                     [[maybe_unused]] Real* widened) {
    if constexpr (traits::is_same<T, Real>) {
      return {first, place.token, count};
    } else {
      for (i64 key = 0; key < count; ++key) {
        INGOT_INDEPENDENT for (i64 i = 0; i < width; ++i) {
          widened[key * width + i] = op::cast<Real>(first[key * place.token + i]);
        }
      }
      return {widened, width, count};
    }
  }

  static INGOT_INLINE Vector load_vector(const Real* elements) {
    Vector vector;
    __builtin_memcpy(&vector, elements, sizeof vector);
    return vector;
  }

  INGOT_INLINE Real dot(const Real* query, const Real* key) const {
    Vector sums = {};
    i64 i = 0;
    for (; i + lanes <= given_.width; i += lanes) {
      sums += load_vector(query + i) * load_vector(key + i);
    }
    Real total = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    if constexpr (lanes == 8) total += (sums[4] + sums[6]) + (sums[5] + sums[7]);
    for (; i < given_.width; ++i) total += query[i] * key[i];
    return total;
  }

  /// Finds a row's weights for the keys from `first` on, and adds them to the total of its `state`,
  /// which is laid out as a part's is.
  void weigh(typename Share::Row row, const Real* query, Block keys, int first, Real* weights,
             Real* state) const {
    const int seen = share_.end_for(row) - first;
    Real top = state[0];
    for (int key = 0; key < keys.count; ++key) {
      Real score = key < seen ? dot(query, keys.first + key * keys.stride) : hidden_score<T>();
      if (key < seen && share_.has_mask()) score = share_.masked(score, row, first + key);
      top = score > top ? score : top;
      weights[key] = score;
    }
    raise_top(state, top);
    Real total = 0;
    for (int key = 0; key < keys.count; ++key) {
      weights[key] = op::exp(weights[key] - shift_for(top));
      total += weights[key];
    }
    state[1] += total;
  }

  /// Adds the weighted values to `sums`.
  void mix(const Real* weights, Block values, Real* sums) const {
    i64 next = mix_vectors<1>(weights, values, sums, mix_vectors<8>(weights, values, sums, 0));
    for (; next < given_.value_width; ++next) {
      Real added = 0;
      for (int key = 0; key < values.count; ++key) {
        added += weights[key] * values.first[key * values.stride + next];
      }
      sums[next] += added;
    }
  }

  /// The same from the column `next` on, while whole groups of `vectors` remain. Gives the column
  /// after those.
  template <int vectors>
  INGOT_INLINE i64 mix_vectors(const Real* weights, Block values, Real* sums, i64 next) const {
    for (; next + vectors * lanes <= given_.value_width; next += vectors * lanes) {
      Vector added[vectors] = {};
      for (int key = 0; key < values.count; ++key) {
        const Real* value = values.first + key * values.stride + next;
        INGOT_UNROLLED for (i64 i = 0; i < vectors; ++i) {
          added[i] += weights[key] * load_vector(value + i * lanes);
        }
      }
      INGOT_UNROLLED for (i64 i = 0; i < vectors; ++i) {
        const Vector total = added[i] + load_vector(sums + next + i * lanes);
        __builtin_memcpy(sums + next + i * lanes, &total, sizeof total);
      }
    }
    return next;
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
