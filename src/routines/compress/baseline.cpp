#include "routines/compress/baseline.hpp"

#include "core/dtype.hpp"
#include "routines/compress/compress.hpp"
#include "runtime_kernels/cpu_compress.hpp"

namespace ingot::routines {

Baseline count_tiles_baseline() { return prebuilt<kernel::count_tiles<mask_tile>>(); }

Baseline compress_values_baseline(Dtype dtype) {
  switch (info(dtype).bytes) {
    case 1: return prebuilt<kernel::compress_values<mask_tile, kernel::u8>>();
    case 2: return prebuilt<kernel::compress_values<mask_tile, kernel::u16>>();
    case 4: return prebuilt<kernel::compress_values<mask_tile, kernel::u32>>();
    case 8: return prebuilt<kernel::compress_values<mask_tile, kernel::u64>>();
    default: return prebuilt<kernel::compress_values<mask_tile, kernel::c128>>();
  }
}

Baseline compress_positions_baseline() { return prebuilt<kernel::compress_positions<mask_tile>>(); }

}  // namespace ingot::routines
