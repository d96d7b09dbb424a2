// What routines keep for a device: the handles, plans and tables of their libraries.
#pragma once

#include <map>
#include <memory>
#include <typeindex>

#include "runtime/os/fork.hpp"

namespace ingot::runtime {

/// One object of each type. They are destroyed before the rest of their back end.
class RoutineState {
 public:
  /// The first to ask makes it from `arguments`, under a lock, so that must be quick.
  template <class T, class... Arguments>
  T& get(Arguments&&... arguments) {
    const std::lock_guard guard(mutex_);
    std::shared_ptr<void>& object = objects_[typeid(T)];
    if (!object) object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    return *static_cast<T*>(object.get());
  }

 private:
  ForkSafeMutex<> mutex_;
  std::map<std::type_index, std::shared_ptr<void>> objects_;
};

}  // namespace ingot::runtime
