// A few memory-bound operations over many shapes, axes and dtypes, to find the cliffs between the
// workloads.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "workloads.hpp"

namespace ingot::bench {

struct SweepCase {
  enum class Operation { add, add_transposed, sum, max, var, softmax };

  Operation operation;
  Dtype dtype;
  Shape shape;
  /// Whether the operands are `parent(ellipsis, slice(1, _))`, whose rows start off alignment.
  bool unaligned = false;
  int axis = 0;

  bool is_reduction() const { return operation >= Operation::sum; }
  /// Such as "sum/float32/8191x8193/axis0/unaligned".
  std::string name() const;
  /// Of the arrays that the operands are cut from.
  std::vector<Input> parents() const;
  Computation computation() const;
  /// What must be read and written. A softmax row too long to stay on chip is read twice.
  std::int64_t floor_bytes() const;
};

/// The cases whose names contain any of `filters`, or all of them if there are none.
std::vector<SweepCase> sweep_cases(double scale, const std::vector<std::string>& filters = {});

/// Random data for a sweep: the cases of a dtype all view the same two buffers.
class SweepData {
 public:
  explicit SweepData(const std::vector<SweepCase>& cases);

  Arrays parents(const SweepCase& sweep_case) const;

  /// Runs the case, and throws Mismatch unless samples of its result match plain loops.
  void verify(const SweepCase& sweep_case);

 private:
  std::map<Dtype, Arrays> buffers_;
  /// Of the dtype that was verified last.
  std::map<Dtype, std::vector<std::vector<float>>> host_copies_;
};

/// Runs every case once from several threads, so that their kernels compile side by side.
void warm_up(const std::vector<SweepCase>& cases, const SweepData& data);

/// Bytes read and written per second by the simplest kernel: negating float32 elements.
double measure_copy_rate(double scale);

}  // namespace ingot::bench
