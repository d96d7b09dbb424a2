#include "routines/linalg/small_matrices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "routines/element_function.hpp"
#include "routines/linalg/baseline.hpp"

namespace ingot::routines {
namespace {

constexpr std::array small_job_names{"lu",    "cholesky",   "invert", "solve",
                                     "lower", "unit_lower", "upper",  "unit_upper"};

/// As recorded, it has no prologues.
struct SmallProblem {
  static constexpr size_t recorded_words = 4;

  static SmallProblem unpack(graph::Words words) {
    graph::Words rest = words.subspan(recorded_words);
    return {static_cast<SmallJob>(words[0]), static_cast<Dtype>(words[1]), words[2], words[3],
            ElementFunction::unpack(rest),   ElementFunction::unpack(rest)};
  }

  SmallJob job;
  Dtype dtype;
  int64_t side;
  /// Of a result.
  int64_t columns;
  ElementFunction matrix_prologue;
  ElementFunction right_side_prologue;
};

/// How many a block or a task takes.
int64_t matrices_in_a_share(const SmallProblem& problem, const Target& target) {
  const int64_t size = problem.side * problem.side;
  if (!target.is_gpu()) return ceil_div(target.medium_points / 2, size * problem.side);
  // Small blocks let some load while others compute.
  constexpr int64_t shared_bytes = 36 << 10;
  const auto fitting =
      static_cast<uint64_t>(shared_bytes / ((size | 1) * info(problem.dtype).bytes));
  return std::min<int64_t>(static_cast<int64_t>(std::bit_floor(fitting)), 2 * warp_size);
}

std::vector<Launchable> write_small_job(const Call& call) {
  const SmallProblem problem = SmallProblem::unpack(call.parameters());
  const bool is_gpu = call.target.is_gpu();
  const std::string_view type = info(problem.dtype).kernel_type;
  const std::string_view job = small_job_names[static_cast<size_t>(problem.job)];
  const int64_t batch = call.input(0).size / (problem.side * problem.side);
  const int64_t matrices = matrices_in_a_share(problem, call.target);
  // Wide right sides are shared out too, and each share factors its matrices again.
  constexpr int64_t columns_in_a_share = 2048;
  const int64_t most_columns =
      std::max(problem.side, columns_in_a_share / std::min(batch, matrices));
  constexpr int threads = 2 * warp_size;

  const std::string constants = fmt::format("SmallJob::{}, {}, {}", job, problem.side, matrices);
  Instance instance(
      call.target, "small_matrices",
      is_gpu ? fmt::format("solve_small<{}, {}, {}>", type, constants, threads) : "solve_small");
  const auto operand = [&](std::string_view name, int input, const ElementFunction& prologue) {
    instance.input(info(call.input(input).dtype).kernel_type, name, call.in(input));
    if (is_gpu) prologue.apply(call, instance);
  };
  operand("a", 0, problem.matrix_prologue);
  // A job without right sides never reads them.
  operand("b", has_right_sides(problem.job) ? 1 : 0, problem.right_side_prologue);
  instance.output(type, "results", call.out(0))
      .output("bool", "has_failed", call.out(1))
      .output("bool", "has_odd_swaps", call.out(2))
      .output("i32", "origins", call.out(3))
      .number("batch", batch)
      .number("columns", problem.columns)
      .number("most_columns", most_columns)
      .launch_bounds(threads, 0);
  if (!is_gpu) {
    // The baseline reads these three, which the compiled kernel has as constants.
    instance.number("job", static_cast<int64_t>(problem.job)).take_back();
    instance.number("side", problem.side).take_back();
    instance.number("most_matrices", matrices).take_back();
    instance.baseline(small_job_baseline(problem.dtype)).pass(constants);
  }
  return {instance.finish(fmt::format("{0}_{1}x{1}_{2}", job, problem.side, type),
                          ceil_div(batch, matrices) * ceil_div(problem.columns, most_columns))};
}

void fold_into_small_jobs(graph::Program& program, const Target& target);

/// Its callers attach the rules of ops/linalg/derivatives.hpp.
constexpr Routine small_job_routine{.name = "small_matrices",
                                    .launches = write_small_job,
                                    .derivative = no_derivative,
                                    .fold = fold_into_small_jobs};

/// Gives a large batch on a GPU the elementwise work before it. What comes after joins the kernel
/// that checks for failures.
void fold_into_small_jobs(graph::Program& program, const Target& target) {
  if (!target.is_gpu()) return;
  const Neighbours around(program, target);
  for (graph::InstructionId id = 0; id < program.size(); ++id) {
    if (program[id].kind != graph::Kind::call) continue;
    const graph::Invocation call = program.invocation(id);
    // Each expression is another long compile.
    if (call.routine != &small_job_routine ||
        program[program[id].input_ids[0]].size < target.large_points) {
      continue;
    }
    graph::Parameters parameters;
    for (const int64_t word : call.parameters) parameters.push_back(word);
    std::vector<graph::InstructionId> inputs(program[id].inputs().begin(),
                                             program[id].inputs().end());
    for (int operand = 0; operand < program[id].input_count; ++operand) {
      ElementFunction::take_prologue(around, operand, ElementFunction::widest_element, inputs)
          .pack(parameters);
    }
    program.redefine_as_call(id, {call.routine, parameters.words(), call.result_starts}, inputs);
  }
}

}  // namespace

SmallSolution record_small_job(SmallJob job, const Array& a, const Array& b) {
  const Shape& shape = has_right_sides(job) ? b.shape() : a.shape();
  const Shape batch(std::span(shape.begin(), shape.end() - 2));
  Shape column = shape;
  column[-1] = 1;
  const bool is_lu = job == SmallJob::lu;
  const std::vector<record::ResultType> results{{shape, a.dtype()},
                                                {batch, bool_},
                                                {is_lu ? batch : Shape{0}, bool_},
                                                {is_lu ? column : Shape{0}, int32}};
  const std::array<int64_t, SmallProblem::recorded_words> words{
      static_cast<int64_t>(job), static_cast<int64_t>(a.dtype()), a.shape(-1), shape[-1]};
  const std::vector<Array> out = has_right_sides(job)
                                     ? record::call(small_job_routine, {a, b}, results, words)
                                     : record::call(small_job_routine, {a}, results, words);
  return {out[0], out[1], out[2], out[3]};
}

}  // namespace ingot::routines
