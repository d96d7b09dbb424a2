// The mutable part of an array, shared by all its views. Needs the graph's Lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "graph/build.hpp"
#include "ingot/device.hpp"

namespace ingot::detail {
struct Element;
}

namespace ingot::graph {

/// What the host keeps of a storage in order to read and write single elements.
class HostState {
 public:
  virtual ~HostState() = default;
};

/// Every write to a storage changes it, so a host copy is good while it stays the same. It needs no
/// Lock.
class WriteCount {
 public:
  uint64_t get() const { return std::atomic_ref(count_).load(std::memory_order_acquire); }
  /// Gives the count before.
  uint64_t add() { return std::atomic_ref(count_).fetch_add(1, std::memory_order_acq_rel); }
  /// For a loop that need see only its own thread's writes, and so may read it as a plain number.
  const uint64_t* address() const { return &count_; }

 private:
  mutable uint64_t count_ = 0;
};

/// A write repoints `node`. Earlier readers keep the old one, so order is plain data dependence.
struct Storage : Pooled<Storage> {
  Storage(NodeRef initial, Device home) : node(std::move(initial)), device(home) {
    if (node->is_external) copy_node();
  }
  Storage(Storage&&) = delete;
  ~Storage() { delete host.load(std::memory_order_relaxed); }

  NodeRef node;
  Device device;
  /// It holds a C++ number, `node->constant`, and has not been written to.
  bool is_weak = false;
  /// Whether `host` may hold writes that `node` lacks. It may be read without the Lock.
  std::atomic<bool> has_host_writes = false;
  /// Whether a loop is collecting stores for it. It may be read without the Lock.
  std::atomic<bool> has_store_buffer = false;
  /// Other code uses its memory too, so `node` never changes. It may be read without the Lock.
  std::atomic<bool> is_external = false;
  int32_t references = 0;
  WriteCount writes;
  /// It is owned, and set once. It may be read without the Lock.
  std::atomic<HostState*> host = nullptr;

  // For what indexing gives: see host/element.hpp.
  /// How many of the references are those of loose handles.
  int32_t loose_references = 0;
  /// Only those are left, so it need not keep its value. It may be read without the Lock.
  std::atomic<bool> is_abandoned = false;
  /// Its memory is the program's own, so abandoning it would free nothing.
  bool is_borrowed = false;
  /// Whether it has a first element. It may be read without the Lock.
  std::atomic<bool> has_attached_elements = false;
  detail::Element* first_element = nullptr;

 private:
  /// Out of line, so that the constructor stays small enough to inline into every operation.
  [[gnu::cold, gnu::noinline]] void copy_node() { node = make_copy(node); }
};

inline void lose_last_reference(Storage* storage) { delete storage; }

using StorageRef = Counted<Storage>;

}  // namespace ingot::graph
