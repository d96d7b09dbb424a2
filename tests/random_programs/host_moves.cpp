// Moves on the host: evaluating, reading, writing single elements, loops, and sharing memory.
#include <algorithm>

#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using fmt::format;

struct MemoryLimit {
  explicit MemoryLimit(int64_t room) { set_memory_limit(stats().bytes_in_use + room); }
  MemoryLimit(MemoryLimit&&) = delete;
  ~MemoryLimit() { set_memory_limit(INT64_MAX); }
};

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

/// More than the library records one by one.
void write_elements(Generator& g) {
  const Variable a = g.writable();
  std::vector<Integers> places(g.between(5, 9));
  std::string code;
  for (size_t index = 0; index < places.size(); ++index) {
    places[index] = coordinates_in(g, a);
    code += format("{}({}) = {}; ", a.name(), listed(places[index]), index);
  }
  eager::require(a.type != eager::boolean, "too few values");
  g.perform(code, [=](auto& v) {
    double value = 0;
    for (const Integers& at : places) element(v[a], at).assign(number(value++, v[a]));
  });
  g.mark_written(a);
}

void name_element(Generator& g) {
  const Variable a = g.variable();
  const Integers at = coordinates_in(g, a);
  g.define(format("{}({})", a.name(), listed(at)),
           [=](auto& v) { return named_element(v[a], at); });
}

/// An element that has a name, and so keeps its value through a write to its place.
void name_element_then_write(Generator& g) {
  const Variable a = g.writable();
  const Integers at = coordinates_in(g, a);
  const Integers other = coordinates_in(g, a);
  const int64_t way = g.between(0, 3);
  const char* const forms[] = {"{0}({1}) = 1", "{0}({1}) = {0}({2})", "{0}({1}) += {0}({2})",
                               "{0} += 1"};
  const auto both = [=]<class A>(State<A>& v) {
    A before = named_element(v[a], at);
    if (way == 0) element(v[a], at).assign(number(1, v[a]));
    if (way == 1) element(v[a], at).assign(element(v[a], other));
    if (way == 2) update(Binary::add, element(v[a], at), element(v[a], other));
    if (way == 3) update(Binary::add, A(v[a]), number(1, v[a]));
    return before;
  };
  g.define(format("[&] {{ Array before = {}({}); {}; return before; }}()", a.name(), listed(at),
                  format(fmt::runtime(forms[way]), a.name(), listed(at), listed(other))),
           both);
  g.mark_written(a);
}

/// What a loop's callback does to some array on one of its visits.
struct Interference {
  enum class Kind { nothing, reads_element, writes_element, keeps_element, adds_one, reverses };

  static Interference random(Generator& g, const Variable& visited) {
    const Variable target = g.chance(50) ? visited : g.any_variable();
    const int64_t visit = g.one_of({int64_t{0}, int64_t{20}, g.between(0, visited.size())});
    return {static_cast<Kind>(g.between(0, target.rank() > 0 ? 5 : 4)), target, visit,
            coordinates_in(g, target)};
  }

  std::string code() const {
    const char* const forms[] = {"",
                                 "{0}({1}).item<double>()",
                                 "{0}({1}) = 1",
                                 "{{ Array old = {0}({1}); {0}({1}) = 1; old.item<double>(); }}",
                                 "{0} += 1",
                                 "{0}.assign(flip({0}, 0))"};
    return format("if (visit++ == {}) {};", visit,
                  format(fmt::runtime(forms[static_cast<int>(kind)]), target.name(), listed(at)));
  }

  template <class A>
  void operator()(State<A>& v) const {
    if (kind == Kind::reads_element) v.seen.push_back(item_of(element(v[target], at)));
    if (kind == Kind::writes_element) element(v[target], at).assign(number(1, v[target]));
    if (kind == Kind::keeps_element) {
      const A old = named_element(v[target], at);
      element(v[target], at).assign(number(1, v[target]));
      v.seen.push_back(item_of(old));
    }
    if (kind == Kind::adds_one) update(Binary::add, A(v[target]), number(1, v[target]));
    if (kind == Kind::reverses) v[target].assign(flip(v[target], 0));
  }

  Kind kind;
  Variable target;
  int64_t visit;
  Integers at;
};

void loop(Generator& g) {
  const Variable a = g.any_variable();
  const Interference interference = Interference::random(g, a);
  const bool stores = g.chance(60);
  const auto run = [=](auto& v) {
    int64_t visits = 0;
    const auto callback = [&](double x) {
      v.seen.push_back({x});
      if (visits++ == interference.visit) interference(v);
      return x + 1;
    };
    stores ? replace(v[a], callback) : visit(v[a], callback);
  };
  const auto all_or_nothing = [=](ModelState& v) {
    eager::Memory& visited = *v[a].memory;
    eager::Memory& target = *v[interference.target].memory;
    const std::pair before(visited, target);
    try {
      run(v);
    } catch (const eager::Refused&) {
      std::tie(visited, target) = before;
      throw;
    }
  };
  g.add({format("{}<double>({}, [&, visit = 0](double x) mutable {{ {} return x + 1; }});",
                stores ? "map_inplace" : "for_each", a.name(), interference.code()),
         all_or_nothing, run});
  g.mark_written(interference.target);
  if (stores) g.mark_written(a);
}

/// A host loop over shared memory is slow, so there is not much of it.
Variable shareable(Generator& g) {
  Variable a = g.writable();
  const Tensor& tensor = g.model()[a];
  eager::require(!tensor.is_selection && a.size() > 0, "no address");
  eager::require(tensor.memory->own_bytes / a.type.bytes <= 8192, "too large");
  return a;
}

/// From here on each write happens at once and in place, though results may be pending.
void share_memory(Generator& g) {
  const Variable a = shareable(g);
  g.add({a.name() + ".data<void>();", [=](ModelState& v) { v[a]; },
         [=](LibraryState& v) { v[a].data<void>(); }});
  write_all_of(g, a);
}

/// An alias that the library can tell only by its addresses.
void wrap_memory(Generator& g) {
  const Variable a = shareable(g);
  eager::require(a.type != eager::boolean, "its bytes may be neither 0 nor 1");
  const eager::Element lowest =
      std::ranges::min(g.model()[a].elements, {}, &eager::Element::address);
  eager::require(lowest.address % 16 == 0, "a later bitcast would count from another start");
  const auto on_library = [=](LibraryState& v) {
    const Array& lender = v[a];
    return wrap(lender.data<void>(), lender.shape(), lender.strides(), lender.dtype(),
                lender.device(), [lender] {});
  };
  const Variable alias = g.define(
      format("wrap({0}.data<void>(), {0}.shape(), {0}.strides(), {0}.dtype(), {0}.device(), "
             "[{0}] {{}})",
             a.name()),
      [=](ModelState& v) { return v[a]; }, on_library);
  if (g.chance(60)) write_all_of(g, g.chance(50) ? a : alias);
}

}  // namespace

std::vector<Move> host_moves() {
  return {{16, evaluate_some}, {3, read_whole},
          {7, read_element},   {10, write_element},
          {4, write_elements}, {10, loop},
          {8, share_memory},   {8, wrap_memory},
          {10, name_element},  {12, name_element_then_write}};
}

void evaluate_together(Generator& g, const std::vector<Variable>& variables) {
  std::string names;
  int64_t bytes = 0;
  for (const Variable& variable : variables) {
    names += (names.empty() ? "" : ", ") + variable.name();
    bytes += variable.size() * variable.type.bytes;
  }
  const std::string call = format("eval({});", names);
  const auto evaluate = [=]<class A>(State<A>& v) {
    const std::vector<A> arrays = v[variables];
    if constexpr (std::same_as<A, Array>) eval(arrays);
  };
  if (g.chance(75)) return g.perform(call, evaluate);

  // An evaluation that runs out of memory midway must leave every value intact.
  const int64_t room = g.between(0, bytes);
  const auto starved = [=](LibraryState& v) {
    const MemoryLimit limit(room);
    try {
      evaluate(v);
    } catch (const OutOfMemory&) {
      return;
    }
  };
  g.add({format("set_memory_limit(stats().bytes_in_use + {});\n"
                "try {{ {} }} catch (const OutOfMemory&) {{}}\n"
                "set_memory_limit(INT64_MAX);",
                room, call),
         evaluate, starved});
}

void read_all(Generator& g, const Variable& a) {
  const auto on_library = [=](LibraryState& v) {
    // A probe moves the inputs, which may change a count.
    const bool has_shape = v[a].shape() == Shape(a.shape) || v.probe != nullptr;
    if (!has_shape || v[a].dtype() != dtype_for(a.type)) {
      throw std::logic_error(
          format("it is {} {}", to_string(v[a].dtype()), to_string(v[a].shape())));
    }
    v.seen = numbers_of(v[a]);
  };
  g.add({a.name() + ".to_vector<double>();", [=](ModelState& v) { v.seen = v[a].numbers(); },
         on_library});
}

}  // namespace ingot::random_programs
