// The mutable part of an array, shared by all its views. Needs the graph's Lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "graph/node.hpp"
#include "ingot/device.hpp"

namespace ingot::graph {

/// What the host keeps of a storage in order to read and write single elements.
class HostState {
 public:
  virtual ~HostState() = default;
};

/// A write repoints `node`. Earlier readers keep the old one, so order is plain data dependence.
struct Storage : Pooled<Storage> {
  Storage(NodeRef initial, Device home) : node(std::move(initial)), device(home) {}

  NodeRef node;
  Device device;
  /// It holds a C++ number, `node->constant`, and has not been written to.
  bool is_weak = false;
  /// Whether `host` may hold writes that `node` lacks. It may be read without the Lock.
  std::atomic<bool> has_host_writes = false;
  int32_t references = 0;
  /// Every write changes it, so a host copy is good while it stays the same. Readers need no Lock,
  /// since no thread reads an array while another writes to it.
  uint64_t writes = 0;
  std::unique_ptr<HostState> host;
};

class StorageRef {
 public:
  StorageRef() = default;
  explicit StorageRef(Storage* storage) : storage_(storage) {
    if (storage_ != nullptr) ++storage_->references;
  }
  StorageRef(const StorageRef& other) : StorageRef(other.storage_) {}
  StorageRef(StorageRef&& other) noexcept : storage_(std::exchange(other.storage_, nullptr)) {}
  StorageRef& operator=(StorageRef other) noexcept {
    std::swap(storage_, other.storage_);
    return *this;
  }
  ~StorageRef() {
    if (storage_ != nullptr && --storage_->references == 0) delete storage_;
  }

  Storage* get() const { return storage_; }
  Storage* operator->() const { return storage_; }
  Storage& operator*() const { return *storage_; }
  explicit operator bool() const { return storage_ != nullptr; }

 private:
  Storage* storage_ = nullptr;
};

}  // namespace ingot::graph
