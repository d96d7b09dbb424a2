#include "schedule/stencil/pipeline.hpp"

#include <algorithm>
#include <limits>

namespace ingot::schedule {
namespace {

void widen(Halo& halo, const Halo& reader, const PerAxis<int>& shift) {
  for (const GridAxis axis : grid_axes) {
    halo.before[axis] = std::max(halo.before[axis], reader.before[axis] - shift[axis]);
    halo.after[axis] = std::max(halo.after[axis], reader.after[axis] + shift[axis]);
  }
}

std::vector<int> earliest_lags(const Stencil& stencil) {
  std::vector<int> lags(stencil.fields.size());
  for (int number = 0; number < stencil.field_count(); ++number) {
    for (const Tap& tap : stencil.fields[number].reads()) {
      lags[number] = std::max(lags[number], lags[tap.field] + tap.shift[outer_axis]);
    }
  }
  return lags;
}

}  // namespace

Pipeline make_pipeline(const Stencil& stencil, int prefetch) {
  constexpr int unread = std::numeric_limits<int>::max();
  Pipeline pipeline{std::vector<Pipeline::Timing>(stencil.fields.size(), {.lag = unread}), {}};
  const std::vector<int> earliest = earliest_lags(stencil);
  // The results come as soon as they can, and all else as late, so that little need be kept.
  for (int number = stencil.field_count() - 1; number >= 0; --number) {
    const Field& field = stencil.fields[number];
    Pipeline::Timing& timing = pipeline.fields[number];
    timing.is_needed = timing.lag != unread || field.destination;
    if (timing.lag == unread) timing.lag = earliest[number];
    if (!timing.is_needed) continue;
    if (field.kind == Field::Kind::input) timing.lag -= prefetch;
    for (const Tap& tap : field.reads()) {
      Pipeline::Timing& source = pipeline.fields[tap.field];
      source.lag = std::min(source.lag, timing.lag - tap.shift[outer_axis]);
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
      int& history = pipeline.fields[tap.field].history;
      history = std::max(history, pipeline.age(number, tap));
    }
  }
  return pipeline;
}

}  // namespace ingot::schedule
