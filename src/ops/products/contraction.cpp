#include "ops/products/contraction.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/fail.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"
#include "routines/matmul/matmul.hpp"

namespace ingot::ops {
namespace {

using routines::tiny_extent;

bool has(const Labels& labels, int label) {
  return std::ranges::find(labels, label) != labels.end();
}

bool has_more_than(const Labels& labels, const Labels& others) {
  return !std::ranges::all_of(labels, [&](int label) { return has(others, label); });
}

/// -1 if no axis has the label.
int axis_of(const Factor& factor, int label) {
  const auto found = std::ranges::find(factor.labels, label);
  return found == factor.labels.end() ? -1 : static_cast<int>(found - factor.labels.begin());
}

Labels filtered(const Labels& labels, const auto& keeps) {
  Labels kept;
  for (const auto label : labels) {
    if (keeps(label)) kept.push_back(label);
  }
  return kept;
}

/// As the axes lie in memory, from the outermost.
Labels labels_by_stride(const Factor& factor) {
  const Shape& strides = record::layout(factor.array).strides;
  Labels labels = factor.labels;
  std::ranges::sort(labels, {}, [&](int label) {
    const int axis = axis_of(factor, label);
    return std::pair(-std::abs(strides[axis]), axis);
  });
  return labels;
}

template <class... More>
Labels joined(Labels labels, const More&... more) {
  (labels.append(more), ...);
  return labels;
}

/// An axis of extent 1 broadcasts, just as one that is missing does.
Factor squeezed(Factor factor) {
  if (std::ranges::count(factor.array.shape(), 1) == 0) return factor;
  const Labels labels = filtered(
      factor.labels, [&](int label) { return factor.array.shape(axis_of(factor, label)) != 1; });
  return {arranged(factor, labels), labels};
}

Dtype accumulator_dtype(Dtype dtype) { return is_half(dtype) ? float32 : dtype; }

/// Sums the axes whose labels are not in `kept`, in the dtype of `terms`.
Factor add_up(const Factor& terms, const Labels& kept) {
  Factor sums;
  Shape shape;
  AxisMask axes = 0;
  for (int axis = 0; axis < terms.array.ndim(); ++axis) {
    if (has(kept, terms.labels[axis])) {
      sums.labels.push_back(terms.labels[axis]);
      shape.push_back(terms.array.shape(axis));
    } else {
      axes |= 1U << axis;
    }
  }
  const Array& array = terms.array;
  const auto reducer = array.dtype() == bool_ ? graph::Reducer::maximum : graph::Reducer::sum;
  if (array.size() == 0) {
    sums.array = record::filled(shape, Constant().cast(array.dtype()), array.device());
  } else {
    sums.array = axes == 0 ? array : record::reduce(reducer, array, axes, shape);
  }
  return sums;
}

/// The labels of a batch of matrix products, by their part in it.
struct Roles {
  Labels batch;
  Labels rows;
  Labels columns;
  Labels depth;

  Labels of_result() const { return joined(batch, rows, columns); }
};

class Contractor {
 public:
  Contractor(const Contraction& how, const Factor& a, const Factor& b)
      : how_(how), result_dtype_(how.is_wide ? accumulator_dtype(how.dtype) : how.dtype) {
    check_same_device(how.operation, a.array, b.array);
    const Device device = (record::is_weak(a.array) ? b : a).array.device();
    a_ = squeezed(placed(a, device));
    b_ = squeezed(placed(b, device));
    if (how.bias) bias_ = as_dtype(how.operation, *how.bias, result_dtype_);
    extents_.fill(1);
    for (const Factor* factor : {&a_, &b_}) {
      for (const int label : factor->labels) {
        extents_[label] = factor->array.shape(axis_of(*factor, label));
      }
    }
  }

  Array run(const Labels& kept) && {
    const Shape shape = shape_of(kept);
    check_shape(how_.operation, shape, result_dtype_);
    if (a_.array.size() == 0 || b_.array.size() == 0) {
      if (bias_) return record::copy(how_.operation, *bias_, shape, result_dtype_);
      return record::filled(shape, Constant().cast(result_dtype_), a_.array.device());
    }
    kept_ = filtered(kept, [&](int label) { return extents_[label] != 1; });
    for (const auto& [own, other] : {std::pair(&a_, &b_), std::pair(&b_, &a_)}) {
      const Labels needed = joined(kept_, other->labels);
      if (has_more_than(own->labels, needed)) *own = summed(how_.operation, *own, needed);
    }
    Factor product = multiply();
    if (bias_) product = {arranged(product, kept) + *bias_, kept};
    const Dtype dtype = how_.is_a_step ? product.array.dtype() : result_dtype_;
    if (product.labels == kept && product.array.dtype() == dtype) return std::move(product.array);
    return record::copy(how_.operation, arranged(product, kept), shape, dtype);
  }

 private:
  Factor placed(const Factor& factor, Device device) const {
    const Array& array = factor.array;
    const bool fits = array.dtype() == how_.dtype || array.dtype() == accumulator_dtype(how_.dtype);
    if (fits && !record::is_weak(array)) return factor;
    return {record::copy(how_.operation, array, array.shape(), how_.dtype, device), factor.labels};
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const int label : labels) shape.push_back(extents_[label]);
    return shape;
  }

  int64_t size_of(const Labels& labels) const {
    int64_t size = 1;
    for (const int label : labels) size *= extents_[label];
    return size;
  }

  bool is_only_in(const Factor& factor, int label) const {
    return has(factor.labels, label) && !has((&factor == &a_ ? b_ : a_).labels, label);
  }

  /// The labels of the larger factor, as they lie in memory: its reads cost the most.
  Labels memory_order() const {
    return labels_by_stride(a_.array.size() > b_.array.size() ? a_ : b_);
  }

  Factor multiply() {
    // The result's last axis is then a column, wherever it can be.
    if (!kept_.empty() && is_only_in(a_, kept_.back())) std::swap(a_, b_);
    const Roles roles{
        filtered(kept_, [&](int label) { return has(a_.labels, label) && has(b_.labels, label); }),
        filtered(kept_, [&](int label) { return is_only_in(a_, label); }),
        filtered(kept_, [&](int label) { return is_only_in(b_, label); }),
        filtered(memory_order(), [&](int label) { return !has(kept_, label); })};
    const bool has_few_axes = kept_.size() + roles.depth.size() <= Shape::max_dimensions;
    if (routines::suits_blas(extents_of(roles), how_.dtype, a_.array.device())) {
      if (library_adds_bias(roles)) return call_padded(roles, std::exchange(bias_, {}));
      return call_padded(has_few_axes ? without_copies(roles) : roles, {});
    }
    return has_few_axes ? generate(roles.depth) : generate_flat(roles);
  }

  routines::Matmul extents_of(const Roles& roles) const {
    return {size_of(roles.batch), size_of(roles.rows), size_of(roles.columns),
            size_of(roles.depth)};
  }

  bool library_adds_bias(const Roles& roles) const {
    const Target& target = runtime::backend(a_.array.device()).target();
    return bias_ && roles.columns == Labels{kept_.back()} &&
           bias_->size() == size_of(roles.columns) &&
           routines::suits_cublas_lt(extents_of(roles), result_dtype_, target);
  }

  /// Takes from the end of `rest` the labels that only `factor` has, as far as they make one axis
  /// with no copy. An axis that would be tiny is worth the copy.
  Labels take_run(Labels& rest, const Factor& factor) const {
    const Shape& strides = record::layout(factor.array).strides;
    const auto stride = [&](int label) { return strides[axis_of(factor, label)]; };
    Labels run;
    for (; !rest.empty() && is_only_in(factor, rest.back()); rest.pop_back()) {
      if (size_of(run) > tiny_extent &&
          stride(rest.back()) != stride(run.front()) * extents_[run.front()]) {
        break;
      }
      run.insert(run.begin(), rest.back());
    }
    return run;
  }

  /// Rows and columns can serve as a batch, along which the other factor is broadcast. Then the
  /// result needs no transposing, and strided factors no copy. Tiny matrices are not worth that.
  Roles without_copies(const Roles& plain) const {
    Roles roles{kept_, {}, {}, plain.depth};
    roles.columns = take_run(roles.batch, b_);
    roles.rows = take_run(roles.batch, a_);
    const auto is_fair = [&](const Labels& run, const Labels& all) {
      return run.size() == all.size() || size_of(run) > tiny_extent;
    };
    const bool is_better = is_fair(roles.rows, plain.rows) && is_fair(roles.columns, plain.columns);
    return is_better && is_in_blas_range(extents_of(roles)) ? roles : plain;
  }

  Array spread(const Factor& factor, const Labels& labels) const {
    if (labels == factor.labels) return factor.array;
    return broadcast_to(arranged(factor, labels), shape_of(labels));
  }

  /// Pads with zeros the axes whose extents would slow the library, and cuts the result to size.
  Factor call_padded(const Roles& roles, std::optional<Array> bias) {
    const Target& target = runtime::backend(a_.array.device()).target();
    const routines::Matmul plain = extents_of(roles);
    std::vector<std::pair<int, int64_t>> cuts;
    for (const Labels* role : {&roles.rows, &roles.columns, &roles.depth}) {
      if (role->size() != 1) continue;
      const Label label = role->front();
      const int64_t extent = routines::padded_extent(plain, extents_[label], how_.dtype, target);
      const auto runs_along = [&](const Factor& f) { return labels_by_stride(f).back() == label; };
      const bool is_columns = role == &roles.columns;
      if (extent == extents_[label] || !(is_columns || runs_along(a_) || runs_along(b_))) continue;
      for (Factor* factor : {&a_, &b_}) {
        if (has(factor->labels, label)) *factor = resized(*factor, label, extent);
      }
      if (bias && is_columns) bias = resized({*bias, *role}, label, extent).array;
      if (role != &roles.depth) cuts.emplace_back(label, extents_[label]);
      extents_[label] = extent;
    }
    Factor product = call_library(roles, bias);
    for (const auto& [label, extent] : cuts) product = resized(product, label, extent);
    return product;
  }

  Factor call_library(const Roles& roles, const std::optional<Array>& bias) const {
    const bool is_fast_math = record::is_fast_math();
    routines::Matmul product = extents_of(roles);
    product.allows_tf32 = is_fast_math && real_dtype(how_.dtype) == float32;
    product.allows_epilogue = is_fast_math || how_.allows_epilogue;
    const auto operand = [&](const Factor& factor, const Labels& down, const Labels& across,
                             routines::Matrices& matrices) {
      const bool is_batched =
          std::ranges::any_of(roles.batch, [&](int label) { return has(factor.labels, label); });
      matrices.leading = size_of(across);
      matrices.batch_stride = is_batched ? size_of(down) * size_of(across) : 0;
      const Labels labels = joined(is_batched ? roles.batch : Labels(), down, across);
      if (factor.array.dtype() == how_.dtype) return spread(factor, labels);
      return spread({as_dtype(how_.operation, factor.array, how_.dtype), factor.labels}, labels);
    };
    const Array a = operand(a_, roles.rows, roles.depth, product.a);
    const Array b = operand(b_, roles.depth, roles.columns, product.b);
    if (bias) product.epilogue.addend = routines::Epilogue::Addend::bias;
    const Labels result = roles.of_result();
    const auto call = [&](std::initializer_list<Array> inputs) {
      const Dtype dtype = bias_ ? accumulator_dtype(how_.dtype) : result_dtype_;
      return record::call(routines::matmul_routine, inputs, shape_of(result), dtype,
                          packed(product).words());
    };
    return {bias ? call({a, b, *bias}) : call({a, b}), result};
  }

  /// Every product, over the axes `domain`, of factors that have some of them.
  Factor terms(const Factor& a, const Factor& b, const Labels& domain) const {
    const Array first = arranged(a, domain);
    const Array second = arranged(b, domain);
    const Dtype dtype = accumulator_dtype(how_.dtype);
    const Shape shape = broadcast_shapes(how_.operation, first.shape(), second.shape());
    check_shape(how_.operation, shape, dtype);
    return {record::map(how_.operation, graph::Op::multiply, {{first, dtype}, {second, dtype}},
                        shape, dtype),
            domain};
  }

  /// The summed axes go last only if they are last in memory, so that the scheduler can tell a sum
  /// of rows from a sum of columns.
  Factor generate(const Labels& depth) const {
    Labels domain = kept_;
    const auto place =
        depth.empty() ? domain.end() : std::ranges::find(domain, memory_order().back());
    domain.insert(place, depth.begin(), depth.end());
    return add_up(terms(a_, b_, domain), kept_);
  }

  /// With one axis for each role, where there would be more than an array may have.
  Factor generate_flat(const Roles& roles) const {
    enum Role { batch, row, column, depth };
    const auto flat = [&](const Factor& factor, const Labels& own) {
      return arranged(factor, joined(roles.batch, own, roles.depth))
          .reshape({size_of(roles.batch), size_of(own), size_of(roles.depth)});
    };
    const Factor all =
        terms({flat(a_, roles.rows), {batch, row, depth}},
              {flat(b_, roles.columns), {batch, column, depth}}, {batch, row, column, depth});
    const Array sums = add_up(all, {batch, row, column}).array;
    return {sums.reshape(shape_of(roles.of_result())), roles.of_result()};
  }

  const Contraction& how_;
  Dtype result_dtype_;
  // Neither has an axis of extent 1.
  Factor a_;
  Factor b_;
  /// While it is yet to be added, the sums stay unrounded.
  std::optional<Array> bias_;
  Labels kept_;
  std::array<int64_t, label_count> extents_{};
};

}  // namespace

Contraction Contraction::giving(std::optional<Dtype> result) const {
  Contraction how = *this;
  how.is_wide = result && result != dtype;
  if (how.is_wide && result != accumulator_dtype(dtype)) {
    fail<TypeError>("{}: a product of {} cannot give {}; only 16-bit floats widen, to float32",
                    operation, dtype, *result);
  }
  return how;
}

Labels consecutive_labels(int first, int count) {
  Labels labels(count, 0);
  std::iota(labels.begin(), labels.end(), first);
  return labels;
}

Array arranged(const Factor& factor, const Labels& labels) {
  if (labels == factor.labels) return factor.array;
  const graph::Layout& given = record::layout(factor.array);
  graph::Layout layout{given.offset};
  for (const int label : labels) {
    const int axis = axis_of(factor, label);
    layout.add_axis(axis < 0 ? 1 : given.shape[axis], axis < 0 ? 0 : given.strides[axis]);
  }
  return record::view(factor.array, layout);
}

Factor resized(const Factor& factor, int label, int64_t extent) {
  if (factor.array.shape(axis_of(factor, label)) == extent) return factor;
  const Labels labels = labels_by_stride(factor);
  const Factor given{arranged(factor, labels), labels};
  const int axis = axis_of(given, label);
  const auto part = [axis](const Array& whole, int64_t start, int64_t stop) {
    graph::Layout layout = record::layout(whole);
    layout.offset += start * layout.strides[axis];
    layout.shape[axis] = stop - start;
    return record::view(whole, layout);
  };
  const int64_t old_extent = given.array.shape(axis);
  if (extent < old_extent) return {part(given.array, 0, extent).copy(), labels};
  // It is to be stored, and two writes need no test of each element's place.
  Shape shape = given.array.shape();
  shape[axis] = extent;
  const Array padded = record::uninitialized(shape, given.array.dtype(), given.array.device());
  part(padded, 0, old_extent) = given.array;
  part(padded, old_extent, extent) = 0;
  return {padded, labels};
}

Factor summed(std::string_view operation, const Factor& factor, const Labels& kept) {
  if (!has_more_than(factor.labels, kept)) return factor;
  const Dtype dtype = accumulator_dtype(factor.array.dtype());
  return add_up({as_dtype(operation, factor.array, dtype), factor.labels}, kept);
}

Array contract(const Contraction& how, const Factor& a, const Factor& b, const Labels& kept) {
  if (kept.size() > Shape::max_dimensions) {
    fail<ShapeError>("{}: shapes {} and {} give {} dimensions, and an array has at most {}",
                     how.operation, a.array.shape(), b.array.shape(), kept.size(),
                     Shape::max_dimensions);
  }
  return Contractor(how, a, b).run(kept);
}

}  // namespace ingot::ops
