#include "runtime/cuda/streams.hpp"

#include <algorithm>
#include <utility>

#include "ingot/errors.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::runtime::cuda {
namespace {

using Access = Allocation::Access;
using Clock = Streams::Clock;

/// With more closed streams than this, a new user takes one that is still busy.
constexpr size_t most_closed = 32;

bool has_passed(const Clock& clock, const Allocation::Use& use) {
  return use.stream < std::ssize(clock) && clock[use.stream] >= use.tick;
}

void advance(Clock& clock, const Clock& other) {
  clock.resize(std::max(clock.size(), other.size()));
  for (size_t stream = 0; stream < other.size(); ++stream) {
    clock[stream] = std::max(clock[stream], other[stream]);
  }
}

}  // namespace

Streams::Scope::Scope(Streams& streams, int stream, std::optional<StreamHandle> adopted)
    : streams_(streams), stream_(stream), is_adopted_(adopted.has_value()), outer_(innermost) {
  const std::lock_guard guard(streams.mutex_);
  Queue& queue = streams.queues_[stream];
  if (adopted) {
    if (queue.scopes == 0) streams.chain(queue.own, *adopted);
    queue.adopted = *adopted;
    ++queue.scopes;
  }
  handle_ = queue.handle();
  innermost = this;
}

Streams::Scope::~Scope() {
  innermost = outer_;
  if (!is_adopted_) return;
  const std::lock_guard guard(streams_.mutex_);
  Queue& queue = streams_.queues_[stream_];
  try {
    if (--queue.scopes == 0) streams_.chain(queue.adopted, queue.own);
  } catch (const Error&) {
    // The context has failed, which its next use reports.
  }
}

Streams::Streams(const Driver& driver, bool overlaps_launches)
    : driver_(driver), main_(create_stream()), held_launches_(driver, main_, overlaps_launches) {
  queues_.push_back({main_});
}

/// Such streams keep in order with the legacy stream, where other code's work goes by default.
StreamHandle Streams::create_stream() const {
  StreamHandle stream = nullptr;
  driver_.check(driver_.stream_create(&stream, stream_default), "cuStreamCreate");
  return stream;
}

EventHandle Streams::create_event() const {
  EventHandle event = nullptr;
  driver_.check(driver_.event_create(&event, event_disable_timing), "cuEventCreate");
  return event;
}

int Streams::open() {
  const std::lock_guard guard(mutex_);
  auto chosen = std::ranges::find_if(closed_, [&](int stream) {
    return driver_.stream_query(queues_[stream].own) == Result::success;
  });
  if (chosen == closed_.end() && closed_.size() > most_closed) chosen = closed_.begin();
  if (chosen != closed_.end()) {
    const int stream = *chosen;
    closed_.erase(chosen);
    return stream;
  }

  if (origin_ == nullptr) {
    link_ = create_event();
    EventHandle origin = create_event();
    // In this order, any work is either noted by the thread that submits it, or before the event.
    has_side_streams = true;
    record_on(main_, origin);
    origin_ = origin;
  }
  StreamHandle stream = create_stream();
  driver_.check(driver_.stream_wait_event(stream, origin_, 0), "cuStreamWaitEvent");
  closed_.reserve(queues_.size());
  queues_.push_back({stream});
  return static_cast<int>(queues_.size()) - 1;
}

void Streams::close(int stream) noexcept {
  const std::lock_guard guard(mutex_);
  closed_.push_back(stream);
}

StreamHandle Streams::own_handle(int stream) {
  const std::lock_guard guard(mutex_);
  return queues_[stream].own;
}

/// Another thread may have held a launch back, and noted its uses in the tick that is about to end.
void Streams::submit_held(StreamHandle stream) {
  if (stream == main_ && held_launches_.size() > 0) held_launches_.submit();
}

void Streams::record_on(StreamHandle stream, EventHandle event) {
  submit_held(stream);
  driver_.check(driver_.event_record(event, stream), "cuEventRecord");
}

void Streams::chain(StreamHandle earlier, StreamHandle later) {
  record_on(earlier, link_);
  driver_.check(driver_.stream_wait_event(later, link_, 0), "cuStreamWaitEvent");
}

Clock Streams::end_tick(int stream) {
  Queue& queue = queues_[stream];
  Clock clock = queue.waited_for;
  clock.resize(queues_.size());
  clock[stream] = queue.tick++;
  return clock;
}

bool Streams::follows(int stream, const Allocation::Use& use, Access access) const {
  return use.stream == stream || (access == Access::read && use.access == Access::read) ||
         has_passed(queues_[stream].waited_for, use) || has_passed(done_, use);
}

bool Streams::is_in_order(const Uses& uses, Access access) {
  const int stream = current();
  const std::lock_guard guard(mutex_);
  return std::ranges::all_of(uses, [&](const auto& use) { return follows(stream, use, access); });
}

void Streams::await(int stream, const Uses& uses, Access access) {
  Queue& queue = queues_[stream];
  for (const Allocation::Use& use : uses) {
    if (follows(stream, use, access)) continue;
    chain(queues_[use.stream].handle(), queue.handle());
    advance(queue.waited_for, end_tick(use.stream));
  }
}

void Streams::await(const Uses& uses, Access access) {
  const std::lock_guard guard(mutex_);
  await(current(), uses, access);
}

void Streams::note(Uses& uses, Access access) {
  const int stream = current();
  const std::lock_guard guard(mutex_);
  std::erase_if(uses, [&](const Allocation::Use& use) {
    return access == Access::write || (use.stream == stream && use.access == Access::read);
  });
  uses.push_back({stream, access, queues_[stream].tick});
}

void Streams::inherit(Uses& uses, const Uses& others) {
  const std::lock_guard guard(mutex_);
  for (const Allocation::Use& other : others) {
    const auto alike = std::ranges::find_if(uses, [&](const Allocation::Use& use) {
      return use.stream == other.stream && use.access == other.access;
    });
    if (alike == uses.end()) {
      uses.push_back(other);
    } else {
      alike->tick = std::max(alike->tick, other.tick);
    }
  }
}

bool Streams::release_after(const Uses& uses, const std::function<void(StreamHandle)>& release) {
  const std::lock_guard guard(mutex_);
  const int last = uses.back().stream;
  await(last, uses, Access::write);
  if (last != main) release(queues_[last].handle());
  return last != main;
}

Clock Streams::record(EventHandle event) {
  const std::lock_guard guard(mutex_);
  record_on(current_handle(), event);
  return end_tick(current());
}

void Streams::wait(EventHandle event, const Clock& clock) {
  const std::lock_guard guard(mutex_);
  driver_.check(driver_.stream_wait_event(current_handle(), event, 0), "cuStreamWaitEvent");
  advance(queues_[current()].waited_for, clock);
}

void Streams::note_done(const Clock& clock) {
  const std::lock_guard guard(mutex_);
  advance(done_, clock);
}

void Streams::synchronize(int stream) {
  if (!has_side_streams) {
    return driver_.check(driver_.stream_synchronize(main_), "cuStreamSynchronize");
  }
  std::unique_lock guard(mutex_);
  const Queue& queue = queues_[stream];
  // Another thread's scope may end during the wait, and its adopted stream with it.
  if (queue.scopes > 0) chain(queue.adopted, queue.own);
  submit_held(queue.own);
  const Clock clock = end_tick(stream);
  guard.unlock();
  driver_.check(driver_.stream_synchronize(queue.own), "cuStreamSynchronize");
  note_done(clock);
}

void Streams::synchronize_all() {
  int count = 1;
  if (has_side_streams) {
    const std::lock_guard guard(mutex_);
    count = static_cast<int>(queues_.size());
  }
  for (int stream = 0; stream < count; ++stream) synchronize(stream);
}

}  // namespace ingot::runtime::cuda
