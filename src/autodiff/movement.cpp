// The kinds that only move elements are linear, so the derivative of each is its transpose.
#include <algorithm>

#include "autodiff/step.hpp"
#include "core/fail.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/reductions.hpp"
#include "ingot/views.hpp"
#include "ops/indexing/positions.hpp"
#include "record/primitives.hpp"

namespace ingot::autodiff {
namespace {

using graph::Boundary;
using graph::Combine;
using graph::Kind;
using graph::Layout;

/// For an input whose bytes the node reads in its own dtype, as complex numbers or as their parts.
void add_as_stored(Step& step, const Array& gradient) {
  const Array stored = bitcast(gradient, step.source(0).dtype);
  step.cotangent(0).add(Layout::row_major(stored.shape()), stored);
}

/// The elements along an axis that an extension shows next, in one direction.
struct Stretch {
  int64_t first;
  int64_t step;
  int64_t length;
};

/// Of a boundary that repeats, else 0.
int64_t period_of(Boundary boundary, int64_t extent) {
  if (boundary == Boundary::clamp) return 0;
  if (boundary == Boundary::wrap) return extent;
  return boundary == Boundary::reflect ? 2 * extent - 2 : 2 * extent;
}

Stretch stretch_from(int64_t place, Boundary boundary, int64_t extent) {
  const int64_t period = period_of(boundary, extent);
  if (period == 0 && place < 0) return {0, 0, -place};
  if (period == 0 && place >= extent) return {extent - 1, 0, INT64_MAX};
  const int64_t phase = period == 0 ? place : (place % period + period) % period;
  if (phase < extent) return {phase, 1, extent - phase};
  return {period - phase - (boundary == Boundary::symmetric ? 1 : 0), -1, period - phase};
}

void pull_back_extension(Step& step) {
  const graph::Words words = step.node().parameters.words();
  const auto [inner, source_extent, extent, shift] =
      graph::Extension{words[0], words[1], words[2], words[3]};
  const auto boundary = static_cast<Boundary>(step.node().code);
  const int64_t period = period_of(boundary, source_extent);
  const int64_t outer = step.node().size / (extent * inner);
  Array g = step.gradient().reshape({outer, extent, inner});
  if (period > 0 && extent > 2 * period) {
    const int64_t periods = ceil_div(extent, period);
    g = sum(pad(g, {{0, 0}, {0, periods * period - extent}, {0, 0}})
                .reshape({outer, periods, period, inner}),
            1);
  }
  Cotangent& cotangent = step.cotangent(0);
  if (boundary == Boundary::wrap && g.shape(1) == period) return cotangent.add(roll(g, shift, 1));
  for (int64_t done = 0; done < g.shape(1);) {
    const Stretch next = stretch_from(done + shift, boundary, source_extent);
    const int64_t length = std::min(next.length, g.shape(1) - done);
    cotangent.add(
        {next.first * inner, {outer, length, inner}, {source_extent * inner, next.step * inner, 1}},
        g(_, slice(done, done + length)));
    done += length;
  }
}

void pull_back_join(Step& step) {
  const graph::Words words = step.node().parameters.words();
  const graph::Words extents = words.subspan(1);
  int64_t total = 0;
  for (const int64_t extent : extents) total += extent;
  const Array g = step.gradient().reshape({-1, total, words[0]});
  for (int64_t index = 0, start = 0; index < std::ssize(extents); start += extents[index++]) {
    const int input = static_cast<int>(index);
    if (step.wants(input)) step.cotangent(input).add(g(_, slice(start, start + extents[index])));
  }
}

void pull_back_update(Step& step) {
  const Layout layout = graph::unpack_layout(step.node().parameters.words());
  if (step.wants(1)) step.cotangent(1).add(record::view(step.gradient(), layout));
  if (step.wants(0)) add_as_stored(step, with_zeros_at(step.gradient(), layout));
}

void pull_back_scatter(Step& step) {
  const Array& g = step.gradient();
  const Array positions = step.input(2);
  const auto combine = static_cast<Combine>(step.node().code);
  if (combine == Combine::add) {
    if (step.wants(1)) step.cotangent(1).add(record::gather("grad", g, positions));
    if (step.wants(0)) add_as_stored(step, g);
    return;
  }
  const bool may_skip = combine == Combine::assign_or_skip;
  if (step.wants(1)) {
    // Those that are skipped share a slot past the end.
    const Array is_written = may_skip ? positions >= 0 : Array(true);
    const Array slots = may_skip ? where(is_written, positions, g.size()) : positions;
    const Array is_last =
        record::last_writers(slots, g.size() + 1) == record::iota(slots.shape(), g.device());
    const Array there = record::gather("grad", g, may_skip ? maximum(positions, 0) : positions);
    step.cotangent(1).add(where(is_last & is_written, there, 0));
  }
  if (step.wants(0)) {
    add_as_stored(step, record::scatter(g, 0, positions, may_skip ? combine : Combine::assign));
  }
}

}  // namespace

void pull_back_movement(Step& step) {
  switch (step.node().kind) {
    case Kind::view: {
      const Layout layout = graph::unpack_layout(step.node().parameters.words());
      return step.cotangent(0).add(layout, step.gradient().reshape(layout.shape));
    }
    case Kind::extend: return pull_back_extension(step);
    case Kind::join: return pull_back_join(step);
    case Kind::bitcast: return add_as_stored(step, step.gradient());
    case Kind::gather: return step.cotangent(0).add_at(step.input(1), step.gradient());
    case Kind::update: return pull_back_update(step);
    case Kind::scatter: return pull_back_scatter(step);
    default: ensure(false, "every other kind is constant or opaque");
  }
}

}  // namespace ingot::autodiff
