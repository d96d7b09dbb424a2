// The entry points of the CUB part. It is one translation unit, since CUB's headers take seconds.
#include <cub/device/device_scan.cuh>

#include "routines/cub/part.hpp"
#include "routines/sort/long_rows.cuh"
#include "routines/sort/short_rows.cuh"

namespace ingot::part {
namespace {

using routines::CubStatus;
using routines::RunningSumArguments;

void sort_rows(const SortArguments& sort, Work& work) {
  if (!try_short_rows(sort, work)) sort_long_rows(sort, work);
}

template <class T>
void sum_as(const RunningSumArguments& sum, Work& work) {
  size_t bytes = 0;
  const auto scan = [&](void* scratch) {
    check(cub::DeviceScan::InclusiveSum(scratch, bytes, static_cast<const T*>(sum.in),
                                        static_cast<T*>(sum.out), sum.length, work.stream()));
  };
  scan(nullptr);
  void* scratch = work.take<char>(bytes);
  if (!work.only_measures()) scan(scratch);
}

void sum_row(const RunningSumArguments& sum, Work& work) {
  switch (sum.element) {
    case RunningSumArguments::Element::integer64: return sum_as<uint64_t>(sum, work);
    case RunningSumArguments::Element::real32: return sum_as<float>(sum, work);
    case RunningSumArguments::Element::real64: return sum_as<double>(sum, work);
  }
}

template <class Arguments, void (*algorithm)(const Arguments&, Work&)>
CubStatus entry(const Arguments* arguments, void* scratch, size_t* scratch_bytes, void* stream) {
  try {
    Work work(scratch, static_cast<cudaStream_t>(stream));
    algorithm(*arguments, work);
    *scratch_bytes = work.bytes_taken();
    return {};
  } catch (cudaError_t status) {
    cudaGetLastError();  // Or CUB would report it again at the next call.
    return {cudaGetErrorString(status), status == cudaErrorMemoryAllocation};
  }
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const routines::CubPart ingot_cub_part{
    entry<SortArguments, sort_rows>, entry<RunningSumArguments, sum_row>};

}  // namespace ingot::part
