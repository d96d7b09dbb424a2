#include "emulator/streams.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "emulator/fault.hpp"

namespace ingot::emulator {

void Clock::count_operation(size_t stream) {
  counts_.resize(std::max(counts_.size(), stream + 1));
  ++counts_[stream];
}

void Clock::advance_to(const Clock& other) {
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  for (size_t stream = 0; stream < counts_.size(); ++stream) {
    counts_[stream] = std::max(counts_[stream], other[stream]);
  }
}

void Stream::run_until(size_t point) {
  for (; completed_ < point; ++completed_) {
    pending_.front()();
    pending_.pop_front();
  }
}

void RaceDetector::use(const std::byte* block, const Stream& stream, bool writes) {
  std::vector<Use>& uses = uses_[block];
  for (const Use& earlier : uses) {
    if ((writes || earlier.writes) && stream.clock[earlier.stream] < earlier.operation) {
      fail<Fault>("a race: stream {} {} memory that stream {} may still be {}", stream.number,
                  writes ? "writes" : "reads", earlier.stream,
                  earlier.writes ? "writing" : "reading");
    }
  }
  std::erase_if(uses, [&](const Use& earlier) {
    return writes || (earlier.stream == stream.number && !earlier.writes);
  });
  uses.push_back({stream.number, stream.clock[stream.number], writes});
}

bool RaceDetector::free(const std::byte* block, const Clock& clock) {
  const auto entry = uses_.extract(block);
  return entry.empty() || std::ranges::all_of(entry.mapped(), [&](const Use& use) {
           return clock[use.stream] >= use.operation;
         });
}

}  // namespace ingot::emulator
