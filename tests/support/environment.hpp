// Changing the environment for the length of a test.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace ingot::test {

/// Sets an environment variable, or unsets it, while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* outer = std::getenv(name)) outer_ = outer;
    assign(value);
  }
  ScopedVariable(ScopedVariable&&) = delete;
  ~ScopedVariable() { assign(outer_); }

 private:
  void assign(const std::optional<std::string>& value) const {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> outer_;
};

}  // namespace ingot::test
