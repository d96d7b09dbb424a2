// Transforms on a GPU. A plan owns no workspace: each call borrows one from the pool.
#include <algorithm>
#include <vector>

#include "routines/fft/cufft_library.hpp"
#include "routines/fft/plan_cache.hpp"
#include "routines/library_call.hpp"
#include "runtime/cuda/room.hpp"

namespace ingot::routines {
namespace {

/// Its context must be current whenever it is made or used.
class CufftPlan {
 public:
  CufftPlan(const Transform& transform, const Cufft& cufft) : cufft_(cufft) {
    const auto listed = [](const Shape& shape) {
      return std::vector<long long>(shape.begin(), shape.end());
    };
    using enum Transform::Kind;
    std::vector<long long> lengths = listed(transform.lengths);
    std::vector<long long> input =
        transform.kind == to_real ? listed(transform.spectrum()) : lengths;
    std::vector<long long> result =
        transform.kind == from_real ? listed(transform.spectrum()) : lengths;
    // With no extents it takes dense rows for granted, and chooses among more kernels.
    const bool is_dense = transform.inner == 1;

    Cufft::check(cufft.create(&plan_), "cufftCreate");
    Cufft::Status status = cufft.set_auto_allocation(plan_, 0);
    if (status == Cufft::Status::success) {
      status = cufft.xt_make_plan_many(
          plan_, rank(transform.lengths), lengths.data(), is_dense ? nullptr : input.data(),
          transform.inner, is_dense ? transform.input_size() : 1,
          data_type(transform.input_dtype()), is_dense ? nullptr : result.data(), transform.inner,
          is_dense ? transform.result_size() : 1, data_type(transform.result_dtype()),
          transform.outer * transform.inner, &workspace_bytes_, data_type(transform.dtype));
    }
    if (status != Cufft::Status::success) cufft.destroy(plan_);
    Cufft::check(status, "cufftXtMakePlanMany");
  }
  CufftPlan(CufftPlan&&) = delete;
  ~CufftPlan() { cufft_.destroy(plan_); }

  void execute(const TransformArguments& arguments, Backend& gpu) const {
    using enum Transform::Kind;
    const Transform::Kind kind = arguments.transform.kind;
    // The pool lends it again only to work that comes later on the stream.
    const auto workspace = gpu.allocate(std::max<int64_t>(workspace_bytes_, 1));
    Cufft::check(cufft_.set_stream(plan_, gpu.context()->stream()), "cufftSetStream");
    Cufft::check(cufft_.set_work_area(plan_, workspace->address()), "cufftSetWorkArea");
    Cufft::check(
        cufft_.xt_exec(plan_, arguments.input, arguments.result,
                       kind == forward || kind == from_real ? Cufft::forward : Cufft::inverse),
        "cufftXtExec");
  }

 private:
  const Cufft& cufft_;
  Cufft::Plan plan_ = 0;
  size_t workspace_bytes_ = 0;
};

}  // namespace

void transform_by_cufft(const TransformArguments& arguments, Backend& gpu) {
  const Cufft& cufft = *library_of(gpu, system_cufft);
  auto& plans = gpu.routine_state().get<TransformPlans<CufftPlan>>();
  cuda::with_room(gpu.memory(), [&] {
    return plans.get(arguments.transform, cufft);
  })->execute(arguments, gpu);
}

}  // namespace ingot::routines
