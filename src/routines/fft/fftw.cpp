// Transforms of rows on the CPU, cut into tasks by their shape alone.
#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "routines/fft/fftw_library.hpp"
#include "routines/fft/plan_cache.hpp"
#include "runtime/cpu/parts.hpp"
#include "runtime/memory/host_room.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/routine_state.hpp"

namespace ingot::routines {
namespace {

/// FFTW's planner is not thread-safe, and destroying a plan uses it too.
runtime::ForkSafeMutex<std::recursive_mutex> planner_mutex;

/// It is estimated and not measured, so that it is the same on every run.
class FftwPlan {
 public:
  /// Estimating leaves the arrays alone.
  FftwPlan(const Transform& rows, std::byte* input, std::byte* result)
      : library_(rows.dtype == complex64 ? system_fftw()->single_precision
                                         : system_fftw()->double_precision) {
    const Fftw::Dimension row{rows.lengths[0], 1, 1};
    const Fftw::Dimension batch{rows.outer, rows.input_size(), rows.result_size()};
    // FFTW aborts if it cannot allocate. A large prime takes about this many rows of tables.
    constexpr int64_t most_tables = 8;
    if (runtime::make_address_room(most_tables * row.length * info(rows.dtype).bytes)) {
      const auto plan = [&](auto planner, auto... sign) {
        return planner(1, &row, 1, &batch, input, result, sign..., Fftw::estimate);
      };
      using enum Transform::Kind;
      plan_ = rows.kind == from_real ? plan(library_.plan_guru64_dft_r2c)
              : rows.kind == to_real ? plan(library_.plan_guru64_dft_c2r)
                                     : plan(library_.plan_guru64_dft,
                                            rows.kind == forward ? Fftw::forward : Fftw::backward);
      execute_ = rows.kind == from_real ? library_.execute_dft_r2c
                 : rows.kind == to_real ? library_.execute_dft_c2r
                                        : library_.execute_dft;
    }
    if (plan_ == nullptr) fail<OutOfMemory>("fft: no room for a plan of length {}", row.length);
  }
  FftwPlan(FftwPlan&&) = delete;
  ~FftwPlan() {
    const std::lock_guard guard(planner_mutex);
    library_.destroy_plan(plan_);
  }

  /// Both are aligned to 16 bytes, as those that it was made for were.
  void execute(std::byte* input, std::byte* result) const { execute_(plan_, input, result); }

 private:
  const Fftw::Precision& library_;
  Fftw::Plan plan_ = nullptr;
  Fftw::Executor* execute_ = nullptr;
};

}  // namespace

void transform_by_fftw(const TransformArguments& arguments, Backend& cpu) {
  constexpr int64_t elements_in_a_task = 1 << 14;
  constexpr int64_t alignment = 16;
  const Transform& all = arguments.transform;
  const int64_t input_step = all.input_size() * info(all.input_dtype()).bytes;
  const int64_t result_step = all.result_size() * info(all.result_dtype()).bytes;
  const int64_t aligned_rows = alignment / std::gcd(alignment, std::gcd(input_step, result_step));
  const int64_t rows = std::min(
      all.outer, ceil_div(elements_in_a_task, all.lengths[0] * aligned_rows) * aligned_rows);
  const int64_t tasks = ceil_div(all.outer, rows);

  const auto plan_for = [&](int64_t count) {
    Transform some = all;
    some.outer = count;
    auto& plans = cpu.routine_state().get<TransformPlans<FftwPlan>>();
    const std::lock_guard guard(planner_mutex);
    return plans.get(some, arguments.input, arguments.result);
  };
  const auto usual = plan_for(rows);
  const auto last = plan_for(all.outer - (tasks - 1) * rows);
  runtime::for_each_part(tasks, tasks, [&](int64_t task, int64_t /*begin*/, int64_t /*end*/) {
    (task + 1 < tasks ? usual : last)
        ->execute(arguments.input + task * rows * input_step,
                  arguments.result + task * rows * result_step);
  });
}

}  // namespace ingot::routines
