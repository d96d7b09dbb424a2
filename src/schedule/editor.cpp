#include "schedule/editor.hpp"

#include <algorithm>
#include <array>

namespace ingot::schedule {

using graph::Instruction;
using graph::Kind;

InstructionId Editor::add(Kind kind, InstructionId model, SymInt size,
                          std::span<const InstructionId> inputs) {
  Instruction added{};
  added.kind = kind;
  added.dtype = program_[model].dtype;
  added.alignment = graph::widest_access;
  added.input_count = static_cast<uint8_t>(inputs.size());
  std::ranges::copy(inputs, added.input_ids.begin());
  added.size = size;
  program_.instructions.push_back(added);
  return program_.size() - 1;
}

void Editor::set_layout(InstructionId id, const graph::SymLayout& layout) {
  const auto [offset, shape, strides] = layout.collapsed();
  std::vector<SymInt>& numbers = program_.number_words;
  program_.instructions[id].first_number = static_cast<int32_t>(numbers.size());
  program_.instructions[id].number_count = 1 + 2 * rank(shape);
  numbers.push_back(offset);
  for (int axis = 0; axis < rank(shape); ++axis) {
    numbers.insert(numbers.end(), {shape[axis], strides[axis]});
  }
}

InstructionId Editor::empty_like(InstructionId model, std::optional<SymInt> size) {
  return add(Kind::empty, model, size.value_or(program_[model].size), {});
}

InstructionId Editor::view(InstructionId source, const graph::SymLayout& layout) {
  const SymInt size = element_count(layout.shape);
  // Offsets into a buffer may count from its anchor, and so tell nothing.
  if (size == program_[source].size && layout.is_contiguous() &&
      program_[source].kind != Kind::buffer) {
    return source;
  }
  const InstructionId id = add(Kind::view, source, size, {&source, 1});
  set_layout(id, layout);
  return id;
}

InstructionId Editor::operation_like(InstructionId model, SymInt size,
                                     std::span<const InstructionId> inputs) {
  const InstructionId id = add(program_[model].kind, model, size, inputs);
  Instruction& added = program_.instructions[id];
  added.code = program_[model].code;
  added.is_fast_math = program_[model].is_fast_math;
  added.first_attribute = program_[model].first_attribute;
  added.attribute_count = program_[model].attribute_count;
  return id;
}

InstructionId Editor::reduce_like(InstructionId model, InstructionId input,
                                  const graph::IterationDomain& domain) {
  const auto [shape, reduced] = graph::IterationDomain::collapse(domain.shape, domain.reduced);
  const InstructionId id = operation_like(model, domain.rows(), {&input, 1});
  Instruction& added = program_.instructions[id];
  added.first_attribute = static_cast<int32_t>(program_.attribute_words.size());
  added.attribute_count = 1;
  // The rest of the word may name a user's function.
  const int64_t rest = program_.attributes(model)[0] - program_.reduced_shape(model).reduced;
  program_.attribute_words.push_back(rest + reduced);
  added.first_number = static_cast<int32_t>(program_.number_words.size());
  added.number_count = rank(shape);
  std::ranges::copy(shape, std::back_inserter(program_.number_words));
  return id;
}

InstructionId Editor::update(InstructionId old, InstructionId value,
                             const graph::SymLayout& layout) {
  const InstructionId id = add(Kind::update, old, program_[old].size, std::array{old, value});
  program_.instructions[id].alignment = program_[old].alignment;
  set_layout(id, layout);
  return id;
}

InstructionId Editor::update_cell(InstructionId old, InstructionId value,
                                  const graph::SymLayout& layout) {
  const InstructionId id = update(old, value, layout);
  program_.instructions[id].is_cell = true;
  return id;
}

void Editor::set_input(InstructionId id, int index, InstructionId input) {
  has_changed_ |= std::exchange(program_.instructions[id].input_ids[index], input) != input;
}

void Editor::redefine(InstructionId id, InstructionId model) {
  const Instruction old = std::exchange(program_.instructions[id], program_[model]);
  Instruction& now = program_.instructions[id];
  now.is_root = old.is_root;
  now.escapes = old.escapes;
  now.was_assigned = old.was_assigned;
  now.traced_id = old.traced_id;
  now.has_dropped_reader = old.has_dropped_reader;
  has_changed_ = true;
}

std::vector<InstructionId> Editor::needed_in_order() const {
  std::vector<InstructionId> order;
  std::vector<bool> is_placed(program_.size());
  for (InstructionId root = 0; root < old_size_; ++root) {
    if (!program_[root].is_root) continue;
    for (std::vector<InstructionId> stack{root}; !stack.empty();) {
      const InstructionId id = stack.back();
      const auto inputs = program_[id].inputs();
      const auto missing = std::ranges::find_if(inputs, [&](auto in) { return !is_placed[in]; });
      if (missing != inputs.end()) {
        stack.push_back(*missing);
        continue;
      }
      if (!is_placed[id]) order.push_back(id);
      is_placed[id] = true;
      stack.pop_back();
    }
  }
  return order;
}

/// The graph still has the readers that the program loses, and some of them outlive the plan.
void Editor::note_dropped_readers(std::span<const InstructionId> new_ids) {
  const std::vector<graph::Wiring>& traced = program_.traced;
  std::vector<Instruction*> kept(traced.size());
  for (InstructionId id = 0; id < old_size_; ++id) {
    Instruction& instruction = program_.instructions[id];
    if (new_ids[id] >= 0 && instruction.traced_id >= 0) kept[instruction.traced_id] = &instruction;
  }
  std::vector<bool> may_survive(traced.size());
  for (auto id = std::ssize(traced) - 1; id >= 0; --id) {
    Instruction* here = kept[id];
    const bool survives = may_survive[id] || traced[id].escapes;
    const bool is_stored =
        here != nullptr && (here->is_root || here->is_write() || here->kind == Kind::call);
    if (survives && here != nullptr && (is_stored || here->kind == Kind::reduce)) {
      here->escapes = true;
    }
    for (const InstructionId input : traced[id].inputs()) {
      if (survives && !is_stored) may_survive[input] = true;
      if (here == nullptr && kept[input] != nullptr) kept[input]->has_dropped_reader = true;
    }
  }
}

void Editor::finish() {
  if (!has_changed_) return program_.instructions.resize(old_size_);
  const std::vector<InstructionId> order = needed_in_order();
  std::vector<InstructionId> new_ids(program_.size(), -1);
  for (InstructionId place = 0; place < std::ssize(order); ++place) new_ids[order[place]] = place;
  note_dropped_readers(new_ids);

  std::vector<Instruction> instructions;
  instructions.reserve(order.size());
  for (const InstructionId id : order) {
    Instruction& moved = instructions.emplace_back(program_[id]);
    for (int index = 0; index < moved.input_count; ++index) {
      moved.input_ids[index] = new_ids[moved.input_ids[index]];
    }
  }
  program_.instructions = std::move(instructions);
}

}  // namespace ingot::schedule
