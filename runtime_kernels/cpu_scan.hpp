// Scans on the CPU. A task makes some Walks, each along up to `strip` columns at once.
#pragma once

#include "runtime_kernels/cpu_lanes.hpp"
#include "runtime_kernels/scan.hpp"

namespace ingot::kernel {

/// The total of each of the `columns`, of which there are at most `strip`.
template <class Accumulator, int strip, class In>
INGOT_INLINE Strip<Accumulator, strip> total_columns(const In* in, i64 steps, i64 columns,
                                                     i64 inner) {
  Strip<Accumulator, strip> totals(columns);
  for (i64 step = 0; step < steps; ++step, in += inner) {
    INGOT_INDEPENDENT for (i64 column = 0; column < columns; ++column) {
      totals.add(column, op::cast<typename Accumulator::Element>(in[column]));
    }
  }
  return totals;
}

/// As columns, which vectorise.
template <class Accumulator, class In, class State = typename Accumulator::State>
INGOT_INLINE State total_row(const In* in, i64 length) {
  constexpr int lanes = 32;
  State total = total_columns<Accumulator, lanes>(in, length / lanes, lanes, lanes).merged().get(0);
  for (i64 step = length / lanes * lanes; step < length; ++step) {
    total = Accumulator::merge(total, to_state<Accumulator>(in[step]));
  }
  return total;
}

template <class Accumulator, int strip, class In, class State>
INGOT_INLINE void total_chunks(i64 task, const In* in, State* totals, i64 length, i64 inner,
                               i64 chunk, i64 walks, i64 walks_in_a_task) {
  for (i64 number = task * walks_in_a_task; number < (task + 1) * walks_in_a_task && number < walks;
       ++number) {
    const ColumnChunk walk(number, strip, length, inner, chunk);
    if (inner == 1) {
      totals[walk.total] = total_row<Accumulator>(in + walk.start, walk.steps);
    } else {
      const auto own =
          total_columns<Accumulator, strip>(in + walk.start, walk.steps, walk.columns, inner);
      for (i64 column = 0; column < walk.columns; ++column)
        totals[walk.total + column] = own.get(column);
    }
  }
}

// A chunk's own total is kept apart from what it carries in, which would round small terms away.

template <class Accumulator, class In, class Out, class State>
INGOT_INLINE void scan_row(Accumulator, const In* in, Out* out, i64 length, State carried) {
  State running = Accumulator::identity();
  for (i64 step = 0; step < length; ++step) {
    running = Accumulator::merge(running, to_state<Accumulator>(in[step]));
    out[step] = from_state<Accumulator, Out>(Accumulator::merge(carried, running));
  }
}

/// Each step of a row waits for the last, so a product is normalised only when it must be.
template <class T, class Float>
requires traits::is_floating<Float> INGOT_INLINE void scan_row(RealProduct<T>, const Float* in,
                                                               Float* out, i64 length,
                                                               Pair<T, i64> running) {
  using Accumulator = RealProduct<T>;
  for (i64 step = 0; step < length; ++step) {
    // No scale can change a zero, an infinity or a NaN.
    const bool is_settled = !Accumulator::is_moderate(running.first);
    const auto [first_scale, second_scale] = Accumulator::scales(running);
    for (; step < length; ++step) {
      const T number = running.first * op::cast<T>(in[step]);
      if (!is_settled && !Accumulator::is_moderate(number)) break;
      running.first = number;
      out[step] = op::cast<Float>(number * first_scale * second_scale);
    }
    if (step == length) return;
    running = Accumulator::add(running, op::cast<T>(in[step]));
    out[step] = from_state<Accumulator, Float>(running);
  }
}

template <class Accumulator, int strip, class In, class Out, class State>
INGOT_INLINE void scan_columns(const In* in, Out* out, const State* totals, const ColumnChunk& walk,
                               i64 inner) {
  const i64 columns = walk.columns;
  const bool is_first = walk.is_first;
  Fields<State, strip> carried;
  Strip<Accumulator, strip> running(columns);
  for (i64 column = 0; !is_first && column < columns; ++column) {
    carried.set(column, totals[walk.total - inner + column]);
  }
  for (i64 step = 0; step < walk.steps; ++step, in += inner, out += inner) {
    INGOT_INDEPENDENT for (i64 column = 0; column < columns; ++column) {
      State state = Accumulator::merge(running.get(column), to_state<Accumulator>(in[column]));
      running.set(column, state);
      if (!is_first) state = Accumulator::merge(carried.get(column), state);
      out[column] = from_state<Accumulator, Out>(state);
    }
  }
}

/// `totals` are scanned already, and unused if there is one chunk. `out` may be `in`.
template <class Accumulator, int strip, class In, class Out, class State>
INGOT_INLINE void scan_chunks(i64 task, const In* in, Out* out, const State* totals, i64 length,
                              i64 inner, i64 chunk, i64 walks, i64 walks_in_a_task) {
  for (i64 number = task * walks_in_a_task; number < (task + 1) * walks_in_a_task && number < walks;
       ++number) {
    if (inner == 1 && chunk == length) {
      // Rows may be so short that locating a ColumnChunk would be most of the work.
      scan_row(Accumulator{}, in + number * length, out + number * length, length,
               Accumulator::identity());
      continue;
    }
    const ColumnChunk walk(number, strip, length, inner, chunk);
    if (inner == 1) {
      scan_row(Accumulator{}, in + walk.start, out + walk.start, walk.steps,
               walk.is_first ? Accumulator::identity() : totals[walk.total - 1]);
    } else {
      scan_columns<Accumulator, strip>(in + walk.start, out + walk.start, totals, walk, inner);
    }
  }
}

}  // namespace ingot::kernel
