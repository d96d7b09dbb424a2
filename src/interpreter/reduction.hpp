// A reduction under way. It adds and merges in just the order that runtime_kernels/cpu_lanes.hpp
// and the code around it do, so that the tiers give the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpreter/loops.hpp"

namespace ingot::interpreter {

struct Reduction {
  Accumulator accumulator;
  int element_bytes;
  /// Of its second input, or 0.
  int second_bytes;
  /// If the lanes share a row, how many accumulators take them in turn. Else 0, and each has its
  /// own.
  int strip;
  bool is_batched;
  bool is_chunked;

  /// Its memory is a ReductionRun, and then so much for each accumulator.
  int bytes_per_lane() const;
};

class alignas(64) ReductionRun {
 public:
  /// `rows` are those that the lanes stand for, unless they share one.
  ReductionRun(const Reduction& reduction, int64_t rows);

  void add(const std::byte* elements, const std::byte* seconds, int64_t lanes);
  /// After the last add(). It leaves one total for each row.
  void end();

  /// For rows that are split across tasks. Each has a slot of `slot_bytes` in `slots`.
  void publish(std::byte* slot);
  void collect(std::byte* slots, int64_t slot_bytes, int64_t splits);

  void finish(void* results);

 private:
  void add_step(const std::byte* elements, const std::byte* seconds, int64_t lanes);
  void flush_chunk();
  void drain_batch();
  std::byte* totals() { return reinterpret_cast<std::byte*>(this + 1); }
  std::byte* batch() { return totals() + count_ * accumulator_.state_bytes; }
  std::byte* chunk() { return batch() + count_ * accumulator_.state_bytes; }

  const Reduction& reduction_;
  const Accumulator& accumulator_;
  /// Of the accumulators.
  int64_t count_;
  int64_t steps_ = 0;
  int64_t chunk_steps_ = 0;
  int64_t chunk_lanes_ = 0;
};

}  // namespace ingot::interpreter
