// A GPU's streams, and the waits between them that keep each allocation's uses in order.
//
// Each stream counts ticks, and a tick ends when an event is recorded or the host waits. An
// allocation lists the ticks that used it, and a stream knows the last tick of each other stream
// that it has waited for. So a wait is added only where the order is not known already.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/allocation.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/launch_queue.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::runtime::cuda {

/// Streams are numbered, and last as long as the process. A closed one is opened again for another
/// user, whose work simply follows the first's. All but the first four methods need the context.
class Streams {
 public:
  /// Where work goes by default.
  static constexpr int main = 0;

  using Uses = std::vector<Allocation::Use>;
  /// For each stream, the last of its ticks that some point comes after.
  using Clock = std::vector<uint64_t>;

  /// While it lives, this thread's work goes to `stream`, or to an `adopted` one in its name.
  /// Outside such scopes an adopted handle is never touched, so its owner may destroy it.
  class Scope {
   public:
    Scope(Streams& streams, int stream, std::optional<StreamHandle> adopted);
    Scope(Scope&&) = delete;
    ~Scope();

   private:
    friend Streams;

    Streams& streams_;
    int stream_;
    bool is_adopted_;
    StreamHandle handle_;
    const Scope* outer_;
  };

  /// This thread's stream.
  int current() const { return scope() != nullptr ? scope()->stream_ : main; }
  StreamHandle current_handle() const { return scope() != nullptr ? scope()->handle_ : main_; }
  StreamHandle main_handle() const { return main_; }
  /// For the main stream.
  LaunchQueue& held_launches() { return held_launches_; }
  /// Whether the current stream is known to follow all the uses that such an access must.
  bool is_in_order(const Uses& uses, Allocation::Access access);
  void close(int stream) noexcept;

  Streams(const Driver& driver, bool overlaps_launches);

  int open();
  StreamHandle own_handle(int stream);

  /// Makes the current stream wait for the uses that such an access must follow.
  void await(const Uses& uses, Allocation::Access access);
  /// Adds an access that has just been submitted to the current stream.
  void note(Uses& uses, Allocation::Access access);
  /// Adds the uses of another allocation over the same bytes.
  void inherit(Uses& uses, const Uses& others);
  /// Makes the stream of the last use wait for the others. Unless that is the main one, it calls
  /// `release` with it and returns true.
  bool release_after(const Uses& uses, const std::function<void(StreamHandle)>& release);

  /// Records `event` on the current stream, and says what it comes after.
  Clock record(EventHandle event);
  /// Makes the current stream wait for `event`. `clock` is empty if it is another device's.
  void wait(EventHandle event, const Clock& clock);
  /// The host has seen that point pass, so no stream need wait for it.
  void note_done(const Clock& clock);

  /// These make the host wait.
  void synchronize(int stream);
  void synchronize_all();

 private:
  struct Queue {
    StreamHandle own;
    /// It stands in for `own` during `scopes` scopes.
    StreamHandle adopted = nullptr;
    int scopes = 0;
    uint64_t tick = 1;
    Clock waited_for = {};

    StreamHandle handle() const { return scopes > 0 ? adopted : own; }
  };

  const Scope* scope() const {
    const Scope* found = innermost;
    while (found != nullptr && &found->streams_ != this) found = found->outer_;
    return found;
  }
  StreamHandle create_stream() const;
  EventHandle create_event() const;
  // These need the mutex.
  void record_on(StreamHandle stream, EventHandle event);
  void submit_held(StreamHandle stream);
  bool follows(int stream, const Allocation::Use& use, Allocation::Access access) const;
  void chain(StreamHandle earlier, StreamHandle later);
  Clock end_tick(int stream);
  void await(int stream, const Uses& uses, Allocation::Access access);

  static inline constinit thread_local const Scope* innermost = nullptr;

  const Driver& driver_;
  StreamHandle main_;
  LaunchQueue held_launches_;
  ForkSafeMutex<> mutex_;
  std::deque<Queue> queues_;
  /// The oldest first.
  std::vector<int> closed_;
  Clock done_;
  /// Follows the main stream's work from before there were others, whose uses were not noted.
  EventHandle origin_ = nullptr;
  /// Recorded again for each wait.
  EventHandle link_ = nullptr;
};

/// A `T` for each stream that asks for one.
template <class T>
class PerStream {
 public:
  explicit PerStream(std::function<std::unique_ptr<T>()> make)
      : make_(std::move(make)), main_(make_()) {}

  T& operator[](int stream) {
    if (stream == Streams::main) return *main_;
    const std::lock_guard guard(mutex_);
    if (std::ssize(others_) <= stream) others_.resize(stream + 1);
    if (!others_[stream]) others_[stream] = make_();
    return *others_[stream];
  }

 private:
  std::function<std::unique_ptr<T>()> make_;
  std::unique_ptr<T> main_;
  ForkSafeMutex<> mutex_;
  std::vector<std::unique_ptr<T>> others_;
};

}  // namespace ingot::runtime::cuda
