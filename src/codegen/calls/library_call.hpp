// Writes the launch of a library's function, and says which of its arguments the launcher fills in.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <type_traits>

#include "codegen/generate.hpp"

namespace ingot::codegen {

/// Fields are named by pointers to members: `call.buffer(&SortArguments::keys, id)`.
template <class Arguments>
class LibraryCall {
  static_assert(std::is_trivially_copyable_v<Arguments>);
  static_assert(sizeof(Arguments) <= most_argument_bytes);

 public:
  /// `arguments` holds all that is known when the plan is made.
  LibraryCall(LibraryFunction function, const Arguments& arguments) : arguments_(arguments) {
    launch_.function = function;
  }

  /// The address of an input or of the result.
  template <class T>
  LibraryCall& buffer(T* Arguments::*field, graph::InstructionId id) {
    return bind(field, Binding::Kind::buffer, id);
  }

  /// The value of a scalar, in the field's first bytes.
  template <class T>
  LibraryCall& scalar(T Arguments::*field, graph::InstructionId id) {
    return bind(field, Binding::Kind::scalar, id);
  }

  /// The memory that a call's launches share.
  template <class T>
  LibraryCall& scratch(T* Arguments::*field, int64_t bytes) {
    launch_.partial_bytes = std::max(launch_.partial_bytes, bytes);
    return bind(field, Binding::Kind::partials, -1);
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
  template <class T>
  LibraryCall& bind(T Arguments::*field, Binding::Kind kind, graph::InstructionId id) {
    const auto offset = reinterpret_cast<const std::byte*>(&(arguments_.*field)) -
                        reinterpret_cast<const std::byte*>(&arguments_);
    launch_.bindings.push_back({kind, id, static_cast<size_t>(offset)});
    return *this;
  }

  Arguments arguments_;
  Launchable launch_;
};

}  // namespace ingot::codegen
