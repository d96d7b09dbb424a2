// Moves with an error in their data. The model makes up other elements than the library would, so a
// read that shows one is a mismatch.
#include <algorithm>

#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using eager::require;
using fmt::format;

/// Indices into `extent` elements, of which some are too large by twice that.
Variable bad_indices(Generator& g, const Variable& beside, int64_t count, int64_t extent) {
  const Variable good = converted(g, g.indices(beside, {count}, extent), eager::i64);
  const auto unlucky = static_cast<double>(g.model()[good].at(g.between(0, count - 1)).real);
  const Variable is_bad = converted(g, combined(g, Binary::equal, good, unlucky), eager::i64);
  return combined(g, Binary::add, good,
                  combined(g, Binary::multiply, is_bad, 2.0 * static_cast<double>(extent)));
}

Tensor wrapped(const Tensor& indices, int64_t extent) {
  return apply(Binary::remainder, indices, number(static_cast<double>(extent), indices));
}

void divide_by_zero(Generator& g) {
  const Variable given = g.variable();
  const Variable a = given.type.is_integer() ? given : converted(g, given, eager::i32);
  const Variable b = combined(g, Binary::remainder, converted(g, g.partner(a), a.type), 7);
  const Binary operation = g.one_of({Binary::floor_divide, Binary::remainder});
  const auto on_model = [=](ModelState& v) {
    const Tensor is_zero = apply(Binary::equal, v[b], number(0, v[b]));
    require(flatnonzero(is_zero).size() > 0, "no zero");
    return where(is_zero, number(77, v[a]),
                 apply(operation, v[a], where(is_zero, number(1, v[b]), v[b])));
  };
  g.define(spelled(operation, a.name(), b.name()), on_model,
           [=](LibraryState& v) { return apply(operation, v[a], v[b]); });
  g.mark_last(Harm::spoilt);
}

void take_out_of_range(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const int64_t extent = a.shape[axis];
  const Variable indices = bad_indices(g, a, g.one_of({extent, g.between(1, 300)}), extent);
  g.define(
      format("take({}, {}, {})", a.name(), indices.name(), axis),
      [=](ModelState& v) { return take(v[a], wrapped(v[indices], extent), axis); },
      [=](LibraryState& v) { return take(v[a], v[indices], axis); });
  g.mark_last(Harm::spoilt);
}

enum class Way : uint8_t { assign, compound, add_at, lasting_view };

template <class A>
void write_rows(Way way, const A& target, const A& rows, const A& values) {
  if (way == Way::assign) subscripted(target, {rows}).assign(values);
  if (way == Way::compound) update(Binary::add, subscripted(target, {rows}), values);
  if (way == Way::add_at) add_at(target, rows, values);
  if (way == Way::lasting_view) update(Binary::add, view_take(target, rows, 0), values);
}

/// The good rows are written, and the next read throws once.
void write_out_of_range(Generator& g) {
  const Variable a = g.writable();
  require(a.rank() > 0 && a.size() > 0, "nothing to index");
  const int64_t extent = a.shape[0];
  Integers shape = a.shape;
  shape[0] = g.one_of({extent, g.between(1, 300)});
  const Variable rows = bad_indices(g, a, shape[0], extent);
  const Variable values = g.shaped(a, shape);
  const auto way = static_cast<Way>(g.between(0, 3));
  const auto on_model = [=](ModelState& v) {
    const Tensor good =
        flatnonzero(apply(Binary::less, v[rows], number(static_cast<double>(extent), v[rows])));
    require(good.size() < shape[0], "no bad index");
    write_rows(way, v[a], take(v[rows], good, 0), take(v[values], good, 0));
  };
  const char* const forms[] = {"{0}({1}) = {2};", "{0}({1}) += {2};", "add_at({0}, {1}, {2});",
                               "view::take({0}, {1}, 0) += {2};"};
  const std::string code =
      format(fmt::runtime(forms[static_cast<int>(way)]), a.name(), rows.name(), values.name());
  const bool is_read_at_once = g.chance(40);
  g.add({code + (is_read_at_once ? format(" EXPECT_ANY_THROW({}.to_vector<double>());", a.name())
                                 : ""),
         on_model, [=](LibraryState& v) {
           write_rows(way, v[a], v[rows], v[values]);
           if (!is_read_at_once || throws_data_error([&] { numbers_of(v[a]); })) return;
           throw std::logic_error("the skipped rows were never reported");
         }});
  g.mark_last(Harm::skipped);
  g.mark_written(a);
}

}  // namespace

std::vector<Move> error_moves() {
  return {{30, divide_by_zero}, {25, take_out_of_range}, {35, write_out_of_range}};
}

}  // namespace ingot::random_programs
