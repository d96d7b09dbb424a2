#include "graph/parameters.hpp"

#include <utility>

namespace ingot::graph {

Parameters& Parameters::operator=(const Parameters& other) {
  if (this == &other) return *this;
  clear();
  for (const int64_t word : other.words()) push_back(word);
  return *this;
}

void Parameters::grow() {
  auto* more = new int64_t[size_t{3} * capacity_];
  std::copy_n(words_, count_, more);
  if (words_ != few_.data()) delete[] words_;
  words_ = more;
  capacity_ *= 3;
}

void pack(const Layout& layout, Parameters& parameters) {
  parameters.push_back(layout.offset);
  // As Layout::collapsed() does, whose copies would be much of the cost of recording a view.
  int64_t extent = 1;
  int64_t stride = 0;
  const auto end_axis = [&] {
    if (extent == 1) return;
    parameters.push_back(std::exchange(extent, 1));
    parameters.push_back(stride);
  };
  const int64_t* next_stride = layout.strides.begin();
  for (const int64_t next_extent : layout.shape) {
    const int64_t step = *next_stride++;
    if (next_extent == 1) continue;
    int64_t span = 0;
    if (__builtin_mul_overflow(step, next_extent, &span) || stride != span) end_axis();
    extent *= next_extent;
    stride = step;
  }
  end_axis();
}

void pack(const Extension& extension, Parameters& parameters) {
  for (const int64_t word :
       {extension.inner, extension.source_extent, extension.extent, extension.shift}) {
    parameters.push_back(word);
  }
}

void pack(const IndexedAxis& axis, Parameters& parameters) {
  for (const int64_t word : {static_cast<int64_t>(axis.error), axis.extent, axis.stride}) {
    parameters.push_back(word);
  }
}

DataError unpack_index_error(Words attributes) { return static_cast<DataError>(attributes[0]); }

template <class Number, class Extents>
auto BasicReducedShape<Number, Extents>::collapse(const Extents& shape, AxisMask reduced)
    -> BasicReducedShape {
  BasicReducedShape result;
  for (int axis = 0; axis < rank(shape); ++axis) {
    if (shape[axis] == 1) continue;
    const int last = rank(result.shape) - 1;
    if (last >= 0 && has_axis(result.reduced, last) == has_axis(reduced, axis)) {
      result.shape[last] *= shape[axis];
    } else {
      if (has_axis(reduced, axis)) result.reduced |= 1U << (last + 1);
      result.shape.push_back(shape[axis]);
    }
  }
  return result;
}

template <class Number, class Extents>
Number BasicReducedShape<Number, Extents>::points(AxisMask axes) const {
  Number count = 1;
  for (int axis = 0; axis < rank(shape); ++axis) {
    if (has_axis(axes, axis)) count *= shape[axis];
  }
  return count;
}

template <class Number, class Extents>
Extents BasicReducedShape<Number, Extents>::kept_shape() const {
  Extents kept = shape;
  for (int axis = 0; axis < rank(kept); ++axis) {
    if (has_axis(reduced, axis)) kept[axis] = 1;
  }
  return kept;
}

template struct BasicReducedShape<int64_t, Shape>;
template struct BasicReducedShape<SymInt, SymShape>;

void pack(const ReducedShape& shape, Parameters& parameters) {
  parameters.push_back(shape.reduced);
  for (const int64_t extent : shape.shape) parameters.push_back(extent);
}

void pack_user_function(int32_t id, Parameters& parameters) {
  if (parameters.words().empty()) parameters.push_back(0);
  parameters.front() |= int64_t{id} << 32;
}

int32_t unpack_user_function(Words words) { return static_cast<int32_t>(words[0] >> 32); }

}  // namespace ingot::graph
