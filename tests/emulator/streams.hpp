// The emulated GPU's streams and events, and the check that work on two streams never races.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

namespace ingot::emulator {

/// For each stream, how many of its operations some point is sure to come after.
class Clock {
 public:
  uint64_t operator[](size_t stream) const { return stream < counts_.size() ? counts_[stream] : 0; }
  void count_operation(size_t stream);
  void advance_to(const Clock& other);

 private:
  std::vector<uint64_t> counts_;
};

/// The copies and waits that have been asked for and not yet made.
class Stream {
 public:
  explicit Stream(size_t stream_number) : number(stream_number) {}

  /// The number of them that come before this point.
  size_t position() const { return completed_ + pending_.size(); }
  bool has_reached(size_t point) const { return completed_ >= point; }

  void add(std::function<void()> work) { pending_.push_back(std::move(work)); }
  void drain() { run_until(position()); }
  void run_until(size_t point);

  const size_t number;
  Clock clock;

 private:
  std::deque<std::function<void()>> pending_;
  size_t completed_ = 0;
};

struct Event {
  bool is_timed = false;
  /// Null until it is recorded.
  Stream* stream = nullptr;
  size_t position = 0;
  Clock clock = {};
  /// Kernels have ended by the time that their launch returns, so this is when it was recorded.
  std::chrono::steady_clock::time_point moment = {};

  bool is_reached() const { return stream == nullptr || stream->has_reached(position); }
  void run_until_reached() const {
    if (stream != nullptr) stream->run_until(position);
  }
};

/// Two operations race if one writes a block that the other uses, and nothing orders them.
class RaceDetector {
 public:
  /// For the latest operation of `stream`. Throws a Fault if it races.
  void use(const std::byte* block, const Stream& stream, bool writes);
  /// Forgets the block. Returns whether all its uses come before `clock`.
  bool free(const std::byte* block, const Clock& clock);

 private:
  struct Use {
    size_t stream;
    uint64_t operation;
    bool writes;
  };

  /// The last write, and each stream's last read since.
  std::map<const std::byte*, std::vector<Use>> uses_;
};

}  // namespace ingot::emulator
