#include "sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <thread>

#include "sampling.hpp"
#include "timing.hpp"

namespace ingot::bench {
namespace {

using std::int64_t;

using Operation = SweepCase::Operation;

constexpr double operand_bytes = 256 << 20;
constexpr std::array operation_names{"add", "add_transposed", "sum", "max", "var", "softmax"};

int64_t product(const int64_t* first, const int64_t* last) {
  return std::accumulate(first, last, int64_t{1}, std::multiplies());
}

int64_t elements_in(const Shape& shape) { return product(shape.begin(), shape.end()); }

/// How many elements lie between neighbours along the reduced axis.
int64_t axis_stride(const SweepCase& of) {
  return product(of.shape.begin() + of.axis + 1, of.shape.end());
}

Dtype result_dtype(const SweepCase& of) {
  if (of.dtype == uint8 && of.operation == Operation::sum) return uint64;
  if (of.dtype == uint8 && of.operation == Operation::var) return float64;
  return of.dtype;
}

Shape result_shape(const SweepCase& of) {
  if (!of.is_reduction() || of.operation == Operation::softmax) return of.shape;
  std::vector<int64_t> kept(of.shape.begin(), of.shape.end());
  kept.erase(kept.begin() + of.axis);
  return kept;
}

// ---- The list of cases

struct Family {
  Dtype dtype;
  /// In each shape, -1 stands for the extent that brings the array to its size.
  std::vector<Shape> shapes;
  bool unaligned = false;
};

std::vector<Family> families() {
  return {
      {float32,
       {{-1, 2},
        {-1, 7},
        {-1, 32},
        {-1, 100},
        {-1, 1001},
        {-1, 8192},
        {-1, 50257},
        {63, -1},
        {2, -1}}},
      {float32, {{-1, 401, 403}, {-1, 64, 4}, {16, -1, 3}}},
      {float32, {{-1, 4095}, {-1, 30}}, true},
      {uint8, {{-1, 3}, {-1, 1001}, {-1, 16384}, {37, -1}}},
      {uint8, {{-1, 1000}}, true},
      {float16, {{-1, 24}, {-1, 4096}, {-1, 131071}}},
      {float64, {{-1, 5}, {-1, 777}, {256, -1, 128}}},
  };
}

Shape sized(Shape shape, Dtype dtype, double scale) {
  const auto elements = static_cast<int64_t>(operand_bytes * scale) / itemsize(dtype);
  const int64_t free_extent = std::max<int64_t>(2, elements / -elements_in(shape));
  shape[static_cast<int>(std::find(shape.begin(), shape.end(), -1) - shape.begin())] = free_extent;
  return shape;
}

void add_cases(const Family& family, const Shape& shape, std::vector<SweepCase>& cases) {
  for (const Operation operation : {Operation::add, Operation::add_transposed, Operation::sum,
                                    Operation::max, Operation::var, Operation::softmax}) {
    if (operation == Operation::softmax && family.dtype == uint8) continue;
    SweepCase next{operation, family.dtype, shape, family.unaligned};
    const int axes = next.is_reduction() ? static_cast<int>(shape.size()) : 1;
    for (; next.axis < axes; ++next.axis) cases.push_back(next);
  }
}

// ---- Expected values

/// An operand on the host, by its own row-major positions.
struct HostOperand {
  std::span<const float> parent;
  int64_t row_length;
  bool unaligned;

  double operator[](int64_t i) const { return parent[unaligned ? i + i / row_length + 1 : i]; }
};

int64_t transposed_position(const Shape& shape, int64_t position) {
  int64_t transposed = 0;
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    transposed = transposed * shape[axis] + position % shape[axis];
    position /= shape[axis];
  }
  return transposed;
}

double expected_reduction(const SweepCase& of, const HostOperand& a, int64_t position) {
  const int64_t extent = of.shape[of.axis];
  const int64_t stride = axis_stride(of);
  const int64_t outer = position / stride / (of.operation == Operation::softmax ? extent : 1);
  const int64_t first = outer * extent * stride + position % stride;
  const auto fold = [&](double total, const auto& step) {
    for (int64_t k = 0; k < extent; ++k) total = step(total, a[first + k * stride]);
    return total;
  };
  if (of.operation == Operation::sum) return fold(0, std::plus());
  if (of.operation == Operation::max)
    return fold(a[first], [](double top, double x) { return std::max(top, x); });
  if (of.operation == Operation::softmax) {
    return std::exp(a[position]) /
           fold(0, [](double total, double x) { return total + std::exp(x); });
  }
  const auto count = static_cast<double>(extent);
  const double mean = fold(0, std::plus()) / count;
  return fold(0, [&](double total, double x) { return total + (x - mean) * (x - mean); }) / count;
}

double expected_element(const SweepCase& of, const std::vector<std::vector<float>>& parents,
                        int64_t position) {
  const HostOperand a{parents[0], of.shape[-1], of.unaligned};
  if (of.is_reduction()) return expected_reduction(of, a, position);
  const bool transposed = of.operation == Operation::add_transposed;
  const HostOperand b{parents[1], of.shape[transposed ? 0 : -1], of.unaligned};
  return a[position] + b[transposed ? transposed_position(of.shape, position) : position];
}

Tolerance tolerance(const SweepCase& of) {
  const double relative = of.dtype == float16 ? 8e-3 : of.dtype == float32 ? 1e-5 : 1e-9;
  const auto extent = static_cast<double>(of.shape[of.axis]);
  if (of.operation == Operation::sum) return {relative, std::sqrt(extent)};
  // Below 1e-5 a float16 has only a few bits.
  if (of.operation == Operation::softmax) return {relative, of.dtype == float16 ? 1e-5 : 0};
  return {relative};
}

}  // namespace

std::string SweepCase::name() const {
  std::string text =
      fmt::format("{}/{}", operation_names[static_cast<int>(operation)], to_string(dtype));
  char separator = '/';
  for (const int64_t extent : shape) text += std::exchange(separator, 'x') + std::to_string(extent);
  if (is_reduction()) text += fmt::format("/axis{}", axis);
  return unaligned ? text + "/unaligned" : text;
}

std::vector<Input> SweepCase::parents() const {
  const auto parent = [&](Shape extents) {
    if (unaligned) ++extents[-1];
    // Sums of two bytes below 128 do not wrap.
    return dtype == uint8 ? below(128, extents, dtype) : normal(extents, dtype);
  };
  if (is_reduction()) return {parent(shape)};
  std::vector<int64_t> other(shape.begin(), shape.end());
  if (operation == Operation::add_transposed) std::reverse(other.begin(), other.end());
  return {parent(shape), parent(other)};
}

Computation SweepCase::computation() const {
  return [*this](const Arrays& inputs, const Finish& finish) {
    const auto operand = [&](int i) {
      return unaligned ? inputs[i](ellipsis, slice(1, _)) : inputs[i];
    };
    const Array a = operand(0);
    switch (operation) {
      case Operation::add: return finish({a + operand(1)});
      case Operation::add_transposed: return finish({a + operand(1).T()});
      case Operation::sum: return finish({ingot::sum(a, axis)});
      case Operation::max: return finish({ingot::max(a, axis)});
      case Operation::var: return finish({ingot::var(a, axis)});
      case Operation::softmax: break;
    }
    const Array e = exp(a - ingot::max(a, axis, {.keepdims = true}));
    return finish({e / ingot::sum(e, axis, {.keepdims = true})});
  };
}

int64_t SweepCase::floor_bytes() const {
  // What one H100 block can hold, and the least that its memory delivers at a time.
  constexpr int64_t on_chip_bytes = 227 << 10;
  constexpr int64_t sector_bytes = 32;
  const int64_t strip_bytes = std::min(axis_stride(*this) * itemsize(dtype), sector_bytes);
  const bool reread = operation == Operation::softmax && shape[axis] * strip_bytes > on_chip_bytes;
  const int64_t reads = !is_reduction() || reread ? 2 : 1;
  return reads * elements_in(shape) * itemsize(dtype) +
         elements_in(result_shape(*this)) * itemsize(result_dtype(*this));
}

std::vector<SweepCase> sweep_cases(double scale, const std::vector<std::string>& filters) {
  std::vector<SweepCase> cases;
  for (const Family& family : families()) {
    for (const Shape& shape : family.shapes)
      add_cases(family, sized(shape, family.dtype, scale), cases);
  }
  if (filters.empty()) return cases;
  std::erase_if(cases, [&](const SweepCase& candidate) {
    return std::none_of(filters.begin(), filters.end(), [&](const std::string& filter) {
      return candidate.name().find(filter) != std::string::npos;
    });
  });
  return cases;
}

SweepData::SweepData(const std::vector<SweepCase>& cases) {
  std::map<Dtype, Input> largest;
  for (const SweepCase& sweep_case : cases) {
    for (Input parent : sweep_case.parents()) {
      parent.shape = elements_in(parent.shape);
      Input& known = largest.emplace(parent.dtype, parent).first->second;
      known.shape = std::max(known.shape[0], parent.shape[0]);
    }
  }
  for (const auto& [dtype, input] : largest) buffers_[dtype] = generate({input, input});
}

Arrays SweepData::parents(const SweepCase& sweep_case) const {
  Arrays views;
  for (const Input& parent : sweep_case.parents()) {
    const Array& buffer = buffers_.at(parent.dtype)[views.size()];
    views.push_back(buffer(slice(0, elements_in(parent.shape))).reshape(parent.shape));
  }
  return views;
}

void SweepData::verify(const SweepCase& sweep_case) {
  const Dtype dtype = sweep_case.dtype;
  if (!host_copies_.contains(dtype)) {
    host_copies_.clear();
    for (const Array& buffer : buffers_.at(dtype))
      host_copies_[dtype].push_back(buffer.to_vector<float>());
  }
  const Array result = evaluate(sweep_case.computation(), parents(sweep_case))[0];
  expect_layout(result, result_shape(sweep_case), result_dtype(sweep_case));

  constexpr int64_t affordable_reads = 1 << 18;
  const int64_t reads_per_sample =
      sweep_case.is_reduction() ? sweep_case.shape[sweep_case.axis] : 1;
  const int64_t samples = std::clamp<int64_t>(affordable_reads / reads_per_sample, 1, 64);
  const Reader actual(result);
  for (const int64_t position : sample_positions(result.size(), samples)) {
    const double expected = expected_element(sweep_case, host_copies_.at(dtype), position);
    expect_near(actual[position], expected, tolerance(sweep_case), position);
  }
}

void warm_up(const std::vector<SweepCase>& cases, const SweepData& data) {
  const Device device = default_device();
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    const DeviceScope scope(device);
    for (std::size_t i = next++; i < cases.size(); i = next++) {
      try {
        evaluate(cases[i].computation(), data.parents(cases[i]));
      } catch (const std::exception&) {
        // A case that fails for any reason but the crowding here is reported when it is timed.
      }
    }
  };
  std::vector<std::jthread> threads(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
  for (std::jthread& thread : threads) thread = std::jthread(work);
}

double measure_copy_rate(double scale) {
  const Shape shape = sized(-1, float32, scale);
  const auto negate = [](const Arrays& inputs, const Finish& finish) {
    return finish({-inputs[0]});
  };
  const double seconds = Loop(negate, {generate(normal(shape), 0)}).time().seconds;
  return static_cast<double>(2 * shape[0] * itemsize(float32)) / seconds;
}

}  // namespace ingot::bench
