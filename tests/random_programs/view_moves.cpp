// Moves that make views, lasting selections and rearranged copies.
#include <algorithm>

#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using eager::require;
using fmt::format;

template <class Entries>
Entries bound_entries(const Subscript& subscript, const auto& state) {
  Entries entries;
  for (const auto& entry : subscript.entries) {
    if (const Range* range = std::get_if<Range>(&entry)) {
      entries.emplace_back(*range);
    } else {
      entries.emplace_back(state[std::get<Variable>(entry)]);
    }
  }
  return entries;
}

/// Of the indices into an axis of `extent`.
Integers index_shape(Generator& g, int64_t extent) {
  if (g.chance(10)) return {g.between(1, 4), g.between(1, 9)};
  return {g.one_of({extent, extent, extent + 3, extent / 2 + 1, g.between(1, 40)})};
}

Integers tile_counts(Generator& g, const Variable& a) {
  Integers counts(a.shape.size());
  for (int64_t& count : counts) count = g.one_of({1, 1, 2, 3});
  return counts;
}

int64_t shift_along(Generator& g, int64_t extent) {
  return g.one_of<int64_t>({1, -1, 2, 4, -16, g.between(-2 * extent, 2 * extent)});
}

/// How far a window reaches beyond one end of an axis. Most leave much of the parent in sight.
int64_t overhang_of(Generator& g, int64_t extent) {
  return g.one_of<int64_t>({0, 0, 1, 1, -1, 2, extent / 4, g.between(-extent, extent)});
}

// ---- Views

void slice_axes(Generator& g) {
  const Variable a = g.variable();
  std::vector<Range> ranges;
  for (const int64_t extent : a.shape) ranges.push_back(g.range_in(extent));
  slice_of(g, a, ranges);
}

void index_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const int64_t index = g.between(-a.shape[axis], a.shape[axis] - 1);
  g.define(format("moveaxis({}, {}, 0)({}, ellipsis)", a.name(), axis, index),
           [=](auto& v) { return indexed(v[a], axis, index); });
}

void transpose_axes(Generator& g) {
  const Variable a = g.variable();
  const Integers axes = g.permutation(a.rank());
  require(!std::is_sorted(axes.begin(), axes.end()), "nothing moves");
  transposed(g, a, axes);
}

/// Merges two axes, splits one, or does both.
void reshape_axes(Generator& g) {
  const Variable a = g.variable();
  require(a.size() > 0 && a.rank() > 0, "nothing to reshape");
  Integers shape = a.shape;
  while (shape.size() > 1 && g.chance(55)) {
    const int64_t axis = g.between(1, std::ssize(shape) - 1);
    shape[axis - 1] *= shape[axis];
    shape.erase(shape.begin() + axis);
  }
  if (shape == a.shape || g.chance(60)) {
    const int64_t axis = g.between(0, std::ssize(shape) - 1);
    Integers divisors;
    for (int64_t divisor = 1; divisor <= shape[axis]; ++divisor) {
      if (shape[axis] % divisor == 0) divisors.push_back(divisor);
    }
    const int64_t outer = g.one_of(divisors);
    shape[axis] /= outer;
    shape.insert(shape.begin() + axis, outer);
  }
  g.define(format("reshape({}, {})", a.name(), braced(shape)),
           [=](auto& v) { return reshape(v[a], shape); });
}

void broadcast(Generator& g) {
  const Variable a = g.variable();
  Integers shape = a.shape;
  if (g.chance(60)) shape.insert(shape.begin(), 1);
  for (int64_t& extent : shape) extent = extent == 1 ? g.one_of({2, 3, 16, 33}) : extent;
  g.define(format("broadcast_to({}, {})", a.name(), braced(shape)),
           [=](auto& v) { return broadcast_to(v[a], shape); });
}

void flip_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  g.define(format("flip({}, {})", a.name(), axis), [=](auto& v) { return flip(v[a], axis); });
}

void take_diagonal(Generator& g) {
  const Variable a = g.variable();
  const int first = g.axis_of(a);
  const int second = g.axis_of(a);
  require(first != second, "one axis");
  const int64_t offset = g.between(-2, 2);
  g.define(format("diagonal({}, {}, {}, {})", a.name(), offset, first, second),
           [=](auto& v) { return diagonal(v[a], offset, first, second); });
}

void slide_window(Generator& g) {
  const Variable a = g.variable();
  Integers window;
  for (const int64_t extent : a.shape) window.push_back(g.between(1, std::min<int64_t>(extent, 3)));
  g.define(format("sliding_window_view({}, {})", a.name(), braced(window)),
           [=](auto& v) { return sliding_window_view(v[a], window); });
}

void take_part(Generator& g) {
  const Variable a = g.variable();
  const bool is_real = g.chance(50);
  g.define(format("{}({})", is_real ? "real" : "imag", a.name()),
           [=](auto& v) { return is_real ? real(v[a]) : imag(v[a]); });
}

void reinterpret(Generator& g) {
  Variable a = g.variable();
  std::vector<Type> types(std::begin(eager::all_types), std::end(eager::all_types));
  if (g.chance(40)) std::erase_if(types, [&](Type each) { return each.bytes != a.type.bytes; });
  const Type type = g.chance(15) ? eager::boolean : g.one_of(types);
  if (const int ratio = type.bytes / a.type.bytes; ratio > 1 && a.rank() > 0 && g.chance(70)) {
    // Whole items from a memory that may end in part of one.
    std::vector<Range> ranges;
    for (const int64_t extent : a.shape) ranges.push_back({0, a.shape.back() % ratio ? 1 : extent});
    ranges.back().count = a.shape.back() / ratio * ratio;
    require(a.size() > 0, "empty");
    a = slice_of(g, a, ranges);
  }
  reinterpreted(g, a, type);
}

// ---- Lasting selections

void lasting_tile(Generator& g) {
  const Variable a = g.variable();
  const Integers counts = tile_counts(g, a);
  g.define(format("view::tile({}, {})", a.name(), braced(counts)),
           [=](auto& v) { return view_tile(v[a], counts); });
}

void lasting_roll(Generator& g) {
  const Variable a = g.variable();
  require(a.size() > 0, "empty");
  Integers shifts(g.axis_of(a) + 1);
  for (size_t axis = 0; axis < shifts.size(); ++axis) shifts[axis] = shift_along(g, a.shape[axis]);
  g.define(format("view::roll({}, {})", a.name(), braced(shifts)),
           [=](auto& v) { return view_roll(v[a], shifts); });
}

void lasting_shift(Generator& g) {
  const Variable a = g.variable();
  Integers shifts(g.axis_of(a) + 1);
  for (size_t axis = 0; axis < shifts.size(); ++axis) {
    shifts[axis] = overhang_of(g, a.shape[axis]);
  }
  const double fill = g.number_for(a.type);
  const Variable view =
      g.define(format("view::shift({}, {}, {})", a.name(), braced(shifts), spelled(fill, a.type)),
               [=](auto& v) { return view_shift(v[a], shifts, number(fill, v[a])); });
  if (g.chance(40)) write_all_of(g, view);
}

void lasting_window(Generator& g) {
  const Variable a = g.variable();
  require(a.rank() > 0, "no axes");
  Integers start;
  Integers shape;
  for (const int64_t extent : a.shape) {
    start.push_back(-overhang_of(g, extent));
    shape.push_back(std::max<int64_t>(extent + overhang_of(g, extent) - start.back(), 1));
  }
  const double fill = g.number_for(a.type);
  const Variable view =
      g.define(format("view::window({}, {}, {}, {})", a.name(), braced(start), braced(shape),
                      spelled(fill, a.type)),
               [=](auto& v) { return view_window(v[a], start, shape, number(fill, v[a])); });
  if (g.chance(40)) write_all_of(g, view);
}

void lasting_take(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const Variable indices = g.indices(a, index_shape(g, a.shape[axis]), a.shape[axis]);
  g.define(format("view::take({}, {}, {})", a.name(), indices.name(), axis),
           [=](auto& v) { return view_take(v[a], v[indices], axis); });
}

void lasting_select(Generator& g) {
  const Variable a = g.variable();
  const Variable mask = g.mask(a, {a.shape.begin(), a.shape.begin() + g.axis_of(a) + 1});
  g.define(format("view::select({}, {})", a.name(), mask.name()),
           [=](auto& v) { return view_select(v[a], v[mask]); });
}

// ---- Copies

void copy_whole(Generator& g) {
  const Variable a = g.variable();
  g.define(a.name() + ".copy()", [=](auto& v) { return v[a].copy(); });
}

void roll_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const int64_t shift = shift_along(g, a.shape[axis]);
  g.define(format("roll({}, {}, {})", a.name(), shift, axis),
           [=](auto& v) { return roll(v[a], shift, axis); });
}

void tile_axes(Generator& g) {
  const Variable a = g.variable();
  const Integers counts = tile_counts(g, a);
  g.define(format("tile({}, {})", a.name(), braced(counts)),
           [=](auto& v) { return tile(v[a], counts); });
}

void repeat_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const int64_t count = g.between(2, 4);
  g.define(format("repeat({}, {}, {})", a.name(), count, axis),
           [=](auto& v) { return repeat(v[a], count, axis); });
}

void pad_axes(Generator& g) {
  const Variable a = g.variable();
  require(a.rank() > 0, "no axes");
  const auto edge = static_cast<eager::Edge>(g.between(0, 4));
  const auto width = [&] { return g.one_of({0, 0, 1, 1, 2, 4, 9}); };
  eager::Widths widths;
  std::string text;
  for (int axis = 0; axis < a.rank(); ++axis) {
    const Integers pair{width(), width()};
    widths.emplace_back(pair[0], pair[1]);
    text += (axis == 0 ? "" : ", ") + braced(pair);
  }
  g.define(format("pad({}, {{{}}}, {}, 1)", a.name(), text, spelled(edge)),
           [=](auto& v) { return padded(v[a], widths, edge); });
}

void join(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const auto part = [&] {
    Integers shape = a.shape;
    shape[axis] = g.range_in(shape[axis]).count;
    return g.shaped(a, shape);
  };
  std::vector<Variable> parts{a, part()};
  if (g.chance(40)) parts.insert(parts.begin(), part());
  std::string text;
  for (const Variable& each : parts) text += (text.empty() ? "" : ", ") + each.name();
  g.define(format("concatenate({{{}}}, {})", text, axis),
           [=](auto& v) { return concatenate(v[parts], axis); });
}

void lower_triangle(Generator& g) {
  const Variable a = g.variable();
  const int64_t k = g.between(-2, 2);
  g.define(format("tril({}, {})", a.name(), k), [=](auto& v) { return tril(v[a], k); });
}

void take_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const Variable indices = g.indices(a, index_shape(g, a.shape[axis]), a.shape[axis]);
  g.define(format("take({}, {}, {})", a.name(), indices.name(), axis),
           [=](auto& v) { return take(v[a], v[indices], axis); });
}

void take_along(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  Integers shape = a.shape;
  if (g.chance(50)) shape[axis] = g.between(1, 3);
  const Variable indices = g.indices(a, shape, a.shape[axis]);
  g.define(format("take_along_axis({}, {}, {})", a.name(), indices.name(), axis),
           [=](auto& v) { return take_along_axis(v[a], v[indices], axis); });
}

void read_subscript(Generator& g) {
  const Subscript subscript = Subscript::random(g, g.variable());
  g.define(
      subscript.code(), [=](ModelState& v) { return subscript(v).copy(); }, subscript);
}

void find_nonzero(Generator& g) {
  const Variable a = g.variable();
  g.define(format("flatnonzero({})", a.name()), [=](auto& v) { return flatnonzero(v[a]); });
}

}  // namespace

std::vector<Move> view_moves() {
  return {{18, slice_axes},  {3, index_axis},     {14, transpose_axes}, {10, reshape_axes},
          {3, broadcast},    {3, flip_axis},      {3, take_diagonal},   {2, slide_window},
          {20, take_part},   {10, reinterpret},   {4, lasting_tile},    {4, lasting_roll},
          {4, lasting_take}, {2, lasting_select}, {5, lasting_shift},   {5, lasting_window}};
}

std::vector<Move> copy_moves() {
  return {{4, copy_whole}, {6, roll_axis},      {3, tile_axes},      {2, repeat_axis},
          {6, pad_axes},   {6, join},           {1, lower_triangle}, {3, take_axis},
          {2, take_along}, {5, read_subscript}, {1, find_nonzero}};
}

Variable slice_of(Generator& g, const Variable& a, const std::vector<Range>& ranges) {
  require(a.rank() > 0, "a() is an element, and no view");
  std::string text;
  for (const Range& range : ranges) text += (text.empty() ? "" : ", ") + spelled(range);
  return g.define(format("{}({})", a.name(), text), [=](auto& v) { return sliced(v[a], ranges); });
}

Variable transposed(Generator& g, const Variable& a, const Integers& axes) {
  return g.define(format("transpose({}, {})", a.name(), braced(axes)),
                  [=](auto& v) { return transpose(v[a], axes); });
}

Variable reinterpreted(Generator& g, const Variable& a, Type type) {
  return g.define(format("bitcast({}, {})", a.name(), type.name),
                  [=](auto& v) { return bitcast(v[a], type); });
}

Subscript Subscript::random(Generator& g, const Variable& parent) {
  Subscript subscript{parent, {}};
  const int first = g.axis_of(parent);
  for (int axis = 0; axis < first; ++axis) {
    subscript.entries.emplace_back(g.range_in(parent.shape[axis]));
  }
  if (g.chance(45)) {
    const int64_t end = g.chance(60) ? parent.rank() : g.between(first + 1, parent.rank());
    subscript.entries.emplace_back(
        g.mask(parent, {parent.shape.begin() + first, parent.shape.begin() + end}));
    return subscript;
  }
  const Integers shape = index_shape(g, parent.shape[first]);
  for (int axis = first; axis < parent.rank(); ++axis) {
    if (axis == first || g.chance(35)) {
      subscript.entries.emplace_back(g.indices(parent, shape, parent.shape[axis]));
    } else {
      subscript.entries.emplace_back(g.range_in(parent.shape[axis]));
    }
  }
  return subscript;
}

std::string Subscript::code() const {
  std::string text;
  for (const auto& entry : entries) {
    const Range* range = std::get_if<Range>(&entry);
    text += text.empty() ? "" : ", ";
    text += range != nullptr ? spelled(*range) : std::get<Variable>(entry).name();
  }
  return format("{}({})", parent.name(), text);
}

Tensor Subscript::operator()(const ModelState& state) const {
  return subscripted(state[parent], bound_entries<eager::Subscript>(*this, state));
}

Array Subscript::operator()(const LibraryState& state) const {
  return subscripted(state[parent], bound_entries<ArraySubscript>(*this, state));
}

}  // namespace ingot::random_programs
