#include "routines/scan/baseline.hpp"

#include "core/element_types.hpp"
#include "runtime_kernels/cpu_scan.hpp"

namespace ingot::routines {
namespace {

template <Dtype input, bool is_sum>
ScanBaselines baselines_of() {
  using namespace kernel;
  // Signed integers wrap as unsigned ones do.
  constexpr Dtype result = is_inexact(input) ? input : uint64;
  using In = ElementType<input == int64 ? uint64 : input>;
  using Element = ElementType<scanned_dtype(result, is_sum, /*is_gpu=*/false)>;
  using Accumulator = std::conditional_t<is_sum, RunningSum<Element>, Product<Element>>;
  using State = typename Accumulator::State;
  return {prebuilt<total_chunks<Accumulator, cpu_strip, In, State>>(),
          prebuilt<scan_chunks<Accumulator, cpu_strip, State, State, State>>(),
          prebuilt<scan_chunks<Accumulator, cpu_strip, In, ElementType<result>, State>>()};
}

}  // namespace

ScanBaselines scan_baselines(Dtype input, bool is_sum) {
  return for_dtype<ScanBaselines (*)()>(input, [=]<Dtype dtype> {
    return is_sum ? baselines_of<dtype, true> : baselines_of<dtype, false>;
  })();
}

}  // namespace ingot::routines
