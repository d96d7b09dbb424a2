#include "schedule/stencil/pipeline.hpp"

#include <algorithm>

namespace ingot::schedule {
namespace {

void widen(Halo& halo, const Halo& reader, const PerAxis<int>& shift) {
  for (const GridAxis axis : grid_axes) {
    halo.before[axis] = std::max(halo.before[axis], reader.before[axis] - shift[axis]);
    halo.after[axis] = std::max(halo.after[axis], reader.after[axis] + shift[axis]);
  }
}

/// The least by which a reader lags behind the field that it taps.
int delay_of(const Tap& tap, const Latencies& latencies) {
  return tap.shift[outer_axis] + (tap.shift[middle_axis] != 0 ? latencies.exchange : 0);
}

std::vector<int> earliest_lags(const Stencil& stencil, const Latencies& latencies) {
  std::vector<int> lags(stencil.fields.size());
  for (int number = 0; number < stencil.field_count(); ++number) {
    for (const Tap& tap : stencil.fields[number].reads()) {
      lags[number] = std::max(lags[number], lags[tap.field] + delay_of(tap, latencies));
    }
  }
  return lags;
}

}  // namespace

Pipeline make_pipeline(const Stencil& stencil, const Latencies& latencies) {
  constexpr int unread = std::numeric_limits<int>::max();
  Pipeline pipeline{std::vector<Pipeline::Timing>(stencil.fields.size(), {.lag = unread}), {}};
  const std::vector<int> earliest = earliest_lags(stencil, latencies);
  // The results come as soon as they can, and all else as late, so that little need be kept.
  for (int number = stencil.field_count() - 1; number >= 0; --number) {
    const Field& field = stencil.fields[number];
    Pipeline::Timing& timing = pipeline.fields[number];
    timing.is_needed = timing.lag != unread || field.destination;
    if (timing.lag == unread) timing.lag = earliest[number];
    if (!timing.is_needed) continue;
    if (field.kind == Field::Kind::input) timing.lag -= latencies.load;
    for (const Tap& tap : field.reads()) {
      Pipeline::Timing& source = pipeline.fields[tap.field];
      source.lag = std::min(source.lag, timing.lag - delay_of(tap, latencies));
      widen(source.reach, {}, tap.shift);
      widen(source.halo, timing.halo, tap.shift);
    }
    widen(pipeline.halo, timing.halo, {});
    pipeline.first_step =
        std::min(pipeline.first_step, timing.lag - timing.halo.before[outer_axis]);
    if (field.destination) pipeline.last_step = std::max(pipeline.last_step, timing.lag);
  }
  for (int number = 0; number < stencil.field_count(); ++number) {
    if (!pipeline.fields[number].is_needed) continue;
    for (const Tap& tap : stencil.fields[number].reads()) {
      Pipeline::Timing& source = pipeline.fields[tap.field];
      const int age = pipeline.age(number, tap);
      source.history = std::max(source.history, age);
      pipeline.ghost_rows = std::max(pipeline.ghost_rows, std::abs(tap.shift[middle_axis]));
      if (tap.shift[middle_axis] != 0) source.exchanged_age = std::min(source.exchanged_age, age);
    }
  }
  return pipeline;
}

}  // namespace ingot::schedule
