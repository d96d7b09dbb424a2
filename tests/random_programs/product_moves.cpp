// Moves that add up products. The model spells each contraction as an einsum.
#include <limits>

#include "random_programs/eager/functions.hpp"
#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using eager::require;
using fmt::format;

/// The first `count` letters from `first` on.
std::string letters_from(char first, int count) {
  std::string letters;
  while (std::ssize(letters) < count) letters += first++;
  return letters;
}

int64_t free_extent(Generator& g) { return g.one_of({1, 2, 3, 3, 8, 17, 32, 40, 64}); }

/// `function(a, b)`, which the model knows as `left,right->output`.
Variable product_of(Generator& g, const std::string& code, const Variable& a, const Variable& b,
                    const std::array<std::string, 3>& letters,
                    const std::function<Array(const Array&, const Array&)>& function) {
  const auto on_model = [=](ModelState& v) {
    return eager::contracted({letters[0], letters[1]}, letters[2], {v[a], v[b]}, true);
  };
  return g.define(code + " + 0", on_model,
                  [=](LibraryState& v) { return with_positive_zeros(function(v[a], v[b])); });
}

/// Of a matrix, a batch or a vector, by a matrix, a batch or a vector.
void multiply_matrices(Generator& g) {
  const Variable a = g.variable();
  require(a.rank() > 0, "no axes");
  const std::string rows = letters_from('a', a.rank() - 1);
  const int batch_axes = a.rank() > 2 && g.chance(60) ? a.rank() - 2 : 0;
  const std::string columns = batch_axes > 0 || g.chance(85) ? "z" : "";
  Integers shape(a.shape.begin(), a.shape.begin() + batch_axes);
  for (int64_t& extent : shape) extent = g.chance(20) ? 1 : extent;
  shape.push_back(a.shape.back());
  if (!columns.empty()) shape.push_back(free_extent(g));
  const Variable b = g.shaped(a, shape);
  product_of(g, format("matmul({}, {})", a.name(), b.name()), a, b,
             {rows + 'k', rows.substr(0, batch_axes) + 'k' + columns, rows + columns},
             [](const Array& left, const Array& right) { return matmul(left, right); });
}

void multiply_tensors(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const int place = g.one_of({0, 1});
  Integers shape{free_extent(g)};
  shape.insert(shape.begin() + place, a.shape[axis]);
  const Variable b = g.shaped(a, shape);
  const std::string left = letters_from('a', a.rank());
  product_of(
      g, format("tensordot({}, {}, {}, {})", a.name(), b.name(), axis, place), a, b,
      {left, std::string("z").insert(place, 1, left[axis]), std::string(left).erase(axis, 1) + 'z'},
      [=](const Array& x, const Array& y) { return tensordot(x, y, axis, place); });
}

/// Writes over an array that may share memory with an operand.
void multiply_into(Generator& g) {
  const Variable c = g.writable();
  require(c.rank() == 2 && c.type != eager::boolean, "not a matrix of numbers");
  const int64_t inner = g.one_of({c.shape[0], c.shape[1], free_extent(g)});
  const Variable a = g.shaped(c, {c.shape[0], inner});
  const Variable b = g.shaped(c, {inner, c.shape[1]});
  require(a.type == c.type && b.type == c.type, "the types differ");
  const int alpha = g.one_of({1, 2});
  const int beta = g.one_of({0, 1, 2});
  const auto on_model = [=](ModelState& v) {
    const auto times = [&](int factor) { return eager::weak_number(factor, c.type); };
    Tensor result = eager::contracted({"ik", "kj", ""}, "ij", {v[a], v[b], times(alpha)}, false);
    if (beta != 0) {
      const Tensor kept = eager::contracted({"ij", ""}, "ij", {v[c], times(beta)}, false);
      result = apply(Binary::add, result, kept);
    }
    v[c].assign(result);
  };
  const auto on_library = [=](LibraryState& v) {
    gemm(v[a], v[b], v[c], alpha, beta);
    v[c].assign(with_positive_zeros(v[c]));
  };
  g.add({format("gemm({0}, {1}, {2}, {3}, {4}); {2}.assign({2} + 0);", a.name(), b.name(), c.name(),
                alpha, beta),
         on_model, on_library});
  g.mark_written(c);
}

/// One to three operands whose letters may repeat, and may be kept or summed.
void sum_by_letters(Generator& g) {
  std::vector<Variable> operands{g.variable()};
  require(operands.front().rank() > 0, "no axes");
  Integers extents = operands.front().shape;
  std::vector<std::string> inputs{letters_from('a', operands.front().rank())};
  for (int64_t left = g.one_of({0, 1, 1, 1, 2}); left > 0; --left) {
    if (g.chance(60)) extents.push_back(g.one_of({2, 3, 8, 17}));
    Integers shape;
    inputs.emplace_back();
    for (int64_t axes = g.between(1, 3); axes > 0; --axes) {
      const int64_t letter = g.between(0, std::ssize(extents) - 1);
      inputs.back() += static_cast<char>('a' + letter);
      shape.push_back(extents[letter]);
    }
    require(eager::product(shape) <= eager::most_elements, "too large");
    operands.push_back(g.shaped(operands.front(), shape));
  }
  std::string subscripts;
  std::string names;
  for (size_t number = 0; number < operands.size(); ++number) {
    subscripts += (number == 0 ? "" : ",") + inputs[number];
    names += (number == 0 ? "" : ", ") + operands[number].name();
  }
  std::string output;
  for (const int64_t number : g.permutation(static_cast<int>(extents.size()))) {
    const auto letter = static_cast<char>('a' + number);
    const bool may_stay = subscripts.find(letter) != std::string::npos && output.size() < 4;
    if (may_stay && g.chance(55)) output += letter;
  }
  subscripts += "->" + output;
  g.define(
      format("einsum(\"{}\", {{{}}}) + 0", subscripts, names),
      [=](ModelState& v) { return contracted(inputs, output, v[operands], false); },
      [=](LibraryState& v) { return with_positive_zeros(einsum(subscripts, v[operands])); });
}

void cross_vectors(Generator& g) {
  const Variable whole = g.variable();
  const int axis = g.axis_of(whole);
  require(whole.shape[axis] >= 3, "too short");
  std::vector<Range> ranges;
  for (const int64_t extent : whole.shape) ranges.push_back({0, extent});
  ranges[axis] = g.range_of(3, whole.shape[axis]);
  const Variable a = slice_of(g, whole, ranges);
  const Variable b = g.shaped(a, a.shape);
  g.define(format("cross({}, {}, {})", a.name(), b.name(), axis),
           [=](auto& v) { return cross(v[a], v[b], axis); });
}

void norm_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const double order = g.one_of({1.0, 2.0, std::numeric_limits<double>::infinity()});
  g.define(format("norm({}, {}, {})", a.name(), order > 2 ? "INFINITY" : format("{}", order), axis),
           [=](auto& v) { return norm(v[a], order, axis); });
}

void average_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const Variable weights = g.shaped(a, a.shape);
  g.define(format("average({}, {}, {})", a.name(), axis, weights.name()),
           [=](auto& v) { return average(v[a], axis, v[weights]); });
}

}  // namespace

std::vector<Move> product_moves() {
  return {{10, multiply_matrices}, {3, multiply_tensors}, {6, multiply_into}, {8, sum_by_letters},
          {2, cross_vectors},      {2, norm_axis},        {2, average_axis}};
}

}  // namespace ingot::random_programs
