// The mutable part of an array, shared by all its views. Needs the graph's Lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "graph/build.hpp"
#include "ingot/device.hpp"

namespace ingot::graph {

/// What the host keeps of a storage in order to read and write single elements.
class HostState {
 public:
  virtual ~HostState() = default;
};

/// A write repoints `node`. Earlier readers keep the old one, so order is plain data dependence.
struct Storage : Pooled<Storage> {
  Storage(NodeRef initial, Device home) : node(std::move(initial)), device(home) {
    if (node->is_fixed) copy_node();
  }

  NodeRef node;
  Device device;
  /// It holds a C++ number, `node->constant`, and has not been written to.
  bool is_weak = false;
  /// Whether `host` may hold writes that `node` lacks. It may be read without the Lock.
  std::atomic<bool> has_host_writes = false;
  /// Other code uses its memory too, so `node` is a fixed buffer. It may be read without the Lock.
  std::atomic<bool> is_shared = false;
  int32_t references = 0;
  /// Every write changes it, so a host copy is good while it stays the same. Readers need no Lock,
  /// since no thread reads an array while another writes to it.
  uint64_t writes = 0;
  std::unique_ptr<HostState> host;

 private:
  /// Out of line, so that the constructor stays small enough to inline into every operation.
  [[gnu::cold, gnu::noinline]] void copy_node() { node = make_copy(std::move(node)); }
};

inline void lose_last_reference(Storage* storage) { delete storage; }

using StorageRef = Counted<Storage>;

}  // namespace ingot::graph
