// The CPU's routines stand in for the CUB part, since the emulated GPU's memory is the host's.
#include <numeric>

#include "emulator/emulator.hpp"
#include "routines/sort/sort.hpp"

namespace ingot::emulator {
namespace {

using routines::RunningSumArguments;

void sort_rows(const routines::SortArguments& sort) {
  routines::sort_on_host(sort, runtime::backend(Device::cpu()));
}

/// CUB's float sums are more accurate than a plain loop's, so the `Total` is wider.
template <class T, class Total>
void sum_as(const RunningSumArguments& sum) {
  const auto* in = static_cast<const T*>(sum.in);
  std::inclusive_scan(in, in + sum.length, static_cast<T*>(sum.out), std::plus(), -Total{0});
}

void sum_row(const RunningSumArguments& sum) {
  switch (sum.element) {
    case RunningSumArguments::Element::integer64: return sum_as<uint64_t, uint64_t>(sum);
    case RunningSumArguments::Element::real32: return sum_as<float, double>(sum);
    case RunningSumArguments::Element::real64: return sum_as<double, long double>(sum);
  }
}

template <class Arguments, void (*routine)(const Arguments&)>
routines::CubStatus entry(const Arguments* arguments, void* scratch, size_t* scratch_bytes,
                          void* stream) {
  *scratch_bytes = 0;
  if (scratch == nullptr) return {};
  const auto status = driver().stream_synchronize(static_cast<runtime::cuda::StreamHandle>(stream));
  if (status != runtime::cuda::Result::success) return {"the context is not current"};
  routine(*arguments);
  return {};
}

}  // namespace

const routines::CubPart* cub_part() {
  static constexpr routines::CubPart part{entry<routines::SortArguments, sort_rows>,
                                          entry<RunningSumArguments, sum_row>};
  return &part;
}

}  // namespace ingot::emulator
