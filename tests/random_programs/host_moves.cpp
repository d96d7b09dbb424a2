// Moves on the host: evaluating, reading, and writing single elements.
#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using fmt::format;

Integers coordinates_in(Generator& g, const Variable& a) {
  Integers coordinates;
  for (const int64_t extent : a.shape) {
    coordinates.push_back(
        g.between(0, g.chance(50) ? std::min<int64_t>(extent - 1, 1) : extent - 1));
  }
  return coordinates;
}

void evaluate_some(Generator& g) {
  std::vector<Variable> variables{g.any_variable()};
  while (g.chance(35)) variables.push_back(g.any_variable());
  evaluate_together(g, variables);
}

void read_whole(Generator& g) { read_all(g, g.variable()); }

void read_element(Generator& g) {
  const Variable a = g.any_variable();
  const Integers at = coordinates_in(g, a);
  g.perform(format("{}({}).item<double>();", a.name(), listed(at)),
            [=](auto& v) { v.seen.push_back(item_of(element(v[a], at))); });
}

void write_element(Generator& g) {
  const Variable a = g.writable();
  const Integers at = coordinates_in(g, a);
  const double value = g.number_for(a.type);
  g.perform(format("{}({}) = {};", a.name(), listed(at), spelled(value, a.type)),
            [=](auto& v) { element(v[a], at).assign(number(value, v[a])); });
  g.mark_written(a);
}

}  // namespace

std::vector<Move> host_moves() {
  return {{16, evaluate_some}, {3, read_whole}, {7, read_element}, {12, write_element}};
}

void evaluate_together(Generator& g, const std::vector<Variable>& variables) {
  std::string names;
  for (const Variable& variable : variables) names += (names.empty() ? "" : ", ") + variable.name();
  g.perform(format("eval({});", names), [=]<class A>(State<A>& v) {
    std::vector<A> arrays;
    for (const Variable& variable : variables) arrays.push_back(v[variable]);
    if constexpr (std::same_as<A, Array>) eval(arrays);
  });
}

void read_all(Generator& g, const Variable& a) {
  const auto on_library = [=](LibraryState& v) {
    if (v[a].shape() != Shape(a.shape) || v[a].dtype() != dtype_for(a.type)) {
      throw std::logic_error(
          format("it is {} {}", to_string(v[a].dtype()), to_string(v[a].shape())));
    }
    v.seen = numbers_of(v[a]);
  };
  g.add({a.name() + ".to_vector<double>();", [=](ModelState& v) { v.seen = v[a].numbers(); },
         on_library});
}

}  // namespace ingot::random_programs
