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
#include "routines/library_call.hpp"
#include "runtime/os/environment.hpp"
#include "support/environment.hpp"
#include "support/messages.hpp"
#include "support/process.hpp"

namespace ingot::runtime {

using test::Child;
using test::expect_in_new_process;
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

/// Runs the routine that takes such arguments.
template <class Arguments>
void call_library(Backend& backend, const Arguments& arguments) {
  backend.call(routines::unpack_and_run<Arguments>, std::as_bytes(std::span(&arguments, 1)));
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
