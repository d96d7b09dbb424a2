// Writes the launch of a library's function, and says which of its arguments the launcher fills in.
#pragma once

#include <array>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <type_traits>

#include "core/float_mode.hpp"
#include "routines/routine.hpp"
#include "runtime/routine_state.hpp"

namespace ingot::routines {

/// Gives a GPU library's table of functions, which it loads on first use, or null if none suits.
template <class Table>
using Loader = std::function<const Table*(const cuda::Platform&)>;

/// The table that `load` gives, unless the GPU has another Loader already, as in tests.
template <class Table>
const Table* library_of(Backend& gpu, const Table* (*load)(const cuda::Platform&)) {
  const DefaultFloatMode float_mode;
  return gpu.routine_state().get<Loader<Table>>(load)(gpu.context()->platform());
}

/// The codegen::LibraryFunction of a struct of arguments. Its routine declares the `run`.
template <class Arguments>
bool unpack_and_run(Backend& device, std::span<const std::byte> bytes) {
  Arguments arguments;
  std::memcpy(&arguments, bytes.data(), sizeof arguments);
  return run(arguments, device);
}

/// Fields are named by pointers to members: `launch.buffer(&SortArguments::in, call.in(0))`.
template <class Arguments>
class LibraryCall {
  static_assert(std::is_trivially_copyable_v<Arguments>);
  static_assert(sizeof(Arguments) <= codegen::most_argument_bytes);

 public:
  /// `arguments` holds all that is known when the plan is made.
  explicit LibraryCall(const Arguments& arguments) : arguments_(arguments) {
    launch_.function = unpack_and_run<Arguments>;
  }

  /// The address of an input or of a result.
  template <class T>
  LibraryCall& buffer(T* Arguments::*field, Place place) {
    return bind(&(arguments_.*field), Binding::Kind::buffer, place);
  }

  /// The same, for an element of an array of addresses.
  template <class T, size_t count>
  LibraryCall& buffer(std::array<T*, count> Arguments::*field, size_t index, Place place) {
    return bind(&(arguments_.*field)[index], Binding::Kind::buffer, place);
  }

  /// The memory that a call's launches share.
  template <class T>
  LibraryCall& scratch(T* Arguments::*field, int64_t bytes) {
    launch_.partial_bytes = bytes;
    return bind(&(arguments_.*field), Binding::Kind::partials, {});
  }

  /// The value of a scalar, in the field's first bytes.
  template <class T>
  LibraryCall& scalar(T Arguments::*field, graph::InstructionId id) {
    return bind(&(arguments_.*field), Binding::Kind::scalar, {id});
  }

  /// `name` and the one line of `description` are for people.
  Launchable finish(std::string name, const std::string& description) const {
    Launchable launch = launch_;
    const auto bytes = std::as_bytes(std::span(&arguments_, 1));
    launch.arguments.assign(bytes.begin(), bytes.end());
    launch.source = {.name = std::move(name), .text = "", .description = description + "\n"};
    return launch;
  }

 private:
  LibraryCall& bind(const void* field, Binding::Kind kind, Place place) {
    const auto offset =
        static_cast<const std::byte*>(field) - reinterpret_cast<const std::byte*>(&arguments_);
    launch_.bindings.push_back({kind, place.buffer, static_cast<size_t>(offset), place.start});
    return *this;
  }

  Arguments arguments_;
  Launchable launch_;
};

}  // namespace ingot::routines
