// FFTW's interface as a table of functions. FFTW is under the GPL, so Ingot uses it only where it
// is installed, and never links it.
#pragma once

#include <array>
#include <cstddef>
#include <string>

namespace ingot::routines {

struct Fftw {
  // The values of fftw3.h.
  static constexpr int forward = -1;
  static constexpr int backward = 1;
  static constexpr unsigned estimate = 1U << 6;

  using Plan = struct OpaqueFftwPlan*;

  struct Dimension {
    ptrdiff_t length;
    ptrdiff_t input_stride;
    ptrdiff_t output_stride;
  };

  using RealPlanner = Plan(int rank, const Dimension* axes, int batch_rank, const Dimension* batch,
                           void* input, void* output, unsigned flags);
  using Executor = void(Plan plan, void* input, void* output);

  /// Members are named as the library's functions are.
  struct Precision {
    Plan (*plan_guru64_dft)(int rank, const Dimension* axes, int batch_rank, const Dimension* batch,
                            void* input, void* output, int sign, unsigned flags);
    RealPlanner* plan_guru64_dft_r2c;
    RealPlanner* plan_guru64_dft_c2r;
    Executor* execute_dft;
    Executor* execute_dft_r2c;
    Executor* execute_dft_c2r;
    void (*destroy_plan)(Plan plan);
  };

  std::string path;
  Precision single_precision;
  Precision double_precision;
};

/// Loaded on first use and for ever. Null if there is none, and a DeviceError if INGOT_FFTW names
/// one that does not load.
const Fftw* system_fftw();

}  // namespace ingot::routines
