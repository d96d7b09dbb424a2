// The model's functions that work on one line at a time: editing, bits, order and counting.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "random_programs/eager/functions.hpp"

namespace eager {
namespace {

using Real = long double;

/// Counted from the start. The end itself is a place if `may_be_end`.
Integers checked_places(const Tensor& places, int64_t extent, bool may_be_end) {
  require(places.type.is_integer() && places.rank() == 1, "not places");
  Integers list;
  for (const Number place : places.numbers()) {
    require(-extent <= place.real && place.real < extent + may_be_end, "a place is out of range");
    list.push_back(static_cast<int64_t>(place.real) + (place.real < 0 ? extent : 0));
  }
  return list;
}

Tensor as_tensor(const Integers& integers) {
  Numbers numbers;
  for (const int64_t integer : integers) numbers.push_back({static_cast<Real>(integer)});
  return make_tensor({std::ssize(numbers)}, i64, numbers);
}

bool precedes(Number x, Number y) { return !x.is_nan() && (y.is_nan() || x.real < y.real); }

Numbers in_order(Numbers line) {
  std::stable_sort(line.begin(), line.end(), precedes);
  return line;
}

void require_real(const Tensor& a) { require(a.type.kind != Kind::complex, "not real"); }

/// A statistic of each sorted line that has no NaN, or of its other elements if `skips_nan`.
Tensor statistic(const Tensor& a, int axis, bool skips_nan,
                 const std::function<Number(const Numbers&, Type)>& of_sorted) {
  require_real(a);
  const Type type = a.type.is_inexact() ? a.type : f64;
  const auto of_line = [&](Numbers line) -> Numbers {
    const bool had_nan = std::erase_if(line, std::mem_fn(&Number::is_nan)) > 0;
    if (line.empty() || (had_nan && !skips_nan)) return {{std::nanl("")}};
    return {of_sorted(in_order(line), type)};
  };
  return indexed(map_lines(astype(a, type), axis, 1, type, of_line), axis, 0).copy();
}

Number middle(const Numbers& sorted, Type type) {
  const Number upper = sorted[sorted.size() / 2];
  if (sorted.size() % 2 == 1) return upper;
  const Type wide = promote(type, f32);
  const Number both = apply(Binary::add, wide, sorted[sorted.size() / 2 - 1], upper);
  return convert(apply(Binary::divide, wide, both, {2}), wide, type);
}

}  // namespace

// ---- Editing

Tensor insert(const Tensor& a, const Tensor& places, const Tensor& values, int axis) {
  const int64_t extent = a.shape[axis];
  const Integers list = checked_places(places, extent, /*may_be_end=*/true);
  Integers shape = a.shape;
  shape[axis] = std::ssize(list);
  std::vector<Integers> layers_before(extent + 1);
  for (int64_t layer = 0; layer < shape[axis]; ++layer) layers_before[list[layer]].push_back(layer);
  Integers sources;
  for (int64_t place = 0; place <= extent; ++place) {
    for (const int64_t layer : layers_before[place]) sources.push_back(extent + layer);
    if (place < extent) sources.push_back(place);
  }
  const Tensor both = concatenate({a, broadcast_to(astype(values, a.type), shape)}, axis);
  return take(both, as_tensor(sources), axis);
}

Tensor without(const Tensor& a, const Tensor& places, int axis) {
  Integers sources(a.shape[axis]);
  std::iota(sources.begin(), sources.end(), 0);
  for (const int64_t place : checked_places(places, a.shape[axis], false)) sources[place] = -1;
  std::erase(sources, -1);
  return take(a, as_tensor(sources), axis);
}

void put(const Tensor& target, const Tensor& places, const Tensor& values) {
  require(values.size() > 0, "no values");
  Tensor chosen = target;
  chosen.shape = places.shape;
  chosen.elements.clear();
  Numbers numbers;
  for (const int64_t place : checked_places(places, target.size(), false)) {
    numbers.push_back(values.at(chosen.size() % values.size()));
    chosen.elements.push_back(target.elements[place]);
  }
  chosen.assign(make_tensor(chosen.shape, values.type, numbers));
}

// ---- Lines along an axis

Tensor map_lines(const Tensor& a, int axis, int64_t length, Type type,
                 const std::function<Numbers(Numbers)>& change) {
  require(a.size() > 0, "empty");
  Integers shape = a.shape;
  shape[axis] = length;
  require(product(shape) <= most_elements, "too large");
  const int64_t extent = a.shape[axis];
  const int64_t apart = product({a.shape.begin() + axis + 1, a.shape.end()});
  Numbers results(product(shape));
  for (int64_t number = 0; number < a.size() / extent; ++number) {
    const int64_t outer = number / apart;
    const int64_t inner = number % apart;
    Numbers line;
    for (int64_t at = 0; at < extent; ++at)
      line.push_back(a.at((outer * extent + at) * apart + inner));
    line = change(std::move(line));
    for (int64_t at = 0; at < length; ++at)
      results[(outer * length + at) * apart + inner] = line[at];
  }
  return make_tensor(shape, type, results);
}

Tensor packed(const Tensor& a, int axis, bool is_big_endian) {
  require(!a.type.is_inexact(), "not bits");
  return map_lines(a, axis, (a.shape[axis] + 7) / 8, u8, [=](const Numbers& bits) {
    Numbers bytes((bits.size() + 7) / 8);
    for (size_t at = 0; at < bits.size(); ++at) {
      if (bits[at].is_true()) bytes[at / 8].real += is_big_endian ? 128 >> at % 8 : 1 << at % 8;
    }
    return bytes;
  });
}

Tensor unpacked(const Tensor& a, int axis, bool is_big_endian) {
  require(a.type == u8, "not bytes");
  return map_lines(a, axis, 8 * a.shape[axis], u8, [=](const Numbers& bytes) {
    Numbers bits(8 * bytes.size());
    for (size_t at = 0; at < bits.size(); ++at) {
      bits[at].real =
          static_cast<int>(bytes[at / 8].real) >> (is_big_endian ? 7 - at % 8 : at % 8) & 1;
    }
    return bits;
  });
}

Tensor cumprod(const Tensor& a, int axis) {
  require(!a.type.is_inexact(), "the product might round");
  const Type type = a.type.kind == Kind::unsigned_integer ? u64 : i64;
  return map_lines(a, axis, a.shape[axis], type, [=](Numbers line) {
    for (size_t at = 1; at < line.size(); ++at) {
      line[at] = apply(Binary::multiply, type, line[at - 1], line[at]);
    }
    return line;
  });
}

Tensor sort(const Tensor& a, int axis) {
  require_real(a);
  return map_lines(a, axis, a.shape[axis], a.type, in_order);
}

Tensor argsort(const Tensor& a, int axis) {
  require_real(a);
  return map_lines(a, axis, a.shape[axis], i64, [](const Numbers& line) {
    Integers order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t i, int64_t j) { return precedes(line[i], line[j]); });
    return as_tensor(order).numbers();
  });
}

Tensor median(const Tensor& a, int axis) { return statistic(a, axis, false, middle); }
Tensor nanmedian(const Tensor& a, int axis) { return statistic(a, axis, true, middle); }

Tensor quantile(const Tensor& a, double q, int axis) {
  require(a.type != boolean, "not numbers");
  return statistic(a, axis, false, [=](const Numbers& sorted, Type type) {
    const Real place = q * static_cast<Real>(sorted.size() - 1);
    const auto below = static_cast<size_t>(place);
    const Real lower = sorted[below].real;
    const Real upper = sorted[std::min(below + 1, sorted.size() - 1)].real;
    for (const Real end : {lower, upper}) {
      require(end == std::rint(end) && std::abs(end) <= std::ldexp(1.0L, type.digits - 3),
              "the interpolation might round");
    }
    return Number{lower + (upper - lower) * (place - below)};
  });
}

// ---- Searching and counting

Tensor unique(const Tensor& a) {
  require_real(a);
  Numbers numbers = in_order(a.numbers());
  const auto are_alike = [](Number x, Number y) { return !precedes(x, y); };
  numbers.erase(std::unique(numbers.begin(), numbers.end(), are_alike), numbers.end());
  return make_tensor({std::ssize(numbers)}, a.type, numbers);
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values) {
  require_real(sorted);
  const Numbers marks = sorted.numbers();
  require(sorted.rank() == 1 && sorted.type == values.type, "not a vector of that type");
  require(std::is_sorted(marks.begin(), marks.end(), precedes), "not sorted");
  Numbers found = values.numbers();
  for (Number& value : found) {
    value.real = std::lower_bound(marks.begin(), marks.end(), value, precedes) - marks.begin();
  }
  return make_tensor(values.shape, i64, found);
}

Tensor interp(const Tensor& x, const Tensor& points, const Tensor& values) {
  const auto as_doubles = [](const Tensor& a) {
    std::vector<double> doubles;
    visit(a, [&](double value) { doubles.push_back(value); });
    require(std::ranges::all_of(doubles, [](double each) { return std::abs(each) < 1e30; }),
            "huge");
    return doubles;
  };
  const std::vector<double> at = as_doubles(points);
  const std::vector<double> height = as_doubles(values);
  require(!at.empty() && std::ranges::is_sorted(at), "not sorted");
  Numbers results;
  for (const double value : as_doubles(x)) {
    const size_t next = std::ranges::upper_bound(at, value) - at.begin();
    double result = height[std::max<size_t>(next, 1) - 1];
    if (next > 0 && next < at.size() && value != at[next - 1]) {
      result += (height[next] - result) / (at[next] - at[next - 1]) * (value - at[next - 1]);
    }
    results.push_back({result});
  }
  return make_tensor(x.shape, f64, results);
}

Tensor bincount(const Tensor& a) { return astype(bincount(a, weak_number(1, f64)), i64); }

Tensor bincount(const Tensor& a, const Tensor& weights) {
  const Real least = reduce(Reduction::min, a, {0}, false).at(0).real;
  const Real greatest = reduce(Reduction::max, a, {0}, false).at(0).real;
  require(least >= 0 && greatest < most_elements, "not bins");
  const auto bins = static_cast<int64_t>(greatest) + 1;
  Tensor totals = make_tensor({bins}, f64, Numbers(bins));
  add_at(totals, a, astype(weights, f64));
  return totals;
}

Tensor histogram_counts(const Tensor& a, int64_t bins, double low, double high) {
  require_real(a);
  Numbers counts(bins);
  for (const Number x : a.numbers()) {
    int64_t bin = bins - 1;
    while (bin >= 0 && x.real < low + (high - low) / bins * bin) --bin;
    if (bin >= 0 && x.real <= high) ++counts[bin].real;
  }
  return make_tensor({bins}, i64, counts);
}

}  // namespace eager
