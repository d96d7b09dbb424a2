// The model's views, selections and copies: each says which source element a result's element is.
#include <algorithm>
#include <numeric>

#include "random_programs/eager/tensor.hpp"

namespace eager {
namespace {

int64_t modulo(int64_t index, int64_t extent) { return (index % extent + extent) % extent; }

int64_t flat_index(const Integers& coordinates, const Integers& shape) {
  int64_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index = index * shape[axis] + coordinates[axis];
  return index;
}

/// Steps to the next coordinates in row-major order.
void advance(Integers& coordinates, const Integers& shape) {
  for (size_t axis = shape.size(); axis-- > 0 && ++coordinates[axis] == shape[axis];) {
    coordinates[axis] = 0;
  }
}

/// Whether one stride for each axis reaches every element.
bool is_strided(const Tensor& a) {
  if (a.size() == 0) return true;
  int64_t apart = 1;
  for (int axis = a.rank() - 1; axis >= 0; apart *= a.shape[axis--]) {
    const auto stride_at = [&](int64_t index) {
      return a.elements[index].place - a.elements[index - apart].place;
    };
    for (int64_t index = 0; index < a.size(); ++index) {
      if (index / apart % a.shape[axis] != 0 && stride_at(index) != stride_at(apart)) return false;
    }
  }
  return true;
}

Tensor as_selection(Tensor a) {
  a.is_selection = true;
  for (int64_t index = 0; index < a.size(); ++index) a.elements[index].place = index;
  return a;
}

Tensor complex_part(Tensor a, int which) {
  require(a.type.kind == Kind::complex, "not complex");
  a.type = part_type(a.type);
  for (Element& element : a.elements) element.address += which * a.type.bytes;
  return a;
}

/// The elements of `a`, whose rows are contiguous and aligned, as items of another size.
std::vector<Element> resized_items(const Tensor& a, int bytes) {
  const int64_t length = a.shape.back();
  require(length * a.type.bytes % bytes == 0, "a row is not whole items");
  std::vector<Element> items;
  for (int64_t index = 0; index < a.size(); ++index) {
    const int64_t row = a.elements[index - index % length].address;
    require(row % bytes == 0, "a row is not aligned");
    require(a.elements[index].address == row + index % length * a.type.bytes, "not contiguous");
    if (index % length != 0) continue;
    for (int64_t at = row; at < row + length * a.type.bytes; at += bytes) items.push_back({at, at});
  }
  return items;
}

/// The entries of an index array, counted from the start of an axis.
Integers checked_indices(const Tensor& indices, int64_t extent) {
  require(indices.type.is_integer() && extent > 0, "not indices");
  Integers result;
  for (const Number index : indices.numbers()) {
    require(-extent <= index.real && index.real < extent, "an index is out of range");
    result.push_back(modulo(static_cast<int64_t>(index.real), extent));
  }
  return result;
}

/// Gives each axis of `a` its own entry: a mask becomes the coordinates of its true elements.
Subscript one_for_each_axis(const Tensor& a, const Subscript& subscript) {
  Subscript result;
  for (const auto& entry : subscript) {
    const Tensor* mask = std::get_if<Tensor>(&entry);
    if (mask == nullptr || mask->type != boolean) {
      result.push_back(entry);
      continue;
    }
    require(mask->rank() > 0 && mask->size() > 0, "an empty or 0-d mask");
    int64_t apart = mask->size();
    for (const int64_t extent : mask->shape) {
      require(result.size() < a.shape.size() && extent == a.shape[result.size()], "a bad mask");
      apart /= extent;
      Numbers coordinates = flatnonzero(*mask).numbers();
      for (Number& at : coordinates) at.real = static_cast<int64_t>(at.real) / apart % extent;
      result.emplace_back(make_tensor({std::ssize(coordinates)}, i64, coordinates));
    }
  }
  require(result.size() <= a.shape.size(), "too many indices");
  while (result.size() < a.shape.size()) result.emplace_back(Range{0, a.shape[result.size()]});
  return result;
}

int64_t beyond_edge(int64_t index, int64_t extent, Edge edge) {
  const int64_t repeated = edge == Edge::symmetric ? 1 : 0;
  const int64_t period = std::max<int64_t>(2 * (extent - 1 + repeated), 1);
  switch (edge) {
    case Edge::wrap: return modulo(index, extent);
    case Edge::reflect:
    case Edge::symmetric:
      index = modulo(index, period);
      return index < extent ? index : period - index - repeated;
    default: return std::clamp<int64_t>(index, 0, extent - 1);
  }
}

}  // namespace

// ---- Views

Tensor rearranged(const Tensor& a, const Integers& shape, const CoordinateMap& to_source) {
  require(product(shape) <= most_elements && std::ssize(shape) <= most_axes, "too large");
  require(product(shape) == 0 || a.size() > 0, "nothing to choose from");
  Tensor result{a.memory,       a.type,        shape, std::vector<Element>(product(shape)),
                a.is_read_only, a.is_selection};
  Integers coordinates(shape.size());
  Integers source;
  for (Element& element : result.elements) {
    source = coordinates;
    to_source(source);
    element = a.elements.at(flat_index(source, a.shape));
    advance(coordinates, shape);
  }
  return result;
}

Tensor sliced(const Tensor& a, const std::vector<Range>& ranges) {
  Integers shape;
  for (const Range& range : ranges) shape.push_back(range.count);
  return rearranged(a, shape, [&](Integers& at) {
    for (int axis = 0; axis < a.rank(); ++axis) {
      at[axis] = ranges[axis].first + at[axis] * ranges[axis].step;
    }
  });
}

Tensor indexed(const Tensor& a, int axis, int64_t index) {
  Integers shape = a.shape;
  shape.erase(shape.begin() + axis);
  return rearranged(
      a, shape, [&](Integers& at) { at.insert(at.begin() + axis, modulo(index, a.shape[axis])); });
}

Tensor element(const Tensor& a, const Integers& coordinates) {
  return rearranged(a, {}, [&](Integers& at) { at = coordinates; });
}

Tensor transpose(const Tensor& a, const Integers& axes) {
  Integers shape;
  for (const int64_t axis : axes) shape.push_back(a.shape[axis]);
  Integers source(axes.size());
  return rearranged(a, shape, [&](Integers& at) {
    for (int axis = 0; axis < a.rank(); ++axis) source[axes[axis]] = at[axis];
    at = source;
  });
}

Tensor reshape(const Tensor& a, const Integers& shape) {
  require(product(shape) == a.size() && std::ssize(shape) <= most_axes, "a bad shape");
  Tensor result = a;
  result.shape = shape;
  return is_strided(result) ? result : result.copy();
}

Tensor broadcast_to(const Tensor& a, const Integers& shape) {
  require(broadcasts_to(a.shape, shape), "the shapes do not broadcast");
  Tensor result = a.shape == shape ? a : rearranged(a, shape, [&](Integers& at) {
    at.erase(at.begin(), at.end() - a.rank());
    for (int axis = 0; axis < a.rank(); ++axis) at[axis] %= a.shape[axis];
  });
  result.is_read_only = true;
  return result;
}

Tensor flip(const Tensor& a, int axis) {
  return rearranged(a, a.shape, [&](Integers& at) { at[axis] = a.shape[axis] - 1 - at[axis]; });
}

Tensor diagonal(const Tensor& a, int64_t offset, int first, int second) {
  const int64_t row = std::max<int64_t>(-offset, 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  Integers order;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (axis != first && axis != second) order.push_back(axis);
  }
  order.insert(order.end(), {first, second});
  const Tensor moved = transpose(a, order);
  Integers shape(moved.shape.begin(), moved.shape.end() - 1);
  shape.back() = std::max<int64_t>(std::min(a.shape[first] - row, a.shape[second] - column), 0);
  return rearranged(moved, shape, [&](Integers& at) {
    at.push_back(at.back() + column);
    at[at.size() - 2] += row;
  });
}

Tensor sliding_window_view(const Tensor& a, const Integers& window) {
  Integers shape = a.shape;
  for (int axis = 0; axis < a.rank(); ++axis) shape[axis] -= window[axis] - 1;
  shape.insert(shape.end(), window.begin(), window.end());
  Tensor result = rearranged(a, shape, [&](Integers& at) {
    for (int axis = 0; axis < a.rank(); ++axis) at[axis] += at[a.rank() + axis];
  });
  result.is_read_only = true;
  return result;
}

Tensor real(const Tensor& a) { return complex_part(a, 0); }
Tensor imag(const Tensor& a) { return complex_part(a, 1); }

Tensor bitcast(const Tensor& a, Type type) {
  require(!a.memory->has_held_nan, "the bits of a NaN would show");
  Tensor result = a;
  result.type = type;
  if (type.bytes != a.type.bytes) {
    require(a.rank() > 0 && a.size() > 0 && !a.is_selection, "no rows to resize");
    result.elements = resized_items(a, type.bytes);
    result.shape.back() = a.shape.back() * a.type.bytes / type.bytes;
    require(result.size() <= most_elements, "too large");
  }
  a.memory->is_bitcast = true;
  return result;
}

// ---- Lasting selections

Tensor subscripted(const Tensor& a, const Subscript& subscript) {
  const Subscript entries = one_for_each_axis(a, subscript);
  Integers chosen_shape;
  Integers shape;
  std::vector<int> chosen_axes;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (const Tensor* indices = std::get_if<Tensor>(&entries[axis])) {
      chosen_shape = broadcast_shapes(chosen_shape, indices->shape);
      chosen_axes.push_back(axis);
    } else {
      shape.push_back(std::get<Range>(entries[axis]).count);
    }
  }
  const bool are_adjacent = chosen_axes.back() - chosen_axes.front() < std::ssize(chosen_axes);
  const int place = are_adjacent ? chosen_axes.front() : 0;
  shape.insert(shape.begin() + place, chosen_shape.begin(), chosen_shape.end());

  std::vector<Integers> lists(entries.size());
  for (const int axis : chosen_axes) {
    const Tensor indices = broadcast_to(std::get<Tensor>(entries[axis]), chosen_shape);
    lists[axis] = checked_indices(indices, a.shape[axis]);
  }
  Integers chosen;
  return as_selection(rearranged(a, shape, [&](Integers& at) {
    chosen.assign(at.begin() + place, at.begin() + place + std::ssize(chosen_shape));
    at.erase(at.begin() + place, at.begin() + place + std::ssize(chosen_shape));
    for (int axis = 0; axis < a.rank(); ++axis) {
      if (const Range* range = std::get_if<Range>(&entries[axis])) {
        at[axis] = range->first + at[axis] * range->step;
      } else {
        at.insert(at.begin() + axis, lists[axis][flat_index(chosen, chosen_shape)]);
      }
    }
  }));
}

Tensor view_take(const Tensor& a, const Tensor& indices, int axis) {
  Subscript subscript;
  for (int before = 0; before < axis; ++before) subscript.emplace_back(Range{0, a.shape[before]});
  subscript.emplace_back(indices);
  return subscripted(a, subscript);
}

Tensor view_select(const Tensor& a, const Tensor& mask) { return subscripted(a, {mask}); }

Tensor view_tile(const Tensor& a, const Integers& counts) {
  require(a.size() > 0, "empty");
  Integers shape = a.shape;
  for (int axis = 0; axis < a.rank(); ++axis) shape[axis] *= counts[axis];
  return as_selection(rearranged(a, shape, [&](Integers& at) {
    for (int axis = 0; axis < a.rank(); ++axis) at[axis] %= a.shape[axis];
  }));
}

Tensor view_roll(const Tensor& a, const Integers& shifts) {
  return as_selection(rearranged(a, a.shape, [&](Integers& at) {
    for (size_t axis = 0; axis < shifts.size(); ++axis) {
      at[axis] = modulo(at[axis] - shifts[axis], a.shape[axis]);
    }
  }));
}

Tensor view_window(const Tensor& a, const Integers& start, const Integers& shape,
                   const Tensor& fill) {
  require(a.size() > 0, "empty");
  std::vector<bool> is_outside;
  Tensor result = rearranged(a, shape, [&](Integers& at) {
    is_outside.push_back(false);
    for (int axis = 0; axis < a.rank(); ++axis) {
      const int64_t index = start[axis] + at[axis];
      at[axis] = beyond_edge(index, a.shape[axis], Edge::edge);
      if (at[axis] != index) is_outside.back() = true;
    }
  });
  std::vector<std::byte>& bytes = a.memory->bytes;
  for (int64_t index = 0; index < result.size(); ++index) {
    if (is_outside[index]) result.elements[index].address = std::ssize(bytes);
  }
  bytes.insert(bytes.end(), fill.memory->bytes.begin(), fill.memory->bytes.end());
  return as_selection(result);
}

Tensor view_shift(const Tensor& a, const Integers& shifts, const Tensor& fill) {
  Integers start(a.shape.size());
  std::transform(shifts.begin(), shifts.end(), start.begin(), std::negate<>());
  return view_window(a, start, a.shape, fill);
}

// ---- Copies

Tensor roll(const Tensor& a, int64_t shift, int axis) {
  Integers shifts(axis + 1);
  shifts.back() = shift;
  return view_roll(a, shifts).copy();
}

Tensor tile(const Tensor& a, const Integers& counts) { return view_tile(a, counts).copy(); }

Tensor repeat(const Tensor& a, int64_t count, int axis) {
  Integers shape = a.shape;
  shape[axis] *= count;
  return rearranged(a, shape, [&](Integers& at) { at[axis] /= count; }).copy();
}

Tensor take(const Tensor& a, const Tensor& indices, int axis) {
  return view_take(a, indices, axis).copy();
}

Tensor take_along_axis(const Tensor& a, const Tensor& indices, int axis) {
  require(indices.rank() == a.rank(), "the ranks differ");
  Integers shape = a.shape;
  shape[axis] = indices.shape[axis];
  const Integers list = checked_indices(broadcast_to(indices, shape), a.shape[axis]);
  return rearranged(a, shape, [&](Integers& at) { at[axis] = list[flat_index(at, shape)]; }).copy();
}

Tensor padded(const Tensor& a, const Widths& widths, Edge edge) {
  require(a.size() > 0, "empty");
  Integers shape = a.shape;
  std::vector<Range> inside;
  for (int axis = 0; axis < a.rank(); ++axis) {
    shape[axis] += widths[axis].first + widths[axis].second;
    inside.push_back({widths[axis].first, a.shape[axis]});
  }
  const auto to_source = [&](Integers& at) {
    for (int axis = 0; axis < a.rank(); ++axis) {
      at[axis] = beyond_edge(at[axis] - widths[axis].first, a.shape[axis], edge);
    }
  };
  Tensor result = rearranged(a, shape, to_source).copy();
  if (edge == Edge::constant) {
    result.assign(weak_number(1, a.type));
    sliced(result, inside).assign(a);
  }
  return result;
}

Tensor concatenate(const std::vector<Tensor>& parts, int axis) {
  Integers shape = parts.front().shape;
  Type type = parts.front().type;
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    require(part.shape.size() == shape.size(), "the ranks differ");
    shape[axis] += part.shape[axis];
    type = promote(type, part.type);
  }
  Tensor result = make_tensor(shape, type, Numbers(product(shape)));
  std::vector<Range> ranges;
  for (const int64_t extent : shape) ranges.push_back({0, extent});
  for (const Tensor& part : parts) {
    ranges[axis].count = part.shape[axis];
    const Tensor room = sliced(result, ranges);
    require(room.shape == part.shape, "the shapes differ");
    room.assign(part);
    ranges[axis].first += part.shape[axis];
  }
  return result;
}

Tensor tril(const Tensor& a, int64_t k) {
  require(a.rank() >= 2, "not a matrix");
  Numbers numbers = a.numbers();
  Integers at(a.shape.size());
  for (Number& number : numbers) {
    if (at.back() > at[a.rank() - 2] + k) number = {};
    advance(at, a.shape);
  }
  return make_tensor(a.shape, a.type, numbers);
}

Tensor flatnonzero(const Tensor& a) {
  Numbers found;
  for (int64_t index = 0; index < a.size(); ++index) {
    if (a.at(index).is_true()) found.push_back({static_cast<long double>(index)});
  }
  return make_tensor({std::ssize(found)}, i64, found);
}

}  // namespace eager
