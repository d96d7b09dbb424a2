// Lets a check of gradients run a program or a script as a function of its inputs.
#pragma once

#include <ingot/array.hpp>

namespace ingot::random_programs {

class Probe {
 public:
  /// What the program is to use in place of an array that it has made on the host.
  virtual Array input(const Array& made) = 0;
  virtual void output(const Array& a) = 0;
  virtual void before_statement() = 0;

 protected:
  ~Probe() = default;
};

}  // namespace ingot::random_programs
