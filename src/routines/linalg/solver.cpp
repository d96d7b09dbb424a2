// The launches of a solver's job, and the shapes of its results.
#include "routines/linalg/solver.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"
#include "ingot/views.hpp"
#include "routines/instance.hpp"
#include "routines/library_call.hpp"
#include "routines/linalg/cusolver_library.hpp"
#include "routines/linalg/lapack_library.hpp"

namespace ingot::routines {
namespace {

using Job = SolverProblem::Job;

constexpr std::array job_names{"getrf", "trsm",  "potrf",  "geqrf", "orgqr",
                               "syevd", "gesvd", "gesvdj", "geev"};

/// The results for one matrix, in the order of Solution. A matrix's shape is (columns, rows).
struct ResultTypes {
  ResultTypes(const SolverProblem& problem, Dtype dtype)
      : factors{{problem.columns, problem.rows}, dtype},
        values{{0}, dtype},
        left{{0, 0}, dtype},
        right{{0, 0}, dtype} {
    const int64_t order = std::min(problem.rows, problem.columns);
    switch (problem.job) {
      case Job::getrf:
        values = {{order}, int32};
        left = {{1, problem.rows}, int32};
        break;
      case Job::geqrf: values.shape = {order}; break;
      case Job::syevd: values = {{order}, real_dtype(dtype)}; break;
      case Job::gesvd:
      case Job::gesvdj:
        values = {{order}, real_dtype(dtype)};
        if (problem.has_vectors) left.shape = {problem.count, problem.rows};
        break;
      case Job::geev: values.shape = {is_complex(dtype) ? order : 2 * order}; break;
      default: break;
    }
    const bool is_spectral = problem.job >= Job::gesvd;
    if (is_spectral && problem.has_vectors) right.shape = {order, order};
    if (is_spectral || (problem.job == Job::syevd && !problem.has_vectors)) factors.shape = {0, 0};
  }

  record::ResultType factors;
  record::ResultType values;
  record::ResultType left;
  record::ResultType right;
};

int64_t bytes_in(const record::ResultType& type) {
  return element_count(type.shape) * info(type.dtype).bytes;
}

std::vector<Launchable> write_job(const Call& call) {
  const auto problem = unpacked<SolverProblem>(call.parameters());
  const Dtype dtype = call.input(0).dtype;
  const int64_t item_bytes = info(dtype).bytes;
  const ResultTypes types(problem, dtype);
  const bool has_given = call.input_count() > 1;
  LibraryCall launch(
      SolverArguments{.problem = problem,
                      .dtype = dtype,
                      .steps = {has_given ? call.input(1).size / problem.batch * item_bytes : 0,
                                problem.rows * problem.columns * item_bytes, bytes_in(types.values),
                                bytes_in(types.left), bytes_in(types.right)}});
  launch.buffer(&SolverArguments::input, call.in(0))
      .buffer(&SolverArguments::values, call.out(1))
      .buffer(&SolverArguments::left, call.out(2))
      .buffer(&SolverArguments::right, call.out(3))
      .buffer(&SolverArguments::status, call.out(4));
  if (has_given) launch.buffer(&SolverArguments::given, call.in(1));
  if (bytes_in(types.factors) > 0) launch.buffer(&SolverArguments::factors, call.out(0));

  const std::string_view type = info(dtype).kernel_type;
  std::vector launches{launch.finish(
      fmt::format("{}_{}", job_names[static_cast<size_t>(problem.job)], type),
      fmt::format("matrices: {}, of {} by {}", problem.batch, problem.rows, problem.columns))};
  if (problem.job == Job::getrf && call.target.is_gpu()) {
    constexpr int64_t share = 8;
    launches.push_back(
        Instance(call.target, "pivots", "refactor_overflowed")
            .output(type, "factors", call.out(0))
            .output("i32", "pivots", call.out(1))
            .input(type, "input", call.in(0))
            .number("batch", problem.batch)
            .number("rows", problem.rows)
            .number("columns", problem.columns)
            .number("share", share)
            .finish(fmt::format("refactor_{}", type), ceil_div(problem.batch, share)));
    const int64_t size = problem.batch * problem.rows;
    launches.push_back(Instance(call.target, "pivots", "trace_rows")
                           .output("i32", "origins", call.out(2))
                           .input("i32", "pivots", call.out(1))
                           .number("size", size)
                           .number("rows", problem.rows)
                           .number("swaps", types.values.shape[0])
                           .finish("trace_rows", ceil_div(size, template_threads)));
  }
  if (problem.job == Job::trsm && !problem.has_unit_diagonal && call.target.is_gpu()) {
    const int64_t count = problem.batch * problem.columns;
    launches.push_back(
        Instance(call.target, "pivots", "resubstitute_columns")
            .output(type, "solutions", call.out(0))
            .input(type, "right_sides", call.in(0))
            .input(type, "triangles", call.in(1))
            .number("count", count)
            .number("columns", problem.columns)
            .number("side", problem.rows)
            .number("down", problem.step_down())
            .number("across", problem.step_across())
            .number("is_lower", problem.acts_as_lower() ? 1 : 0)
            .finish(fmt::format("resubstitute_{}", type), ceil_div(count, template_threads)));
  }
  return launches;
}

/// Its callers attach the rules of ops/linalg/derivatives.hpp.
constexpr Routine solver_routine{"solver", write_job, no_derivative};

}  // namespace

Solution record_job(SolverProblem problem, const Array& matrices, const Array& given) {
  const Shape& shape = matrices.shape();
  const Shape leading(std::span(shape.begin(), shape.end() - 2));
  problem.batch = element_count(leading);
  problem.rows = shape[-2];
  problem.columns = shape[-1];
  const auto batched = [&](const record::ResultType& one) {
    record::ResultType all{leading, one.dtype};
    for (const int64_t extent : one.shape) all.shape.push_back(extent);
    return all;
  };
  const ResultTypes types(problem, matrices.dtype());
  const std::vector<record::ResultType> results{
      batched(types.factors), batched(types.values), batched(types.left),
      batched(types.right),   batched({{}, int32}),  {{problem.margin()}, matrices.dtype()}};
  const auto transposed = [](const Array& a) { return swapaxes(a, -1, -2); };
  const graph::Parameters parameters = packed(problem);
  const std::vector<Array> out =
      given.size() == 0
          ? record::call(solver_routine, {transposed(matrices)}, results, parameters.words())
          : record::call(solver_routine, {transposed(matrices), given}, results,
                         parameters.words());
  return {transposed(out[0]), out[1], transposed(out[2]), transposed(out[3]), out[4]};
}

bool has_solver(Device device) {
  return device.is_cpu() ? Lapack::instance() != nullptr
                         : library_of(runtime::backend(device), system_cusolver) != nullptr;
}

void require_solver(std::string_view operation, Device device) {
  if (has_solver(device)) return;
  fail<DeviceError>("{}: on {} it needs {}", operation, device,
                    device.is_cpu() ? "LAPACK: install libopenblas0, or set INGOT_CBLAS"
                                    : "cuSOLVER: install that of CUDA 12.8 or later, or set "
                                      "INGOT_CUSOLVER");
}

SolverArguments SolverArguments::part(int64_t first, int64_t count) const {
  SolverArguments some = *this;
  some.problem.batch = count;
  some.input += first * steps.factors;
  some.given += first * steps.given;
  some.factors += first * steps.factors;
  some.values += first * steps.values;
  some.left += first * steps.left;
  some.right += first * steps.right;
  some.status += first;
  return some;
}

bool run(const SolverArguments& arguments, Backend& device) {
  SolverArguments in_place = arguments;
  const int64_t bytes = arguments.problem.batch * arguments.steps.factors;
  const int64_t margin = arguments.problem.margin() * info(arguments.dtype).bytes;
  const auto scratch = arguments.factors == nullptr ? device.allocate(bytes + margin) : nullptr;
  if (scratch) in_place.factors = scratch->address();
  (device.target().is_gpu() ? solve_by_cusolver : solve_by_lapack)(in_place, device);
  return true;
}

}  // namespace ingot::routines
