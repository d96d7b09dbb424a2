// Moves that compute: sources, elementwise operations, stencils and reductions.
#include <algorithm>
#include <cmath>

#include "random_programs/coverage.hpp"
#include "random_programs/eager/functions.hpp"
#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using eager::require;
using fmt::format;

Reduction reduction_over(Generator& g, const Variable& a, const Integers& axes) {
  using enum Reduction;
  if ((axes.size() == 1 || std::ssize(axes) == a.rank()) && g.chance(20)) {
    return g.one_of({argmin, argmax});
  }
  return g.one_of({sum, sum, sum, sum, sum, max, max, max, min, min, prod, any, all, count_nonzero,
                   kahan_sum, nanmin, nanmax});
}

// ---- Sources

void stored_source(Generator& g) { g.new_input(); }

void counted_source(Generator& g) {
  const Variable like = g.variable();
  const auto on_model = [=](ModelState&) {
    Numbers numbers(like.size());
    for (int64_t index = 0; index < like.size(); ++index) numbers[index].real = index;
    return eager::make_tensor(like.shape, eager::i64, numbers);
  };
  const Variable counted =
      g.define(format("arange({}).reshape({})", like.size(), braced(like.shape)), on_model,
               [=](LibraryState&) { return arange(like.size()).reshape(like.shape); });
  if (g.chance(40)) return;
  combined(g, Binary::add, like, g.chance(70) ? converted(g, counted, like.type) : counted);
}

void filled_source(Generator& g) {
  const Variable like = g.writable();
  const double value = g.number_for(like.type);
  const auto on_model = [=](ModelState&) {
    return broadcast_to(eager::weak_number(value, like.type), like.shape).copy();
  };
  g.define(format("full({}, {}, {})", braced(like.shape), value, like.type.name), on_model,
           [=](LibraryState&) { return full(like.shape, value, dtype_for(like.type)); });
}

/// A copy, made by filling fresh memory in two parts.
void unfilled_source(Generator& g) {
  const Variable a = g.variable();
  require(a.rank() > 0, "no axes");
  const int64_t cut = g.between(0, a.shape[0]);
  const auto on_library = [=](LibraryState& v) {
    Array fresh = empty(a.shape, dtype_for(a.type));
    for (const Slice part : {slice(_, cut), slice(cut, _)}) fresh(part) = v[a](part);
    return fresh;
  };
  g.define(
      format("[&] {{ Array fresh = empty_like({0}); for (Slice part : {{slice(_, {1}), "
             "slice({1}, _)}}) fresh(part) = {0}(part); return fresh; }}()",
             a.name(), cut),
      [=](ModelState& v) { return v[a].copy(); }, on_library);
}

void drawn_source(Generator& g) { drawn_like(g, g.any_variable()); }

// ---- Elementwise

void unary(Generator& g) {
  const Variable a = g.variable();
  applied(g, static_cast<Unary>(g.between(0, static_cast<int>(Unary::sign))), a);
}

void binary(Generator& g) {
  const Variable a = g.variable();
  const Variable b = g.partner(a);
  const Binary operation =
      g.chance(12) ? comparison(g) : closed_operation(g, promote(a.type, b.type));
  const bool is_swapped = g.chance(30);
  combined(g, operation, is_swapped ? b : a, is_swapped ? a : b);
}

void with_number(Generator& g) {
  const Variable a = g.variable();
  const Binary operation = closed_operation(g, a.type);
  combined(g, operation, a, g.number_for(a.type));
}

void cast(Generator& g) {
  const Variable a = g.variable();
  converted(g, a, g.chance(50) ? g.type() : eager::all_types[g.between(0, 14)]);
}

void choose(Generator& g) {
  const Variable a = g.variable();
  const Variable mask = g.mask(a, a.shape);
  const Variable b = g.partner(a);
  g.define(format("where({}, {}, {})", mask.name(), a.name(), b.name()),
           [=](auto& v) { return where(v[mask], v[a], v[b]); });
}

void join_parts(Generator& g) {
  const Variable a = g.variable();
  const Variable b = g.partner(a);
  g.define(format("make_complex({}, {})", a.name(), b.name()),
           [=](auto& v) { return make_complex(v[a], v[b]); });
}

/// Each element of a column with each of a row.
void outer(Generator& g) {
  const Variable a = g.variable();
  require(a.rank() >= 2, "no columns");
  Integers column = a.shape;
  column.back() = 1;
  const Variable left = g.shaped(a, column);
  const Variable right = g.shaped(a, {a.shape.back()});
  combined(g, closed_operation(g, promote(left.type, right.type)), left, right);
}

/// Combines windows of one array that lie a few elements apart.
/// Its own product is exact, so contracting it changes nothing. One in `c` must stay rounded.
void fast_multiply_add(Generator& g) {
  const Variable a = g.variable();
  const Variable b = g.partner(a);
  require(a.type.kind == eager::Kind::floating && b.type == a.type, "not floats of one type");
  const Variable c = g.chance(50) ? g.partner(a) : combined(g, Binary::multiply, a, 0.1);
  const Binary operation = g.one_of({Binary::add, Binary::subtract});
  const auto on_model = [=](ModelState& v) {
    const Tensor product = apply(Binary::multiply, v[a], v[b]);
    const Tensor factor = broadcast_to(v[b], a.shape);
    for (int64_t index = 0; index < a.size(); ++index) {
      require(std::fma(v[a].at(index).real, factor.at(index).real, -product.at(index).real) == 0,
              "the product rounds");
    }
    return apply(operation, v[c], product);
  };
  const auto on_library = [=](LibraryState& v) {
    const FastMath fast;
    return apply(operation, v[c], v[a] * v[b]);
  };
  const std::string product = spelled(Binary::multiply, a.name(), b.name());
  g.define(format("(FastMath(), {})", spelled(operation, c.name(), product)), on_model, on_library);
}

void stencil(Generator& g) {
  const Variable a = g.variable();
  Integers margins;
  for (const int64_t extent : a.shape)
    margins.push_back(extent > 4 ? g.one_of({0, 1, 2, 2, 4}) : 0);
  const auto window = [&] {
    std::vector<Range> ranges;
    for (int axis = 0; axis < a.rank(); ++axis) {
      ranges.push_back({g.between(0, margins[axis]), a.shape[axis] - margins[axis]});
    }
    return slice_of(g, a, ranges);
  };
  Variable total = window();
  for (int64_t left = g.between(1, 4); left > 0; --left) {
    const Variable next = window();
    total = combined(g, g.one_of({Binary::add, Binary::subtract}), total, next);
  }
}

// ---- Reductions

/// One reduction, or two of the same axes.
void reduce_axes(Generator& g) {
  const Variable a = g.variable();
  const Integers axes = some_axes(g, a);
  const bool keepdims = g.chance(50);
  const Variable first = reduced(g, reduction_over(g, a, axes), a, axes, keepdims);
  if (g.chance(75)) return;
  combined(g, Binary::add, first, reduced(g, reduction_over(g, a, axes), a, axes, keepdims));
}

/// Rounds of a reduction that feeds its own rows, as in softmax and layer normalisation.
void normalize(Generator& g) {
  Variable a = g.variable();
  Integers axes = some_axes(g, a);
  for (int64_t left = g.one_of({1, 1, 2, 2, 3}); left > 0; --left) {
    Variable summary = reduced(g, reduction_over(g, a, axes), a, axes, true);
    if (summary.type != a.type && g.chance(60)) summary = converted(g, summary, a.type);
    a = combined(g, a.type == eager::boolean ? Binary::bit_xor : Binary::subtract, a, summary);
    if (g.chance(25)) axes = some_axes(g, a);
  }
  if (g.chance(35)) reduced(g, reduction_over(g, a, axes), a, axes, g.chance(50));
}

/// A short reduction inside another, as in finding each point's nearest centre.
void reduce_nested(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  require(a.shape[axis] <= 32, "not short");
  const Variable b = g.partner(a);
  const Variable terms = combined(g, closed_operation(g, promote(a.type, b.type)), a, b);
  const Variable inner = reduced(g, reduction_over(g, terms, {axis}), terms, {axis}, false);
  const Integers axes = some_axes(g, inner);
  reduced(g, reduction_over(g, inner, axes), inner, axes, g.chance(50));
}

void user_reduction(Generator& g) {
  const Variable a = g.variable();
  require(a.type.is_integer() && a.type.bytes < 8, "the width might overflow");
  const Integers axes = some_axes(g, a);
  const ReductionText text{"T low, high;", "{highest<T>(), lowest<T>()}", "{x, x}",
                           "{min(a.low, b.low), max(a.high, b.high)}", "a.high - a.low"};
  const auto on_model = [=](ModelState& v) {
    const Tensor wide = astype(v[a], eager::i64);
    return apply(Binary::subtract, reduce(Reduction::max, wide, axes, false),
                 reduce(Reduction::min, wide, axes, false));
  };
  g.define(
      format(R"(ReductionKernel("width", {{"{}", "{}", "{}", "{}", "{}"}}, {{int64}})({}, {}))",
             text.state, text.identity, text.map, text.merge, text.finish, a.name(), braced(axes)),
      on_model,
      [=](LibraryState& v) { return ReductionKernel("width", text, {int64})(v[a], axes); });
}

void scan(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const bool multiplies = a.type.is_integer() && g.chance(40);
  g.define(format("{}({}, {})", multiplies ? "cumprod" : "cumsum", a.name(), axis),
           [=](auto& v) { return multiplies ? cumprod(v[a], axis) : cumsum(v[a], axis); });
}

}  // namespace

std::vector<Move> elementwise_moves() {
  return {{3, stored_source}, {4, counted_source},   {3, filled_source}, {7, unary},
          {28, binary},       {10, with_number},     {8, cast},          {4, choose},
          {3, join_parts},    {2, unfilled_source},  {3, outer},         {11, stencil},
          {3, drawn_source},  {8, fast_multiply_add}};
}

std::vector<Move> reduction_moves() {
  return {{14, reduce_axes}, {12, normalize}, {6, reduce_nested}, {5, scan}, {2, user_reduction}};
}

Integers some_axes(Generator& g, const Variable& a) {
  if (g.chance(30) && a.rank() > 0) return {a.rank() - 1};
  Integers axes = g.permutation(a.rank());
  axes.resize(g.chance(55) ? 1 : g.between(1, a.rank()));
  require(a.rank() > 0, "no axes");
  std::sort(axes.begin(), axes.end());
  return axes;
}

/// A draw must give the bits that it gives when stored at once, so here the model asks the library.
Variable drawn_like(Generator& g, const Variable& like) {
  require(like.type.kind != eager::Kind::complex, "not real");
  const int64_t seed = g.between(0, 99);
  const bool is_normal = g.chance(40);
  const int high = like.type == eager::boolean ? 2 : 100;
  // One chain of draws reaches every sampler.
  const bool is_sampled = seed % 8 == 0;
  const auto draw = [=](auto&) {
    random::Generator source(seed);
    const Dtype dtype = dtype_for(like.type);
    if (is_sampled) {
      const Array trials =
          random::Generator(seed, 2).poisson(source.gamma(2, 20, like.shape), like.shape);
      return random::Generator(seed, 1).binomial(trials, 0.4, like.shape).astype(dtype);
    }
    if (!like.type.is_inexact()) return source.integers(0, high, like.shape, dtype);
    return is_normal ? source.normal(like.shape, dtype) : source.uniform(like.shape, dtype);
  };
  const auto stored = [=](ModelState& v) {
    const Uncounted for_the_model;
    return eager::make_tensor(like.shape, like.type, numbers_of(draw(v)));
  };
  if (is_sampled) {
    return g.define(format("random::Generator({0}, 1).binomial(random::Generator({0}, 2).poisson("
                           "random::Generator({0}).gamma(2, 20, {1}), {1}), 0.4, {1}).astype({2})",
                           seed, braced(like.shape), like.type.name),
                    stored, draw);
  }
  const std::string call = !like.type.is_inexact() ? format("integers(0, {}, ", high)
                           : is_normal             ? "normal("
                                                   : "uniform(";
  return g.define(
      format("random::Generator({}).{}{}, {})", seed, call, braced(like.shape), like.type.name),
      stored, draw);
}

Variable reduced(Generator& g, Reduction reduction, const Variable& a, const Integers& axes,
                 bool keepdims) {
  return g.define(format("{}({}, {}{})", spelled(reduction), a.name(),
                         std::ssize(axes) == a.rank() ? "_" : braced(axes),
                         keepdims ? ", {.keepdims = true}" : ""),
                  [=](auto& v) { return reduce(reduction, v[a], axes, keepdims); });
}

Variable applied(Generator& g, Unary operation, const Variable& a) {
  return g.define(spelled(operation, a.name()), [=](auto& v) { return apply(operation, v[a]); });
}

Variable converted(Generator& g, const Variable& a, Type type) {
  type = g.allowed(type);
  return g.define(format("{}.astype({})", a.name(), type.name),
                  [=](auto& v) { return astype(v[a], type); });
}

Variable combined(Generator& g, Binary operation, const Variable& a, const Variable& b) {
  return g.define(spelled(operation, a.name(), b.name()),
                  [=](auto& v) { return apply(operation, v[a], v[b]); });
}

Variable combined(Generator& g, Binary operation, const Variable& a, double value) {
  return g.define(spelled(operation, a.name(), spelled(value, a.type)),
                  [=](auto& v) { return apply(operation, v[a], number(value, v[a])); });
}

Binary closed_operation(Generator& g, Type type) {
  using enum Binary;
  if (type == eager::boolean) return g.one_of({bit_xor, bit_xor, bit_or, bit_and, add});
  // These keep all that their operands say, so a wrong element reaches the result.
  if (type.kind == eager::Kind::complex || g.chance(60)) return g.one_of({add, subtract});
  if (type.is_inexact()) return g.one_of({multiply, multiply, divide, maximum, minimum});
  return g.one_of({multiply, multiply, floor_divide, remainder, maximum, minimum, bit_and, bit_or,
                   bit_xor, bit_xor, shift_left, shift_right});
}

Binary comparison(Generator& g) {
  using enum Binary;
  return g.one_of({less, less_equal, greater, greater_equal, equal, not_equal});
}

}  // namespace ingot::random_programs
