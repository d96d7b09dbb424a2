#include "ingot/process.hpp"

#include "core/fail.hpp"
#include "runtime/backend.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/statistics.hpp"

namespace ingot {

Stats stats() {
  const runtime::Statistics& tallies = runtime::statistics;
  Stats result{.kernels = tallies.kernels.total(),
               .library_calls = tallies.library_calls.total(),
               .compiles = tallies.compiles.total(),
               .disk_hits = tallies.disk_hits.total(),
               .syncs = tallies.syncs.total(),
               .host_transfers = tallies.host_transfers.total(),
               .bytes_in_use = tallies.bytes_in_use.total(),
               .peak_bytes = tallies.peak_bytes.total()};
  for (runtime::Backend* backend : runtime::active_backends()) {
    result.bytes_pooled += backend->memory().bytes_pooled();
  }
  return result;
}

void reset_peak_bytes() {
  // A single store could undo what another thread has just raised it to.
  runtime::statistics.peak_bytes.clear();
  runtime::statistics.peak_bytes.raise_to(runtime::statistics.bytes_in_use.total());
}

void set_memory_limit(std::int64_t bytes, Device device) {
  if (bytes < 0) fail<ValueError>("set_memory_limit: the limit {} is negative", bytes);
  runtime::backend(device).memory().set_limit(bytes);
}

void release_pooled_memory() {
  for (runtime::Backend* backend : runtime::active_backends()) backend->memory().release_pooled();
}

}  // namespace ingot
