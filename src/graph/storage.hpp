// The mutable part of an array, shared by all its views. Needs the graph's Lock.
#pragma once

#include <cstdint>
#include <utility>

#include "graph/node.hpp"
#include "ingot/device.hpp"

namespace ingot::graph {

/// A write repoints `node`. Earlier readers keep the old one, so order is plain data dependence.
struct Storage : Pooled<Storage> {
  Storage(NodeRef initial, Device home) : node(std::move(initial)), device(home) {}

  NodeRef node;
  Device device;
  /// It holds a C++ number, `node->constant`, and has not been written to.
  bool is_weak = false;
  int32_t references = 0;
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

 private:
  Storage* storage_ = nullptr;
};

}  // namespace ingot::graph
