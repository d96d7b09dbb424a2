// Claims about arrays that NumPy and SciPy check, so that checking takes no kernel of Ingot's.
#pragma once

#include <map>
#include <string>

#include "support/expect.hpp"

namespace ingot::test {

/// All are checked together when it is destroyed.
class NumpyClaims {
 public:
  NumpyClaims() = default;
  NumpyClaims(NumpyClaims&&) = delete;
  ~NumpyClaims();

  /// `claim` is a Python expression of the named arrays, or a tuple of several, which must be true.
  /// numpy_side/claims.py has the functions that it may use.
  void add(const std::string& claim, const std::map<std::string, Array>& arrays,
           Caller caller = Caller());

 private:
  int count_ = 0;
  std::string lines_;
  std::map<std::string, Array> arrays_;
};

/// Stored numbers in no pattern, whose parts lie between -1 and 1.
Array patternless(const Shape& shape, Dtype dtype, unsigned seed = 1);

}  // namespace ingot::test
