// Moves aimed at the kernels that the others would reach once in thousands of programs.
#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using eager::require;
using fmt::format;

/// A line across all the columns is shorter than a vector.
void reduce_narrow_columns(Generator& g) {
  const Type type = g.one_of({eager::u8, eager::u8, eager::i8, eager::i16, eager::f16});
  const Integers shape{g.between(500, 5000), g.one_of({2, 3, 3, 5, 6, 7})};
  const Variable a = g.new_input(shape, type);
  if (g.chance(40)) return reduce_with_rounding(g, a, {0});
  reduced(g, g.one_of({Reduction::sum, Reduction::max, Reduction::argmin}), a, {0}, false);
}

/// Its slabs are too large for a core's cache. Only the largest programs have room for it.
void wide_stencil(Generator& g) {
  const Integers slab = g.one_of<Integers>({{33'001}, {130, 256}});
  const int64_t slabs = g.between(2, 4);
  Integers shape{slabs + 1};
  std::vector<Range> ranges{{0, slabs}};
  for (const int64_t extent : slab) {
    shape.push_back(extent);
    ranges.push_back({0, extent});
  }
  const Variable a = g.new_input(shape, g.one_of({eager::i64, eager::f64}));
  const Variable lower = slice_of(g, a, ranges);
  ranges.front().first = 1;
  combined(g, Binary::subtract, lower, slice_of(g, a, ranges));
}

/// More than the CPU vectorises in a small kernel.
void add_many_draws(Generator& g) {
  Variable total = g.variable();
  require(total.size() <= 8192, "too large");
  for (int draws = 0; draws < 5; ++draws) {
    total = combined(g, Binary::add, total, drawn_like(g, total));
  }
}

/// One value into a lasting view, which takes no count of the mask.
void fill_masked_selection(Generator& g) {
  const Variable parent = g.writable();
  require(parent.size() > 0 && parent.rank() > 0, "nothing to roll");
  const Variable rolled = g.define(format("view::roll({}, {{1}})", parent.name()),
                                   [=](auto& v) { return view_roll(v[parent], {1}); });
  const Subscript masked{rolled, {g.mask(parent, parent.shape)}};
  const double value = g.number_for(parent.type);
  g.perform(format("{} = {};", masked.code(), spelled(value, parent.type)),
            [=](auto& v) { masked(v).assign(number(value, v[rolled])); });
  g.mark_written(parent);
}

/// Any byte but zero is true.
void write_bytes_as_bools(Generator& g) {
  const Variable bytes = g.writable();
  require(bytes.type != eager::boolean, "bools already");
  const Variable bools = reinterpreted(g, bytes, eager::boolean);
  g.chance(70) ? add_at_indices_of(g, bools) : write_all_of(g, bools);
}

}  // namespace

std::vector<Move> aimed_moves() {
  return {{3, reduce_narrow_columns},
          {16, wide_stencil},
          {1, add_many_draws},
          {3, fill_masked_selection},
          {5, write_bytes_as_bools}};
}

}  // namespace ingot::random_programs
