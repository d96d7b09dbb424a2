// cuFFT as its manual defines it, by the sums themselves. Like the library, it destroys the input
// of a transform to real numbers, and gives nonsense unless that is Hermitian.
#include <algorithm>
#include <complex>
#include <cstring>
#include <map>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/convert.hpp"
#include "core/dtype.hpp"
#include "emulator/emulator.hpp"

namespace ingot::emulator {
namespace transforms {
namespace {

using routines::Cufft;
using Status = Cufft::Status;
using Numbers = std::vector<std::complex<double>>;
using Extents = std::vector<long long>;

constexpr size_t workspace_bytes = 512;

struct Layout {
  Dtype dtype;
  /// Of the last axis.
  long long extent;
  long long stride;
  long long distance;

  std::byte* at(void* first, long long batch, long long row, long long column) const {
    return static_cast<std::byte*>(first) +
           (batch * distance + (row * extent + column) * stride) * info(dtype).bytes;
  }
};

struct Plan {
  bool allocates = true;
  Extents lengths = {};
  Layout input = {};
  Layout output = {};
  long long batch = 0;
  void* workspace = nullptr;
  runtime::cuda::StreamHandle stream = nullptr;
};

std::map<Cufft::Plan, Plan> plans;
Cufft::Plan plans_made = 0;

void transform(Numbers& x, const Extents& lengths, int direction) {
  long long stride = std::ssize(x);
  for (const long long length : lengths) {
    stride /= length;
    Numbers roots;
    for (long long k = 0; k < length; ++k) {
      const long double angle = 2 * std::numbers::pi_v<long double> * direction * k / length;
      roots.emplace_back(std::cos(angle), std::sin(angle));
    }
    const Numbers given = x;
    for (long long place = 0; place < std::ssize(x); ++place) {
      const long long k = place / stride % length;
      x[place] = 0;
      for (long long j = 0; j < length; ++j)
        x[place] += given[place + (j - k) * stride] * roots[j * k % length];
    }
  }
}

/// The place of the opposite frequency.
long long mirrored(long long place, const Extents& lengths) {
  long long result = 0;
  long long stride = 1;
  for (auto length = lengths.rbegin(); length != lengths.rend(); stride *= *length++) {
    result += (*length - place / stride % *length) % *length * stride;
  }
  return result;
}

Status execute(Cufft::Plan handle, void* input, void* output, int direction) {
  const Plan& plan = plans.at(handle);
  if (plan.allocates || plan.workspace == nullptr || plan.stream == nullptr ||
      driver().stream_synchronize(plan.stream) != runtime::cuda::Result::success) {
    return Status::invalid_value;
  }
  std::memset(plan.workspace, 0, workspace_bytes);
  const long long last = plan.lengths.back();
  const long long size =
      std::reduce(plan.lengths.begin(), plan.lengths.end(), 1LL, std::multiplies());
  const bool is_to_real = !is_complex(plan.output.dtype);
  for (long long batch = 0; batch < plan.batch; ++batch) {
    Numbers x(size);
    for (long long place = 0; place < size; ++place) {
      if (place % last >= plan.input.extent) continue;
      std::byte* element = plan.input.at(input, batch, place / last, place % last);
      convert(element, plan.input.dtype, &x[place], complex128, 1);
      if (is_to_real) std::memset(element, 0xff, info(plan.input.dtype).bytes);
    }
    for (long long place = 0; place < size; ++place) {
      if (place % last >= plan.input.extent) x[place] = std::conj(x[mirrored(place, plan.lengths)]);
    }
    transform(x, plan.lengths, direction);
    for (long long place = 0; place < size; ++place) {
      if (place % last >= plan.output.extent) continue;
      if (is_to_real) x[place] += x[place].imag();
      convert(&x[place], complex128, plan.output.at(output, batch, place / last, place % last),
              plan.output.dtype, 1);
    }
  }
  return Status::success;
}

Status make_plan(Cufft::Plan handle, int rank, long long* lengths, long long* input_extents,
                 long long input_stride, long long input_distance, Cufft::Type input,
                 long long* output_extents, long long output_stride, long long output_distance,
                 Cufft::Type output, long long batch, size_t* bytes, Cufft::Type /*compute*/) {
  if (rank > 3) return Status::invalid_value;
  Plan& plan = plans.at(handle);
  plan.lengths.assign(lengths, lengths + rank);
  const auto dtype_named = [](Cufft::Type type) {
    constexpr std::array dtypes{float32, float64, complex64, complex128};
    return *std::ranges::find(dtypes, type, routines::data_type);
  };
  const auto layout = [&](Cufft::Type own, Cufft::Type other, const long long* extents,
                          long long stride, long long distance) {
    if (extents != nullptr) return Layout{dtype_named(own), extents[rank - 1], stride, distance};
    const long long last =
        is_complex(dtype_named(other)) ? lengths[rank - 1] : lengths[rank - 1] / 2 + 1;
    return Layout{dtype_named(own), last, 1,
                  std::reduce(lengths, lengths + rank - 1, last, std::multiplies())};
  };
  plan.input = layout(input, output, input_extents, input_stride, input_distance);
  plan.output = layout(output, input, output_extents, output_stride, output_distance);
  plan.batch = batch;
  *bytes = workspace_bytes;
  return Status::success;
}

constexpr Cufft table{
    .create = [](Cufft::Plan* handle) { return plans[*handle = ++plans_made], Status::success; },
    .set_auto_allocation =
        [](Cufft::Plan handle, int is_on) {
          return plans.at(handle).allocates = is_on != 0, Status::success;
        },
    .xt_make_plan_many = make_plan,
    .set_work_area =
        [](Cufft::Plan handle, void* workspace) {
          return plans.at(handle).workspace = workspace, Status::success;
        },
    .set_stream = [](Cufft::Plan handle,
                     auto stream) { return plans.at(handle).stream = stream, Status::success; },
    .xt_exec = execute,
    .destroy = [](Cufft::Plan handle) { return plans.erase(handle), Status::success; },
};

}  // namespace
}  // namespace transforms

const routines::Cufft* cufft() { return &transforms::table; }

LibraryPlans cufft_plans() { return {transforms::plans_made, std::ssize(transforms::plans)}; }

}  // namespace ingot::emulator
