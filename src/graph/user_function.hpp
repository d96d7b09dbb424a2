// The text of a user's elementwise function or reduction, which nodes refer to by a number.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ingot/dtype.hpp"

namespace ingot::graph {

/// With all its dtypes decided, none of them 16-bit floating.
struct UserFunction {
  struct Parameter {
    std::string name;
    Dtype dtype;
    auto operator<=>(const Parameter&) const = default;
  };

  std::string name;
  /// What the text calls `T`.
  Dtype dtype;
  Dtype result;

  // Of an elementwise function:
  std::vector<Parameter> parameters = {};
  std::string body = {};

  // Of a reduction:
  std::string state = {};
  std::string identity = {};
  std::string map = {};
  std::string merge = {};
  std::string finish = {};

  bool is_reduction() const { return parameters.empty(); }
  auto operator<=>(const UserFunction&) const = default;
};

/// Equal functions have equal numbers and no others do, so a number stands for its text in a plan's
/// key. It does so for as long as a node or a program holds a UserFunctionRef to it.
using UserFunctionId = int32_t;
using UserFunctionRef = std::shared_ptr<const UserFunctionId>;

// These take the graph's Lock themselves.
UserFunctionRef intern(UserFunction function);
const UserFunction& user_function(UserFunctionId id);
/// Whether its text has a division that may be an integer's by zero, as far as its tokens tell.
bool may_divide_by_zero(UserFunctionId id);

}  // namespace ingot::graph
