// Comparing expressions over a few small operands with what NumPy makes of them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {

/// Views of one array. numpy_side/expressions.py has the same under the same names.
struct Operands {
  explicit Operands(Dtype dtype);

  Array flat;     ///< (24,)
  Array cube;     ///< (2, 3, 4)
  Array matrix;   ///< (3, 4), transposed and with gaps
  Array vector;   ///< (4,)
  Array triple;   ///< (3,), reversed
  Array single;   ///< ()
  Array nothing;  ///< (0, 4)
};

struct NumpyCase {
  std::string_view in_python;
  Array (*in_ingot)(const Operands&);
};

/// For every dtype, each case has NumPy's shape and dtype, or both refuse it. Values cost kernels,
/// so they are compared for one dtype a case, which is `only` if that is given, or for all of them
/// under INGOT_TEST_EVERY_DTYPE.
void expect_as_in_numpy(const std::vector<NumpyCase>& cases, std::optional<Dtype> only = {});

}  // namespace ingot::test
