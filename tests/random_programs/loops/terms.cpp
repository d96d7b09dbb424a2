#include "random_programs/loops/terms.hpp"

#include <algorithm>
#include <cmath>

#include "random_programs/eager/functions.hpp"
#include "random_programs/program.hpp"

namespace ingot::random_programs::loops {
namespace {

using eager::require;
using fmt::format;

Term term(const std::string& code, const auto& on_model, const auto& on_library) {
  return {code,
          [=](Frame<Tensor>& f) -> Tensor& { return f.temporaries.emplace_back(on_model(f)); },
          [=](Frame<Array>& f) -> Array& { return f.temporaries.emplace_back(on_library(f)); }};
}

Term term(const std::string& code, const auto& both) { return term(code, both, both); }

std::string entry_code(const Entry& entry) {
  if (entry.index) return entry.index->code;
  if (entry.array) return entry.array->code;
  if (!entry.start && !entry.stop && entry.step == 1) return "_";
  return format("slice({}, {}{})", entry.start ? entry.start->code : "_",
                entry.stop ? entry.stop->code : "_",
                entry.step == 1 ? "" : format(", {}", entry.step));
}

/// Python's rules, for a positive step.
Range range_for(const Entry& entry, int64_t extent, const Counters& counters) {
  const auto bound = [&](const std::optional<Count>& count, int64_t otherwise) {
    const int64_t at = count ? count->value(counters) : otherwise;
    return std::clamp<int64_t>(at < 0 ? at + extent : at, 0, extent);
  };
  const int64_t first = bound(entry.start, 0);
  const int64_t length = std::max<int64_t>(bound(entry.stop, extent) - first, 0);
  return {first, (length + entry.step - 1) / entry.step, entry.step};
}

Tensor subscript_in_model(const Tensor& a, std::vector<Entry> entries, Frame<Tensor>& f) {
  require(std::ssize(entries) <= a.rank(), "too many indices");
  if (entries.back().array) {
    eager::Subscript advanced;
    for (size_t axis = 0; axis + 1 < entries.size(); ++axis) {
      advanced.emplace_back(range_for(entries[axis], a.shape[axis], f.counters));
    }
    advanced.emplace_back(entries.back().array->in(f));
    return subscripted(a, advanced);
  }
  entries.resize(a.rank());
  std::vector<Range> ranges;
  Integers shape;
  for (int axis = 0; axis < a.rank(); ++axis) {
    const int64_t extent = a.shape[axis];
    if (entries[axis].index) {
      const int64_t at = entries[axis].index->value(f.counters);
      require(-extent <= at && at < extent, "an index is out of range");
      ranges.push_back({at < 0 ? at + extent : at, 1});
    } else {
      ranges.push_back(range_for(entries[axis], extent, f.counters));
      shape.push_back(ranges.back().count);
    }
  }
  Tensor result = sliced(a, ranges);
  result.shape = shape;
  return result;
}

/// Calls operator() with the entries that follow those already `unpacked`.
Array subscript_in_library(const Array& a, const std::vector<Entry>& entries, Frame<Array>& f,
                           const auto&... unpacked) {
  constexpr size_t done = sizeof...(unpacked);
  if constexpr (done < 3) {
    if (done < entries.size()) {
      const Entry& entry = entries[done];
      if (entry.array) return a(unpacked..., entry.array->in(f));
      if (entry.index) {
        return subscript_in_library(a, entries, f, unpacked..., entry.index->value(f.counters));
      }
      const auto bound = [&](const std::optional<Count>& count) {
        return count ? Bound(count->value(f.counters)) : Bound(_);
      };
      return subscript_in_library(a, entries, f, unpacked...,
                                  slice(bound(entry.start), bound(entry.stop), entry.step));
    }
  }
  return a(unpacked...);
}

template <class A>
std::vector<A> values_of(const std::vector<Term>& terms, Frame<A>& f) {
  std::vector<A> values;
  for (const Term& each : terms) values.push_back(each.in(f));
  return values;
}

std::string join_code(const char* function, const std::vector<Term>& parts, int axis) {
  std::string list;
  for (const Term& each : parts) list += (list.empty() ? "" : ", ") + each.code;
  return format("{}({{{}}}, {})", function, list, axis);
}

Tensor zeros_in_model(const Integers& shape, Type type) {
  return make_tensor(shape, type, Numbers(eager::product(shape)));
}

Type type_of_reduction(Reduction reduction, Type type) {
  return reduce(reduction, zeros_in_model({1}, type), {0}, false).type;
}

Integers axes_for(int rank, std::optional<int> axis) {
  require(axis.value_or(-1) < rank, "no such axis");
  if (axis) return {*axis};
  Integers axes;
  while (std::ssize(axes) < rank) axes.push_back(std::ssize(axes));
  return axes;
}

}  // namespace

Entry part(const std::optional<Count>& start, const std::optional<Count>& stop, int64_t step) {
  Entry entry;
  entry.start = start;
  entry.stop = stop;
  entry.step = step;
  return entry;
}

Term subscript(const Term& a, const std::vector<Entry>& entries) {
  if (entries.empty()) return a;
  require(entries.size() <= 3, "too many indices");
  std::string list;
  for (const Entry& entry : entries) list += (list.empty() ? "" : ", ") + entry_code(entry);
  return term(
      format("{}({})", enclosed(a.code), list),
      [=](auto& f) { return subscript_in_model(a.in(f), entries, f); },
      [=](auto& f) { return subscript_in_library(a.in(f), entries, f); });
}

Term along(const Term& a, int axis, const Entry& entry) {
  std::vector<Entry> entries(axis);
  entries.push_back(entry);
  return subscript(a, entries);
}

Term named(const std::string& name) {
  const auto find = [=]<class A>(Frame<A>& f) -> A& {
    require(f.arrays.contains(name), "no such variable");
    A& found = f.arrays.at(name);
    if constexpr (std::same_as<A, Tensor>) f.has_met_error |= f.spoilt.contains(found.memory);
    return found;
  };
  return {name, find, find, true};
}

Term noise_of(const Integers& shape, Type type, int seed, int64_t low, int64_t count) {
  const Step step = input({seed, type, shape}, low, count);
  const auto result_of = [=]<class A>(const std::function<void(State<A>&)>& define, Frame<A>& f) {
    State<A> state;
    state.probe = f.probe;
    define(state);
    return state.arrays.at(seed);
  };
  return term(
      format("noise({}, {}, {}, {}, {})", braced(shape), type.name, seed, low, count),
      [=](auto& f) { return result_of(step.on_model, f); },
      [=](auto& f) { return result_of(step.on_library, f); });
}

Term empty_array() {
  return term(
      "Array()", [](auto&) { return zeros_in_model({0}, type_for(Array().dtype())); },
      [](auto&) { return Array(); });
}

// ---- Elementwise

Term binary(Binary operation, const Term& a, const Term& b) {
  return term(spelled(operation, enclosed(a.code), enclosed(b.code)), [=]<class A>(Frame<A>& f) {
    const A& left = a.in(f);
    const A& right = b.in(f);
    if constexpr (std::same_as<A, Tensor>) {
      const Integers shape = eager::broadcast_shapes(left.shape, right.shape);
      if (!eager::broadcasts_to(left.shape, shape) || !eager::broadcasts_to(right.shape, shape)) {
        throw ShapeError("the shapes do not broadcast");
      }
    }
    return apply(operation, left, right);
  });
}

Term binary(Binary operation, const Term& a, double b) {
  return term(spelled(operation, enclosed(a.code), format("{}", b)), [=](auto& f) {
    const auto& left = a.in(f);
    return apply(operation, left, number(b, left));
  });
}

Term binary(Binary operation, const Term& a, const Count& b) {
  return term(spelled(operation, enclosed(a.code), enclosed(b.code)), [=](auto& f) {
    const auto& left = a.in(f);
    return apply(operation, left, number(static_cast<double>(b.value(f.counters)), left));
  });
}

Term operator%(const Term& a, double divisor) {
  Term result = binary(Binary::remainder, a, divisor);
  result.on_model = [=](Frame<Tensor>& f) -> Tensor& {
    const Tensor& x = a.in(f);
    if (x.type.is_integer()) {
      return f.temporaries.emplace_back(apply(Binary::remainder, x, number(divisor, x)));
    }
    Numbers numbers = x.numbers();
    for (eager::Number& each : numbers) {
      const long double rest = std::fmod(each.real, divisor);
      each = apply(Binary::add, x.type, {rest}, {rest < 0 ? divisor : 0});
    }
    return f.temporaries.emplace_back(make_tensor(x.shape, x.type, numbers));
  };
  return result;
}

Term unary(Unary operation, const Term& a) {
  return term(spelled(operation, a.code), [=](auto& f) { return apply(operation, a.in(f)); });
}

Term chosen(const Term& condition, const Term& a, const Term& b) {
  return term(format("where({}, {}, {})", condition.code, a.code, b.code),
              [=](auto& f) { return where(condition.in(f), a.in(f), b.in(f)); });
}

Term cast(const Term& a, Type type) {
  return term(format("{}.astype({})", enclosed(a.code), type.name),
              [=](auto& f) { return astype(a.in(f), type); });
}

// ---- Views and copies

Term copied(const Term& a) {
  return term(enclosed(a.code) + ".copy()", [=](auto& f) { return a.in(f).copy(); });
}

Term turned(const Term& a) {
  const auto on_model = [=](Frame<Tensor>& f) {
    const Tensor& x = a.in(f);
    const Integers axes = axes_for(x.rank(), {});
    return transpose(x, {axes.rbegin(), axes.rend()});
  };
  return term(enclosed(a.code) + ".T()", on_model, [=](auto& f) { return a.in(f).T(); });
}

Term flipped(const Term& a, int axis) {
  return term(format("flip({}, {})", a.code, axis), [=](auto& f) { return flip(a.in(f), axis); });
}

Term rolled(const Term& a, const Count& shift, int axis) {
  return term(format("roll({}, {}, {})", a.code, shift.code, axis),
              [=](auto& f) { return roll(a.in(f), shift.value(f.counters), axis); });
}

Term concatenated(const std::vector<Term>& parts, int axis) {
  return term(join_code("concatenate", parts, axis),
              [=](auto& f) { return concatenate(values_of(parts, f), axis); });
}

Term stacked(const std::vector<Term>& parts, int axis) {
  const auto on_model = [=](Frame<Tensor>& f) {
    std::vector<Tensor> layers = values_of(parts, f);
    for (Tensor& layer : layers) {
      require(axis <= layer.rank(), "no such axis");
      layer.shape.insert(layer.shape.begin() + axis, 1);
    }
    return concatenate(layers, axis);
  };
  return term(join_code("stack", parts, axis), on_model,
              [=](auto& f) { return stack(values_of(parts, f), axis); });
}

// ---- Reductions and products. The model's own refuse empty arrays.

Term folded(Reduction reduction, const Term& a, std::optional<int> axis) {
  const auto on_model = [=](Frame<Tensor>& f) {
    const Tensor& x = a.in(f);
    const Integers axes = axes_for(x.rank(), axis);
    if (x.size() > 0) return reduce(reduction, x, axes, false);
    if (reduction == Reduction::min || reduction == Reduction::max) {
      require(!axis, "empty");
      throw ValueError("no elements");
    }
    require(reduction == Reduction::sum || reduction == Reduction::any, "empty");
    return zeros_in_model(eager::reduced_shape(x.shape, axes, false),
                          type_of_reduction(reduction, x.type));
  };
  const auto on_library = [=](Frame<Array>& f) {
    const Array& x = a.in(f);
    return reduce(reduction, x, axes_for(x.ndim(), axis), false);
  };
  return term(format("{}({}{})", spelled(reduction), a.code, axis ? format(", {}", *axis) : ""),
              on_model, on_library);
}

Term coarse_mean(const Term& a) {
  const auto on_model = [=](Frame<Tensor>& f) {
    const Tensor& x = a.in(f);
    if (x.size() == 0) return zeros_in_model({}, eager::i32);
    const long double total = reduce(Reduction::sum, x, axes_for(x.rank(), {}), false).at(0).real;
    const long double scaled = total / x.size() * 16 + 0.37L;
    require(std::abs(scaled - std::rint(scaled)) > 1e-6 * std::abs(scaled), "rounding would show");
    return make_tensor({}, eager::i32, {{std::trunc(scaled) + 0.0L}});
  };
  return term(format("(mean({}) * 16 + 0.37).astype(int32)", a.code), on_model,
              [=](auto& f) { return (mean(a.in(f)) * 16 + 0.37).astype(int32); });
}

Term scanned(const Term& a, int axis) {
  const auto on_model = [=](Frame<Tensor>& f) {
    const Tensor& x = a.in(f);
    return x.size() > 0 ? cumsum(x, axis) : astype(x, type_of_reduction(Reduction::sum, x.type));
  };
  return term(format("cumsum({}, {})", a.code, axis), on_model,
              [=](auto& f) { return cumsum(a.in(f), axis); });
}

Term product_of(const Term& a, const Term& b, bool is_dot) {
  const auto on_model = [=](Frame<Tensor>& f) {
    const Tensor& x = a.in(f);
    const Tensor& y = b.in(f);
    require(x.rank() > 0 && y.rank() > 0 && x.shape.back() == y.shape[0], "the shapes differ");
    const std::string rows = x.rank() > 1 ? "i" : "";
    const std::string columns = y.rank() > 1 ? "j" : "";
    if (x.size() > 0 && y.size() > 0) {
      return eager::contracted({rows + 'k', 'k' + columns}, rows + columns, {x, y}, true);
    }
    Integers shape(x.shape.begin(), x.shape.end() - 1);
    shape.insert(shape.end(), y.shape.begin() + 1, y.shape.end());
    return zeros_in_model(shape, promote(x.type, y.type));
  };
  return term(format("{}({}, {})", is_dot ? "dot" : "matmul", a.code, b.code), on_model,
              [=](auto& f) { return is_dot ? dot(a.in(f), b.in(f)) : matmul(a.in(f), b.in(f)); });
}

Term outer_of(const Term& a, const Term& b) {
  const auto on_model = [=](Frame<Tensor>& f) {
    Tensor column = a.in(f);
    column.shape.push_back(1);
    return apply(Binary::multiply, column, b.in(f));
  };
  return term(format("outer({}, {})", a.code, b.code), on_model,
              [=](auto& f) { return outer(a.in(f), b.in(f)); });
}

// ---- Errors in the data. The model's result is never read, so only its shape matters.

Term quotient(const Term& a, const Term& b) {
  Term result = binary(Binary::floor_divide, a, b);
  result.on_model = [=](Frame<Tensor>& f) -> Tensor& {
    const Tensor& divisor = b.in(f);
    const bool has_zero = flatnonzero(divisor).size() < divisor.size();
    f.has_met_error |= has_zero;
    return f.temporaries.emplace_back(
        apply(has_zero ? Binary::add : Binary::floor_divide, a.in(f), divisor));
  };
  return result;
}

Term taken(const Term& a, const Term& indices) {
  const auto on_model = [=](Frame<Tensor>& f) {
    const Tensor& x = a.in(f);
    const Tensor& given = indices.in(f);
    const Tensor valid =
        apply(Binary::remainder, given, number(static_cast<double>(x.shape.at(0)), given));
    f.has_met_error |= !std::ranges::equal(given.numbers(), valid.numbers(), eager::identical);
    return take(x, valid, 0);
  };
  return term(format("take({}, {}, 0)", a.code, indices.code), on_model,
              [=](auto& f) { return take(a.in(f), indices.in(f), 0); });
}

}  // namespace ingot::random_programs::loops
