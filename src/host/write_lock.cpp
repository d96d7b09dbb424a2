#include "host/write_lock.hpp"

#include <utility>

#include "eval/turn.hpp"
#include "graph/lock.hpp"

namespace ingot::host {

WriteLock::WriteLock(const graph::Storage& shared) {
  {
    const graph::Lock lock;
    begin_ = reinterpret_cast<uintptr_t>(shared.node->allocation->address());
    end_ = begin_ + shared.node->allocation->bytes();
  }
  evaluation::Turn turn;
  while (overlaps_another()) turn.await_end();
  earlier_ = std::exchange(latest, this);
  runtime::ForkLock::lock();
  evaluation::Callbacks::hold();
}

WriteLock::~WriteLock() {
  const evaluation::Turn turn;
  evaluation::Callbacks::let_go();
  runtime::ForkLock::unlock();
  WriteLock** link = &latest;
  while (*link != this) link = &(*link)->earlier_;
  *link = earlier_;
  evaluation::Turn::announce_end();
}

bool WriteLock::overlaps_another() const {
  for (const WriteLock* other = latest; other != nullptr; other = other->earlier_) {
    if (other->begin_ < end_ && begin_ < other->end_) return true;
  }
  return false;
}

}  // namespace ingot::host
