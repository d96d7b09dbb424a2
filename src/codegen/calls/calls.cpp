#include "codegen/calls/calls.hpp"

namespace ingot::codegen {

std::vector<Launchable> write_call(const Call& call) {
  switch (call.routine()) {
    case graph::Routine::cumulative_sum:
    case graph::Routine::cumulative_product: return write_scan(call);
    case graph::Routine::matrix_product: return {write_product(call)};
    case graph::Routine::convolution: return {write_convolution(call)};
    case graph::Routine::count_tiles: return {write_count_tiles(call)};
    case graph::Routine::compress: return {write_compress(call)};
    case graph::Routine::sort:
    case graph::Routine::argsort: return {write_sort(call)};
    case graph::Routine::count_bins: return write_count_bins(call);
    case graph::Routine::last_writers: return write_last_writers(call);
  }
  return {};
}

}  // namespace ingot::codegen
