// Moves that write: assignments, compound assignments, subscripts and add_at.
#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using eager::require;
using fmt::format;

/// What a write puts into, or combines with, its target.
struct Source {
  std::optional<Variable> array;
  double value = 0;

  std::string code(Type target) const { return array ? array->name() : spelled(value, target); }
  template <class A>
  A operator()(const State<A>& v, const Variable& target) const {
    return array ? v[*array] : number(value, v[target]);
  }
};

Source source_for(Generator& g, const Variable& target, const Integers& shape) {
  if (g.chance(10)) return {std::nullopt, g.number_for(target.type)};
  Variable array = g.partner(target, shape);
  if (g.chance(35)) {
    const Variable other = g.partner(target, shape);
    array = combined(g, closed_operation(g, promote(array.type, other.type)), array, other);
  }
  return {array};
}

/// Writes to `place(state)`, which is in the memory of `parent`.
void write(Generator& g, const Variable& parent, const std::string& place_code, const auto& place,
           const Source& source) {
  const std::string value = source.code(parent.type);
  if (g.chance(50)) {
    g.perform(format("{}.assign({});", place_code, value),
              [=](auto& v) { place(v).assign(source(v, parent)); });
  } else {
    const Binary operation = closed_operation(g, parent.type);
    require(!compound_operator(operation).empty(), "no compound assignment");
    g.perform(format("{} {} {};", place_code, compound_operator(operation), value),
              [=](auto& v) { update(operation, place(v), source(v, parent)); });
  }
  g.mark_written(parent);
}

void write_whole(Generator& g) { write_all_of(g, g.writable()); }

void write_slice(Generator& g) {
  const Variable parent = g.writable();
  std::vector<Range> ranges;
  for (const int64_t extent : parent.shape) ranges.push_back(g.range_in(extent));
  write_all_of(g, slice_of(g, parent, ranges));
}

/// Writes the result of a reduction back into its source.
void write_summary(Generator& g) {
  const Variable a = g.writable();
  const Integers axes{g.axis_of(a)};
  const Reduction reduction = g.one_of({Reduction::sum, Reduction::max});
  const Variable summary =
      g.define(format("{}({}, {}, {{.keepdims = true}})", spelled(reduction), a.name(), axes[0]),
               [=](auto& v) { return reduce(reduction, v[a], axes, true); });
  Variable target = a;
  if (g.chance(40)) {
    std::vector<Range> ranges;
    for (const int64_t extent : a.shape) ranges.push_back({0, extent});
    ranges[axes[0]] = g.range_in(a.shape[axes[0]]);
    target = slice_of(g, a, ranges);
  }
  const auto place = [=](auto& v) { return v[target]; };
  write(g, target, target.name(), place, {summary});
}

void write_subscript(Generator& g) {
  const Variable parent = g.writable();
  const Subscript subscript = Subscript::random(g, parent);
  const Source source = g.chance(35) ? Source{std::nullopt, g.number_for(parent.type)}
                                     : source_for(g, parent, subscript(g.model()).shape);
  write(g, parent, subscript.code(), subscript, source);
}

void add_at_indices(Generator& g) { add_at_indices_of(g, g.writable()); }

}  // namespace

std::vector<Move> write_moves() {
  return {{26, write_whole},
          {26, write_slice},
          {6, write_summary},
          {12, write_subscript},
          {5, add_at_indices}};
}

void write_all_of(Generator& g, const Variable& target) {
  const auto place = [=](auto& v) { return v[target]; };
  write(g, target, target.name(), place, source_for(g, target, target.shape));
}

void add_at_indices_of(Generator& g, const Variable& target) {
  require(target.rank() > 0, "no axes");
  Integers shape = target.shape;
  shape[0] = g.one_of({shape[0], 2 * shape[0] + 1, g.between(1, 1500)});
  const Variable indices = g.indices(target, {shape[0]}, target.shape[0]);
  const Source source = source_for(g, target, shape);
  g.perform(format("add_at({}, {}, {});", target.name(), indices.name(), source.code(target.type)),
            [=](auto& v) { add_at(v[target], v[indices], source(v, target)); });
  g.mark_written(target);
}

}  // namespace ingot::random_programs
