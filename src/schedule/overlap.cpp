#include "schedule/overlap.hpp"

#include <algorithm>

#include "schedule/lower.hpp"

namespace ingot::schedule {
namespace {

/// Whether `a` at one point can equal `b` at any other. It errs towards yes.
bool may_meet(const IndexAlgebra& indices, const Affine& a, const Affine& b) {
  // Seek x and y with a(x) - b(y) = 0: a sum of terms that vary independently.
  std::vector<Term> terms = a.terms;
  for (const Term& term : b.terms) terms.push_back({term.variable, -term.coefficient});
  const Affine difference{a.constant - b.constant, terms};
  const Range whole = indices.range(difference);
  if (whole.low > 0 || whole.high < 0) return false;

  // A GCD dependence test: modulo a stride its multiples drop out, so a[0::2] never meets a[1::2].
  return std::none_of(terms.begin(), terms.end(), [&](const Term& stride) {
    const SymInt modulus = abs(stride.coefficient);
    Affine residue{difference.constant, terms};
    for (Term& term : residue.terms) term.coefficient %= modulus;
    const Range range = indices.range(residue);
    const SymInt past_a_multiple = (range.low % modulus + modulus) % modulus;
    return past_a_multiple > 0 && past_a_multiple + (range.high - range.low) < modulus;
  });
}

bool reads_what_it_changes(const graph::Program& program, const Kernel& kernel,
                           InstructionId write) {
  if (kernel.domain_rank == 0) return false;
  const Store& store = kernel.stores.front();
  return std::any_of(kernel.values.begin(), kernel.values.end(), [&](const Value& value) {
    if (value.kind != Value::Kind::load ||
        kernel.operands[value.slot].instruction != program[write].input_ids[0]) {
      return false;
    }
    if (program[write].kind == graph::Kind::scatter || value.dtype != program[write].dtype) {
      return true;
    }
    return value.index != store.index && may_meet(kernel.indices, value.index, store.index);
  });
}

/// Marks in `overlapping` each input of a write that reads the old value at a position that another
/// point of the write may change, unless a copy of the old value would be as small.
/// Returns whether it marked any.
bool mark_overlapping_inputs(const graph::Program& program, const Staging& staging,
                             std::vector<bool>& overlapping) {
  bool has_marked = false;
  for (const Stage& stage : staging.stages) {
    const graph::Instruction& write = program[stage.result];
    // An old value that lives on is never changed.
    if (!write.is_write() || staging.is_retained[write.input_ids[0]]) continue;
    // One at a time, since storing the value may be enough. The write goes to a copy instead if
    // that takes no more memory, or if an input is the old buffer itself and no mark would help.
    for (const InstructionId input : write.inputs().subspan(1)) {
      if (staging.is_stored[input] || program[input].input_count == 0) continue;
      if (program[input].bytes() >= write.bytes()) break;
      const KernelRequest alone{domain_of(program, stage.result), {stage.result}, {stage.result}};
      const Kernel kernel = lower(program, staging.is_stored, alone);
      if (!reads_what_it_changes(program, kernel, stage.result)) break;
      overlapping[input] = true;
      has_marked = true;
      break;
    }
  }
  return has_marked;
}

}  // namespace

Staging choose_safe_stages(const graph::Program& program, const Target& target) {
  std::vector<bool> overlapping(program.size());
  while (true) {
    Staging staging = choose_stages(program, overlapping, target);
    if (!mark_overlapping_inputs(program, staging, overlapping)) return staging;
  }
}

bool can_write_in_place(const graph::Program& program, const Kernel& kernel, InstructionId write) {
  const auto inputs = program[write].inputs();
  return std::count(inputs.begin(), inputs.end(), inputs.front()) == 1 &&
         !reads_what_it_changes(program, kernel, write);
}

}  // namespace ingot::schedule
