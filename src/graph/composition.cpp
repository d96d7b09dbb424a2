#include "graph/composition.hpp"

#include <algorithm>

#include "graph/damage.hpp"
#include "graph/trace.hpp"

namespace ingot::graph {
namespace {

/// The others hold memory, or are built in a way that depends on where their inputs are stored.
bool can_be_copied(const Node& node) {
  return node.is_pending() && node.kind != Kind::call && node.kind != Kind::bitcast &&
         !is_write(node.kind) && !node.function;
}

void add_step(Composition& composition, const Node& node, Wiring step) {
  const Words words = node.parameters.words();
  std::vector<int64_t>& numbers = composition.numbers;
  std::vector<int64_t>& attributes = composition.attributes;
  numbers.push_back(node.size);
  step.first_number = static_cast<int32_t>(numbers.size());
  if (step.attribute_count > 0) step.first_attribute = static_cast<int32_t>(attributes.size());
  std::ranges::copy(words.first(step.attribute_count), std::back_inserter(attributes));
  std::ranges::copy(words.subspan(step.attribute_count), std::back_inserter(numbers));
  step.is_root = step.escapes = step.was_assigned = false;

  const auto is_argument = [&](InstructionId id) { return id < composition.argument_count; };
  if (std::ranges::any_of(step.inputs(), is_argument))
    composition.first_steps.push_back(composition.step_count());
  composition.code = static_cast<uint8_t>(composition.code * 31 + node.code + node.input_count);
  composition.can_be_one_node &=
      error_raised_by(node.kind, node.code, node.dtype, words) == DataError::none;
  composition.instructions.push_back(step);
  composition.constants.push_back(node.constant);
}

/// A node for each step, given those of the arguments. The last is `result`, unless that is null.
std::vector<NodeRef> steps_over(const Composition& composition, std::vector<NodeRef> nodes,
                                Node* result) {
  nodes.reserve(composition.instructions.size());
  for (int index = 0; index < composition.step_count(); ++index) {
    const Wiring& step = composition.steps()[index];
    std::array<NodeRef, most_inputs> room;
    std::ranges::transform(step.inputs(), room.begin(), [&](auto id) { return nodes[id]; });
    const auto inputs = std::span(room).first(step.input_count);
    const int64_t* numbers = composition.numbers.data() + step.first_number;
    const bool is_result = result != nullptr && index + 1 == composition.step_count();
    if (is_result) redefine(*result, step.kind, step.code, inputs);
    Node& node = *nodes.emplace_back(
        is_result ? NodeRef(result)
                  : make_node(step.kind, step.code, step.dtype, numbers[-1], inputs));
    node.is_fast_math = step.is_fast_math;
    node.constant = composition.constants[index];
    for (int word = 0; word < step.attribute_count; ++word)
      node.parameters.push_back(composition.attributes[step.first_attribute + word]);
    for (int word = 0; word < step.number_count; ++word) node.parameters.push_back(numbers[word]);
  }
  nodes.erase(nodes.begin(), nodes.begin() + composition.argument_count);
  return nodes;
}

}  // namespace

CompositionRef Composition::of(std::span<const NodeRef> arguments, const NodeRef& result) {
  Trace trace;
  trace.capture({&result, 1}, Target());
  const auto composition = std::make_shared<Composition>();
  composition->argument_count = static_cast<int>(arguments.size());
  composition->can_be_one_node = arguments.size() <= most_inputs;
  for (const NodeRef& argument : arguments) {
    composition->instructions.push_back({.kind = Kind::empty, .dtype = argument->dtype});
    composition->can_be_one_node &= trace.contains(*argument);
  }
  std::vector<InstructionId> places;
  for (Wiring step : trace.skeleton().instructions) {
    const Node& node = trace.own_node(static_cast<InstructionId>(places.size()));
    const auto argument = std::ranges::find(arguments, &node, &NodeRef::get);
    if (argument != arguments.end()) {
      places.push_back(static_cast<InstructionId>(argument - arguments.begin()));
      continue;
    }
    if (!can_be_copied(node)) return nullptr;
    for (InstructionId& input : std::span(step.input_ids).first(step.input_count))
      input = places[input];
    places.push_back(static_cast<InstructionId>(composition->instructions.size()));
    add_step(*composition, node, step);
  }
  return composition->step_count() > 0 ? composition : nullptr;
}

NodeRef make_composite(const CompositionRef& composition, std::span<const NodeRef> arguments) {
  const Wiring& last = composition->instructions.back();
  const int inner_steps = composition->step_count() - 1;
  reserve_serials(inner_steps);
  NodeRef node = make_node(Kind::composite, composition->code, last.dtype,
                           composition->numbers[last.first_number - 1], arguments);
  node->composition = composition;
  node->backlog += inner_steps;
  return node;
}

NodeRef make_steps(const Composition& composition, std::span<const NodeRef> arguments) {
  return steps_over(composition, {arguments.begin(), arguments.end()}, nullptr).back();
}

std::vector<NodeRef> expand(Node& composite) {
  const OffTheRecord earlier_work;
  const CompositionRef composition = composite.composition;
  std::vector<NodeRef> arguments;
  for (const Use& use : composite.input_uses()) arguments.emplace_back(use.source);
  std::vector<NodeRef> steps = steps_over(*composition, std::move(arguments), &composite);
  for (uint64_t serial = composite.serial - steps.size(); const NodeRef& step : steps) {
    step->serial = ++serial;
    step->thread_serial = composite.thread_serial;
    step->backlog = composite.backlog;
  }
  return steps;
}

}  // namespace ingot::graph
