// A counted reference to a node or a storage. The graph's Lock guards the count.
#pragma once

#include <utility>

namespace ingot::graph {

/// `T` has a count named `references`, and a function `lose_last_reference(T*)` beside it.
template <class T>
class Counted {
 public:
  Counted() = default;
  explicit Counted(T* target) : target_(target) {
    if (target_ != nullptr) ++target_->references;
  }
  Counted(const Counted& other) : Counted(other.target_) {}
  Counted(Counted&& other) noexcept : target_(std::exchange(other.target_, nullptr)) {}
  Counted& operator=(Counted other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  ~Counted() {
    if (target_ != nullptr && --target_->references == 0) lose_last_reference(target_);
  }

  T* get() const { return target_; }
  T* operator->() const { return target_; }
  T& operator*() const { return *target_; }
  explicit operator bool() const { return target_ != nullptr; }

 private:
  T* target_ = nullptr;
};

}  // namespace ingot::graph
