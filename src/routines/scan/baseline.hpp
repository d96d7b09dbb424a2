// The CPU kernels of scans, built into the library.
#pragma once

#include "core/dtype.hpp"
#include "routines/prebuilt.hpp"

namespace ingot::routines {

/// The columns that a CPU task walks side by side.
inline constexpr int cpu_strip = 1024;

/// What a scan of `result` carries. The CPU walks whole rows in order, where a float32 sum would
/// lose its later terms. It adds float64 as fast.
constexpr Dtype scanned_dtype(Dtype result, bool is_sum, bool is_gpu) {
  if (is_half(result)) return float32;
  if (!is_sum || is_gpu || !is_inexact(result)) return result;
  return is_complex(result) ? complex128 : float64;
}

struct ScanBaselines {
  Baseline total_chunks;
  Baseline scan_totals;
  Baseline scan_chunks;
};

/// Bools and integers give 64-bit integers, and the rest their own dtype.
ScanBaselines scan_baselines(Dtype input, bool is_sum);

}  // namespace ingot::routines
