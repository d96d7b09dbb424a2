// What the runtime's tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "ingot/errors.hpp"
#include "runtime/backend.hpp"
#include "runtime/environment.hpp"
#include "support/environment.hpp"
#include "support/messages.hpp"

namespace ingot::runtime {

using test::ScopedVariable;

/// Matches a callable that throws an `ErrorType` whose message has all of `parts`.
template <class ErrorType, class... Parts>
auto throws(const Parts&... parts) {
  const auto note = [](const ErrorType& error) {
    test::note_checked(error);
    return true;
  };
  const auto message = testing::AllOf(testing::HasSubstr(parts)...);
  return testing::Throws<ErrorType>(
      testing::AllOf(testing::Property(&std::exception::what, message), testing::Truly(note)));
}

/// Runs checks in a forked child, which is killed if it hangs.
class Child {
 public:
  explicit Child(const std::function<void()>& checks) {
    std::fflush(nullptr);
    id_ = fork();
    if (id_ != 0) return;
    constexpr unsigned patience_seconds = 120;
    alarm(patience_seconds);
    EXPECT_NO_THROW(checks());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);
  }

  /// Waits for it.
  [[nodiscard]] bool passed() const {
    int status = 0;
    return waitpid(id_, &status, 0) == id_ && status == 0;
  }

 private:
  pid_t id_ = -1;
};

inline void on_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(body, index);
}

inline std::shared_ptr<const LoadedKernel> load_one(auto& loader, const codegen::Source& source) {
  const codegen::Source* pointer = &source;
  return loader.load({&pointer, 1}).front();
}

template <class Arguments>
void launch(Backend& backend, const LoadedKernel& kernel, codegen::Grid grid,
            const Arguments& arguments) {
  alignas(16) const Arguments aligned = arguments;
  backend.launch(kernel, grid, std::as_bytes(std::span(&aligned, 1)));
}

template <class T>
std::unique_ptr<Allocation> upload(Backend& backend, const std::vector<T>& values) {
  auto allocation = backend.allocate(values.size() * sizeof(T));
  backend.upload(allocation->address(), values.data(), allocation->bytes());
  return allocation;
}

template <class T>
std::vector<T> download(Backend& backend, const Allocation& allocation) {
  std::vector<T> values(allocation.bytes() / sizeof(T));
  backend.download(values.data(), allocation.address(), allocation.bytes());
  return values;
}

}  // namespace ingot::runtime
