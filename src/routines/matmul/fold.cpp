// The pass that folds views and epilogues into matmuls.
#include <algorithm>
#include <vector>

#include "routines/matmul/matmul.hpp"

namespace ingot::routines {
namespace {

using graph::Instruction;
using graph::InstructionId;
using graph::Kind;
using graph::Op;
using Addend = Epilogue::Addend;

/// A matmul while it is being rewritten.
struct Draft {
  Matmul matmul;
  std::vector<InstructionId> inputs;
};

class MatmulFolder {
 public:
  MatmulFolder(graph::Program& program, const Target& target)
      : program_(program), target_(target), reads_(program.size()) {
    for (const Instruction& instruction : program.instructions) {
      for (const InstructionId input : instruction.inputs()) ++reads_[input];
    }
  }

  /// In rising order, so that an epilogue grows by one operation at a time.
  void run() {
    for (InstructionId id = 0; id < program_.size(); ++id) {
      const Instruction instruction = program_[id];
      if (is_matmul(id)) {
        read_in_place(id);
      } else if (instruction.kind == Kind::map && instruction.is_fast_math &&
                 instruction.input_count == 2) {
        const auto inputs = instruction.inputs();
        if (!try_to_join(id, inputs[0], inputs[1])) try_to_join(id, inputs[1], inputs[0]);
      }
    }
  }

 private:
  bool is_matmul(InstructionId id) const {
    return program_[id].kind == Kind::call && program_.invocation(id).routine == &matmul_routine;
  }

  Draft draft_of(InstructionId id) const {
    const auto inputs = program_[id].inputs();
    return {unpacked<Matmul>(program_.invocation(id).parameters), {inputs.begin(), inputs.end()}};
  }

  void replace(InstructionId id, const Draft& draft) {
    program_.redefine_as_call(id, {&matmul_routine, packed(draft.matmul).words()}, draft.inputs);
  }

  /// How `id` shows its input under `shape`, if it is a view that strides can say so of.
  std::optional<graph::Layout> view_as(InstructionId id, const Shape& shape) const {
    if (program_[id].kind != Kind::view) return {};
    const auto [offset, extents, strides] = program_.layout(id);
    return graph::Layout{offset.specialized(), extents.specialized(), strides.specialized()}
        .reshaped(shape);
  }

  void read_in_place(InstructionId id) {
    Draft draft = draft_of(id);
    Matmul& matmul = draft.matmul;
    look_through(draft.inputs[0], matmul.a, matmul.rows, matmul.depth);
    look_through(draft.inputs[1], matmul.b, matmul.depth, matmul.columns);
    replace(id, draft);
  }

  void look_through(InstructionId& input, Matrices& matrices, int64_t rows, int64_t columns) const {
    const Instruction& view = program_[input];
    const auto layout = view_as(input, {view.size.specialized() / (rows * columns), rows, columns});
    const auto strided = layout ? Matrices::of(*layout) : std::nullopt;
    if (!strided) return;
    // Of an expression that nothing else stores, a small part is cheaper to compute than the whole.
    const Instruction& source = program_[view.input_ids[0]];
    if (!source.is_always_stored() && source.size > view.size) return;
    matrices = *strided;
    input = view.input_ids[0];
  }

  bool is_only_a_step(InstructionId id) const {
    return reads_[id] == 1 && program_[id].may_be_passed_over();
  }

  /// Makes the map `id`, of `first` and `other`, the epilogue of `first`.
  bool try_to_join(InstructionId id, InstructionId first, InstructionId other) {
    const Instruction& map = program_[id];
    if (!is_matmul(first) || !is_only_a_step(first) || program_[first].dtype != map.dtype ||
        program_[other].dtype != map.dtype) {
      return false;
    }
    Draft draft = draft_of(first);
    if (!draft.matmul.allows_epilogue || draft.matmul.epilogue.rectifies) return false;
    const bool has_joined =
        (map.is(Op::multiply) && join_factor(draft, other)) ||
        (map.is(Op::add) && (join_bias(draft, other) || join_matrix(draft, other))) ||
        (map.is(Op::maximum) && join_floor(draft, other));
    if (has_joined) replace(id, draft);
    return has_joined;
  }

  bool join_factor(Draft& draft, InstructionId factor) const {
    Epilogue& epilogue = draft.matmul.epilogue;
    if (program_[factor].kind != Kind::scalar || epilogue.alpha >= 0 ||
        epilogue.addend != Addend::none) {
      return false;
    }
    epilogue.alpha = factor;
    return true;
  }

  /// Only if the sum can go where the matrix is: a copy costs as much as a kernel that adds.
  bool join_matrix(Draft& draft, InstructionId term) const {
    Epilogue& epilogue = draft.matmul.epilogue;
    const auto ends_here = [&](InstructionId id) {
      return is_only_a_step(id) && !program_[id].escapes;
    };
    const Instruction& scaled = program_[term];
    if (epilogue.addend != Addend::none || !ends_here(term)) return false;
    InstructionId matrix = term;
    InstructionId factor = -1;
    if (scaled.is(Op::multiply) && scaled.is_fast_math) {
      factor = scaled.input_ids[0];
      matrix = scaled.input_ids[1];
      if (program_[factor].kind != Kind::scalar) std::swap(factor, matrix);
      if (program_[factor].kind != Kind::scalar || program_[factor].dtype != scaled.dtype) {
        return false;
      }
    }
    const Matmul& matmul = draft.matmul;
    if (!ends_here(matrix) || !program_[matrix].is_always_stored() ||
        program_[matrix].dtype != scaled.dtype ||
        program_[matrix].size != matmul.batch * matmul.rows * matmul.columns) {
      return false;
    }
    epilogue.addend = Addend::matrix;
    epilogue.beta = factor;
    draft.inputs.push_back(matrix);
    return true;
  }

  bool join_bias(Draft& draft, InstructionId term) const {
    Matmul& matmul = draft.matmul;
    if (matmul.epilogue.addend != Addend::none ||
        !suits_cublas_lt(matmul, program_[term].dtype, target_) ||
        program_[term].size != matmul.rows * matmul.columns) {
      return false;
    }
    const auto layout = view_as(term, {matmul.rows, matmul.columns});
    if (!layout || layout->strides != Shape{0, 1}) return false;
    const InstructionId source = program_[term].input_ids[0];
    if (!program_[source].is_always_stored() && program_[source].size > matmul.columns) {
      return false;
    }
    matmul.epilogue.addend = Addend::bias;
    matmul.epilogue.bias_offset = layout->offset;
    draft.inputs.push_back(source);
    return true;
  }

  bool join_floor(Draft& draft, InstructionId floor) const {
    Epilogue& epilogue = draft.matmul.epilogue;
    if (!program_[floor].is_known_zero() || epilogue.addend == Addend::matrix ||
        !suits_cublas_lt(draft.matmul, program_[floor].dtype, target_)) {
      return false;
    }
    epilogue.rectifies = true;
    return true;
  }

  graph::Program& program_;
  const Target& target_;
  /// For each instruction, how many inputs of others it is.
  std::vector<int> reads_;
};

}  // namespace

void fold_into_matmul(graph::Program& program, const Target& target) {
  MatmulFolder(program, target).run();
}

}  // namespace ingot::routines
