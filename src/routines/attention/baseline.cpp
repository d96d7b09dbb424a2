#include "routines/attention/baseline.hpp"

#include "runtime_kernels/cpu_decoding.hpp"

namespace ingot::routines {

Baseline decoding_baseline(Dtype dtype) {
  switch (dtype) {
    case float16: return prebuilt<kernel::decode<kernel::f16>>();
    case bfloat16: return prebuilt<kernel::decode<kernel::bf16>>();
    case float32: return prebuilt<kernel::decode<kernel::f32>>();
    default: return prebuilt<kernel::decode<kernel::f64>>();
  }
}

}  // namespace ingot::routines
