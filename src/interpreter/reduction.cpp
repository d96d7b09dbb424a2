#include "interpreter/reduction.hpp"

#include <algorithm>
#include <cstring>

#include "runtime_kernels/cpu_lanes.hpp"

namespace ingot::interpreter {

int Reduction::bytes_per_lane() const {
  return accumulator.state_bytes * (is_batched ? 2 : 1) +
         (is_chunked ? kernel::chunk_steps * element_bytes : 0);
}

ReductionRun::ReductionRun(const Reduction& reduction, int64_t rows)
    : reduction_(reduction),
      accumulator_(reduction.accumulator),
      count_(reduction.strip > 0 ? reduction.strip : rows) {
  accumulator_.clear(totals(), nullptr, nullptr, nullptr,
                     reduction.is_batched ? 2 * count_ : count_);
}

void ReductionRun::add(const std::byte* elements, const std::byte* seconds, int64_t lanes) {
  for (int64_t done = 0; done < lanes; done += count_) {
    add_step(elements + done * reduction_.element_bytes, seconds + done * reduction_.second_bytes,
             std::min(count_, lanes - done));
    if (reduction_.is_batched && ++steps_ % schedule::batch_steps == 0) drain_batch();
  }
}

void ReductionRun::add_step(const std::byte* elements, const std::byte* seconds, int64_t lanes) {
  if (!reduction_.is_chunked) {
    return accumulator_.add(reduction_.is_batched ? batch() : totals(), elements, seconds, nullptr,
                            lanes);
  }
  if (lanes != chunk_lanes_) flush_chunk();
  chunk_lanes_ = lanes;
  std::memcpy(chunk() + chunk_steps_ * count_ * reduction_.element_bytes, elements,
              lanes * reduction_.element_bytes);
  if (++chunk_steps_ == kernel::chunk_steps) flush_chunk();
}

void ReductionRun::flush_chunk() {
  if (chunk_steps_ == kernel::chunk_steps) {
    accumulator_.add_chunk(batch(), chunk(), &count_, nullptr, chunk_lanes_);
  } else {
    for (int64_t step = 0; step < chunk_steps_; ++step) {
      accumulator_.add(batch(), chunk() + step * count_ * reduction_.element_bytes, nullptr,
                       nullptr, chunk_lanes_);
    }
  }
  chunk_steps_ = 0;
}

void ReductionRun::drain_batch() {
  accumulator_.merge(totals(), batch(), nullptr, nullptr, count_);
  accumulator_.clear(batch(), nullptr, nullptr, nullptr, count_);
}

void ReductionRun::end() {
  flush_chunk();
  if (reduction_.is_batched) accumulator_.merge(totals(), batch(), nullptr, nullptr, count_);
  while (reduction_.strip > 0 && count_ > 1) {
    count_ /= 2;
    accumulator_.merge(totals(), totals() + count_ * accumulator_.state_bytes, nullptr, nullptr,
                       count_);
  }
}

void ReductionRun::publish(std::byte* slot) {
  std::memcpy(slot, totals(), count_ * accumulator_.state_bytes);
}

void ReductionRun::collect(std::byte* slots, int64_t slot_bytes, int64_t splits) {
  for (int64_t step = 1; step < splits; step *= 2) {
    for (int64_t split = 0; split + step < splits; split += 2 * step) {
      accumulator_.merge(slots + split * slot_bytes, slots + (split + step) * slot_bytes, nullptr,
                         nullptr, count_);
    }
  }
  std::memcpy(totals(), slots, count_ * accumulator_.state_bytes);
}

void ReductionRun::finish(void* results) {
  accumulator_.finish(results, totals(), nullptr, nullptr, count_);
}

}  // namespace ingot::interpreter
