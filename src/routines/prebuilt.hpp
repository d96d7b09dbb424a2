// A routine's CPU template, instantiated in the library itself, as the baseline of its kernel.
#pragma once

#include <cstring>
#include <memory>
#include <utility>

#include "codegen/source.hpp"

namespace ingot::routines {

using Baseline = std::shared_ptr<const codegen::BaselineKernel>;

template <auto function>
class Prebuilt;

/// It takes the arguments as an Instance lays them out: 8 bytes each. A struct of them is last.
template <class... Parameters, void (*function)(long long, Parameters...)>
class Prebuilt<function> final : public codegen::BaselineKernel {
 public:
  void run(const std::byte* arguments, std::byte* /*scratch*/, int64_t first_task,
           int64_t end_task) const noexcept override {
    [&]<size_t... place>(std::index_sequence<place...> /*places*/) {
      for (int64_t task = first_task; task < end_task; ++task) {
        function(task, field<Parameters>(arguments + 8 * place)...);
      }
    }
    (std::index_sequence_for<Parameters...>());
  }

 private:
  template <class T>
  static auto field(const std::byte* bytes) {
    using Plain = std::remove_cvref_t<T>;
    std::conditional_t<std::is_pointer_v<T> || std::is_class_v<Plain>, Plain, int64_t> value;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): it is the pointer itself that is copied.
    std::memcpy(&value, bytes, sizeof value);
    return static_cast<Plain>(value);
  }
};

template <auto function>
Baseline prebuilt() {
  return std::make_shared<Prebuilt<function>>();
}

}  // namespace ingot::routines
