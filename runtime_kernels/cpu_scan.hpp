// Scans on the CPU. A task makes some Walks, each along up to `strip` columns at once.
#pragma once

#include "runtime_kernels/scan.hpp"

namespace ingot::kernel {

/// Leaves in `totals` the total of each of the `columns`.
template <class Accumulator, class In, class State>
INGOT_INLINE void total_columns(const In* in, State* __restrict totals, i64 steps, i64 columns,
                                i64 inner) {
  for (i64 column = 0; column < columns; ++column) totals[column] = Accumulator::identity();
  for (i64 step = 0; step < steps; ++step, in += inner) {
    for (i64 column = 0; column < columns; ++column) {
      totals[column] = Accumulator::merge(totals[column], to_state<Accumulator>(in[column]));
    }
  }
}

/// As columns, which vectorise.
template <class Accumulator, class In, class State = typename Accumulator::State>
INGOT_INLINE State total_row(const In* in, i64 length) {
  constexpr int lanes = 32;
  State totals[lanes];
  total_columns<Accumulator>(in, totals, length / lanes, lanes, lanes);
  State total = merge_tree<Accumulator>(totals);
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
    const Walk walk(number, strip, length, inner, chunk);
    if (inner == 1) {
      totals[walk.total] = total_row<Accumulator>(in + walk.start, walk.steps);
    } else {
      total_columns<Accumulator>(in + walk.start, totals + walk.total, walk.steps, walk.columns,
                                 inner);
    }
  }
}

// A chunk's own total is kept apart from what it carries in, which would round small terms away.

template <class Accumulator, class In, class Out, class State>
INGOT_INLINE void scan_row(const In* in, Out* out, i64 length, State carried) {
  State running = Accumulator::identity();
  for (i64 step = 0; step < length; ++step) {
    running = Accumulator::merge(running, to_state<Accumulator>(in[step]));
    out[step] = from_state<Accumulator, Out>(Accumulator::merge(carried, running));
  }
}

template <class Accumulator, int strip, class In, class Out, class State>
INGOT_INLINE void scan_columns(const In* in, Out* out, const State* totals, const Walk& walk,
                               i64 inner) {
  State carried[strip];
  State running[strip];
  for (i64 column = 0; column < walk.columns; ++column) {
    running[column] = Accumulator::identity();
    carried[column] = walk.is_first ? running[column] : totals[walk.total - inner + column];
  }
  for (i64 step = 0; step < walk.steps; ++step, in += inner, out += inner) {
    for (i64 column = 0; column < walk.columns; ++column) {
      running[column] = Accumulator::merge(running[column], to_state<Accumulator>(in[column]));
      out[column] =
          from_state<Accumulator, Out>(Accumulator::merge(carried[column], running[column]));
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
      // Rows may be so short that locating a Walk would be most of the work.
      scan_row<Accumulator>(in + number * length, out + number * length, length,
                            Accumulator::identity());
      continue;
    }
    const Walk walk(number, strip, length, inner, chunk);
    if (inner == 1) {
      scan_row<Accumulator>(in + walk.start, out + walk.start, walk.steps,
                            walk.is_first ? Accumulator::identity() : totals[walk.total - 1]);
    } else {
      scan_columns<Accumulator, strip>(in + walk.start, out + walk.start, totals, walk, inner);
    }
  }
}

}  // namespace ingot::kernel
