// Decoding on a GPU. A few neighbouring threads, a *team*, share each key, and hold some columns
// each. The teams of a block take keys in turn, and merge their softmaxes at the end.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"
#include "runtime_kernels/cuda_reduce.hpp"
#include "runtime_kernels/decoding.hpp"

namespace ingot::kernel {

/// One column of a row, over some keys. The sums are relative to the greatest score.
template <class Real>
struct Mixture {
  Real top;
  Real total;
  Real sum;
};

/// Merges the Mixtures that `fetch` gives for the indices below `count`. It fetches a `batch`
/// before it uses any, so that the loads overlap.
template <class Real, int batch, class Fetch>
INGOT_INLINE Mixture<Real> merge_mixtures(int count, Fetch fetch) {
  const Mixture<Real> none{hidden_score<Real>(), 0, 0};
  Mixture<Real> all = none;
  INGOT_ROLLED for (int first = 0; first < count; first += batch) {
    Mixture<Real> some[batch + 1];
    INGOT_UNROLL for (int i = 0; i < batch; ++i) some[i] =
        first + i < count ? fetch(first + i) : none;
    some[batch] = all;
    all = none;
    INGOT_UNROLL for (const Mixture<Real>& one : some) all.top = op::fmax(all.top, one.top);
    INGOT_UNROLL for (const Mixture<Real>& one : some) {
      const Real weight = op::exp(one.top - shift_for(all.top));
      all.total = op::fma(weight, one.total, all.total);
      all.sum = op::fma(weight, one.sum, all.sum);
    }
  }
  return all;
}

/// A team has `team` threads, each with `packs` vectors of `pack` columns. It loads `steps` keys
/// and their values before it uses any.
template <class T, int threads, int rows, int team, int packs, int pack, int steps>
class BlockDecoder {
 public:
  INGOT_INLINE explicit BlockDecoder(const Decoding& given)
      : given_(given), share_(given, blockIdx.x) {
    INGOT_UNROLL for (int row = 0; row < rows; ++row) {
      rows_[row] = share_.row(row);
      tops_[row] = hidden_score<T>();
      const Columns query = load_columns(share_.query(rows_[row]), given.width, true);
      INGOT_UNROLL for (int i = 0; i < columns; ++i) {
        queries_[row][i] = query[i] * static_cast<Real>(given.scale);
      }
    }
  }

  INGOT_INLINE void run() {
    INGOT_ROLLED for (int first = share_.begin; first < share_.end; first += steps * teams) {
      add_keys(first + static_cast<int>(threadIdx.x) / team);
    }
    __shared__ Real of_warps[warps][rows][2 + team * columns];
    INGOT_UNROLL for (int row = 0; row < rows; ++row) {
      merge_teams(row, of_warps[threadIdx.x / warp_size][row]);
    }
    __syncthreads();

    const auto parts = static_cast<int>(given_.parts);
    for_each_result([&](int row, int column) {
      const Mixture<Real> own = merge_mixtures<Real, warps>(warps, [&](int warp) {
        const Real* state = of_warps[warp][row];
        return Mixture<Real>{state[0], state[1], state[2 + column]};
      });
      if (parts == 1) return finish(row, column, own);
      Real* state = share_.partial(blockIdx.x % parts, row);
      state[2 + column] = own.sum;
      if (column > 0) return;
      state[0] = own.top;
      state[1] = own.total;
    });
    if (parts == 1 || !is_last_block(given_.counters + share_.unit, parts)) return;
    for_each_result([&](int row, int column) {
      const auto fetch = [&](int part) {
        const Real* state = share_.partial(part, row);
        return Mixture<Real>{__ldcg(state), __ldcg(state + 1), __ldcg(state + 2 + column)};
      };
      finish(row, column, merge_mixtures<Real, 64 / sizeof(Real)>(parts, fetch));
    });
  }

 private:
  using Real = traits::Native<T>;
  using Share = DecodingShare<T, rows>;
  static constexpr int columns = packs * pack;
  static constexpr int teams = threads / team;
  static constexpr int warps = threads / warp_size;

  /// A thread's part of a query, a key or a value.
  struct Columns {
    Pack<T, pack> parts[packs];

    INGOT_INLINE Real operator[](int i) const { return op::cast<Real>(parts[i / pack][i % pack]); }
  };

  /// Of the thread's `i`-th element.
  static INGOT_INLINE int column_of(int i) {
    return (i / pack * team + static_cast<int>(threadIdx.x) % team) * pack + i % pack;
  }

  /// What does not exist reads as zero.
  static INGOT_INLINE Columns load_columns(const T* start, i64 width, bool exists) {
    Columns loaded;
    INGOT_UNROLL for (int part = 0; part < packs; ++part) {
      const int column = column_of(part * pack);
      loaded.parts[part] = load_pack<pack>(start + column, exists && column < width);
    }
    return loaded;
  }

  /// Among the threads of a warp whose numbers differ in the bits from `low` up to `high`.
  template <int low, int high, class Merge>
  static INGOT_INLINE Real all_reduce(Real x, Merge merge) {
    INGOT_UNROLL for (int distance = low; distance < high; distance *= 2) {
      x = merge(x, shuffle(x, (threadIdx.x % warp_size) ^ distance));
    }
    return x;
  }
  template <int low, int high>
  static INGOT_INLINE Real all_sum(Real x) {
    return all_reduce<low, high>(x, [](Real a, Real b) { return a + b; });
  }

  INGOT_INLINE void add_keys(int first) {
    Columns keys[steps];
    Columns values[steps];
    INGOT_UNROLL for (int step = 0; step < steps; ++step) {
      const int key = first + step * teams;
      keys[step] = load_columns(share_.key(key), given_.width, key < share_.end);
      values[step] = load_columns(share_.value(key), given_.value_width, key < share_.end);
    }
    Real weights[rows][steps];
    INGOT_UNROLL for (int step = 0; step < steps; ++step) {
      INGOT_UNROLL for (int row = 0; row < rows; ++row) {
        Real dot = 0;
        INGOT_UNROLL for (int i = 0; i < columns; ++i) {
          dot = op::fma(queries_[row][i], keys[step][i], dot);
        }
        weights[row][step] = all_sum<1, team>(dot);
      }
    }
    INGOT_UNROLL for (int row = 0; row < rows; ++row) weigh(row, first, weights[row]);
    INGOT_UNROLL for (int step = 0; step < steps; ++step) {
      INGOT_UNROLL for (int i = 0; i < rows * columns; ++i) {
        Real& sum = sums_[i / columns][i % columns];
        sum = op::fma(weights[i / columns][step], values[step][i % columns], sum);
      }
    }
  }

  /// Turns a row's scores into weights, and adds them to its total.
  INGOT_INLINE void weigh(int row, int first, Real (&scores)[steps]) {
    const int end = share_.end_for(rows_[row]);
    if (share_.has_mask()) {
      INGOT_UNROLL for (int step = 0; step < steps; ++step) {
        const int key = first + step * teams;
        if (key < end) scores[step] = share_.masked(scores[step], rows_[row], key);
      }
    }
    Real top = tops_[row];
    INGOT_UNROLL for (int step = 0; step < steps; ++step) {
      if (first + step * teams >= end) scores[step] = hidden_score<T>();
      top = op::fmax(top, scores[step]);
    }
    if (top != tops_[row]) raise_top(row, top);
    INGOT_UNROLL for (Real& score : scores) {
      score = op::exp(score - shift_for(top));
      totals_[row] += score;
    }
  }

  INGOT_INLINE void raise_top(int row, Real top) {
    const Real factor = op::exp(tops_[row] - shift_for(top));
    tops_[row] = top;
    totals_[row] *= factor;
    INGOT_UNROLL for (Real& sum : sums_[row]) sum *= factor;
  }

  /// Leaves the warp's state as a part's is laid out.
  INGOT_INLINE void merge_teams(int row, Real* state) {
    raise_top(row, all_reduce<team, warp_size>(tops_[row],
                                               [](Real a, Real b) { return op::fmax(a, b); }));
    const Real total = all_sum<team, warp_size>(totals_[row]);
    store(state, tops_[row], threadIdx.x % warp_size == 0);
    store(state + 1, total, threadIdx.x % warp_size == 0);
    INGOT_UNROLL for (int i = 0; i < columns; ++i) {
      store(state + 2 + column_of(i), all_sum<team, warp_size>(sums_[row][i]),
            threadIdx.x % warp_size < team);
    }
  }

  template <class Visit>
  INGOT_INLINE void for_each_result(Visit visit) const {
    constexpr int widest = team * columns;
    INGOT_ROLLED for (int i = threadIdx.x; i < share_.row_count * widest; i += threads) {
      if (i % widest < given_.value_width) visit(i / widest, i % widest);
    }
  }

  INGOT_INLINE void finish(int row, int column, Mixture<Real> all) const {
    share_.result(share_.row(row))[column] = weighted_mean<T>(all.sum, all.total);
  }

  const Decoding& given_;
  const Share share_;
  typename Share::Row rows_[rows];
  Real queries_[rows][columns];
  Real tops_[rows];
  Real totals_[rows] = {};
  Real sums_[rows][columns] = {};
};

template <class T, int... sizes>
INGOT_INLINE void decode(const Decoding& given) {
  BlockDecoder<T, sizes...>(given).run();
}

}  // namespace ingot::kernel
