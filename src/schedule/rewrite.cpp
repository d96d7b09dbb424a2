#include "schedule/rewrite.hpp"

#include <algorithm>

#include "schedule/rows.hpp"

namespace ingot::schedule {
namespace {

using graph::InstructionId;
using graph::Kind;
using graph::Program;

bool have_same_parameters(const Program& program, InstructionId a, InstructionId b) {
  return std::ranges::equal(program.attributes(a), program.attributes(b)) &&
         std::ranges::equal(program.numbers(a), program.numbers(b));
}

/// Each read of a sliced array makes a view of its own, and each reduction its own cast.
bool are_equivalent(const Program& program, InstructionId a, InstructionId b) {
  while (a != b) {
    const bool are_alike = program[a].kind == program[b].kind &&
                           program[a].code == program[b].code &&
                           program[a].dtype == program[b].dtype && program[a].input_count == 1 &&
                           have_same_parameters(program, a, b);
    if (!are_alike) return false;
    a = program[a].input_ids[0];
    b = program[b].input_ids[0];
  }
  return true;
}

/// Whether `layout` gives each point of `domain` the result of its own row.
bool broadcasts_rows(const graph::SymLayout& layout, const graph::IterationDomain& domain) {
  const graph::SymLayout wanted =
      graph::SymLayout::row_major(domain.kept_shape()).broadcast_to(domain.shape).collapsed();
  return layout.offset == 0 && layout.shape == wanted.shape && layout.strides == wanted.strides;
}

/// Whether `id` is the maximum of `x` over the rows that `sum` reduces, broadcast along them.
bool is_row_maximum(const Program& program, InstructionId id, InstructionId x, InstructionId sum) {
  const graph::IterationDomain domain = program.reduced_shape(sum);
  if (program[id].kind == Kind::view) {
    if (!broadcasts_rows(program.layout(id), domain)) return false;
    id = program[id].input_ids[0];
  }
  return program[id].is(graph::Reducer::maximum) && have_same_parameters(program, id, sum) &&
         are_equivalent(program, program[id].input_ids[0], x);
}

}  // namespace

void rescale_exp_sums(Program& program, const Target& target) {
  if (!target.is_gpu()) return;
  for (InstructionId id = 0; id < program.size(); ++id) {
    graph::Instruction& sum = program.instructions[id];
    const bool omits_greatest = sum.is(graph::Reducer::sum_but_greatest);
    if (!(sum.is(graph::Reducer::sum) || omits_greatest) || !is_floating(sum.dtype)) continue;
    const graph::Instruction& exponential = program[sum.input_ids[0]];
    if (!exponential.is(graph::Op::exp)) continue;
    const graph::Instruction& difference = program[exponential.input_ids[0]];
    if (!difference.is(graph::Op::subtract)) continue;
    const InstructionId x = difference.input_ids[0];
    const graph::IterationDomain domain = program.reduced_shape(id);
    if (rows_stay_on_chip(domain, target) ||
        !is_row_maximum(program, difference.input_ids[1], x, id)) {
      continue;
    }
    sum.code = static_cast<uint8_t>(omits_greatest ? graph::Reducer::shifted_exp_sum_but_greatest
                                                   : graph::Reducer::shifted_exp_sum);
    sum.input_ids[0] = x;
  }
}

}  // namespace ingot::schedule
