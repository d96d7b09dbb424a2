#include "routines/element_function.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "codegen/spelling.hpp"
#include "graph/damage.hpp"
#include "schedule/compile_cost.hpp"

namespace ingot::routines {
namespace {

using graph::InstructionId;

/// A template has some 64 copies of it.
constexpr int most_function_cost = schedule::most_compile_cost / 24;

/// The nearest stored array of its size that `result` is computed from, or -1.
InstructionId source_of(const Neighbours& around, InstructionId result, int widest) {
  std::vector<InstructionId> beneath{result};
  for (size_t next = 0; next < beneath.size(); ++next) {
    const graph::Instruction& instruction = around.program[beneath[next]];
    if (instruction.size != around.program[result].size) continue;
    if (instruction.is_always_stored() && info(instruction.dtype).bytes <= widest) {
      return beneath[next];
    }
    if (!around.is_inlined[beneath[next]]) continue;
    for (const InstructionId input : instruction.inputs()) {
      if (std::ranges::count(beneath, input) == 0) beneath.push_back(input);
    }
  }
  return -1;
}

}  // namespace

Neighbours::Neighbours(const graph::Program& whole, const Target& device)
    : program(whole), target(device), readers(whole.size(), no_reader), is_inlined(whole.size()) {
  for (InstructionId id = 0; id < program.size(); ++id) {
    for (const InstructionId input : program[id].inputs()) {
      readers[input] = readers[input] == no_reader || readers[input] == id ? id : several;
    }
  }
  for (InstructionId id = 0; id < program.size(); ++id) {
    is_inlined[id] = program[id].kind == graph::Kind::map && readers[id] >= 0 &&
                     program[id].may_be_passed_over();
  }
}

class ElementFunction::Finder {
 public:
  Finder(const Neighbours& around, InstructionId element, std::vector<InstructionId> given)
      : inputs(std::move(given)), around_(around), program_(around.program), element_(element) {
    function.terms_.push_back({Term::Kind::element, program_[element].dtype});
    numbers_[element] = 0;
  }

  /// Whether it has a term now.
  bool add(InstructionId id) {
    if (numbers_.contains(id)) return true;
    const graph::Instruction& instruction = program_[id];
    if (info(instruction.dtype).bytes > widest_element) return false;
    const bool is_alike = instruction.size == program_[element_].size;
    Term term{Term::Kind::scalar, instruction.dtype, id};
    if (instruction.kind == graph::Kind::iota && is_alike) {
      term.kind = Term::Kind::position;
    } else if (around_.is_inlined[id] && is_alike) {
      if (!add_operands(id)) return false;
      term = {Term::Kind::operation, instruction.dtype, instruction.code};
      for (const InstructionId input : instruction.inputs())
        term.operands.push_back(numbers_[input]);
    } else if (instruction.kind != graph::Kind::scalar) {
      const bool costs_no_pass =
          instruction.size == 1 || (is_alike && instruction.is_always_stored());
      if (!costs_no_pass || inputs.size() == graph::most_inputs) return false;
      term = {Term::Kind::input, instruction.dtype, std::ssize(inputs)};
      inputs.push_back(id);
    }
    numbers_[id] = std::ssize(function.terms_);
    function.terms_.push_back(std::move(term));
    return true;
  }

  ElementFunction function;
  std::vector<InstructionId> inputs;

 private:
  bool add_operands(InstructionId id) {
    const graph::Instruction& map = program_[id];
    const bool may_raise = graph::error_raised_by(map.kind, map.code, map.dtype,
                                                  program_.attributes(id)) != DataError::none;
    // Under FastMath only lowering decides what contracts.
    if (may_raise || map.is_fast_math || map.is(graph::Op::user)) return false;
    const Dtype operands = program_[map.inputs().back()].dtype;
    cost_ += schedule::compile_cost(map.kind, map.code, map.dtype, operands, around_.target);
    return cost_ <= most_function_cost &&
           std::ranges::all_of(map.inputs(), [&](InstructionId input) { return add(input); });
  }

  const Neighbours& around_;
  const graph::Program& program_;
  InstructionId element_;
  std::map<InstructionId, int64_t> numbers_;
  int cost_ = 0;
};

std::optional<ElementFunction> ElementFunction::find(const Neighbours& around, InstructionId result,
                                                     InstructionId element,
                                                     std::vector<InstructionId>& inputs) {
  Finder finder(around, element, inputs);
  if (!finder.add(result)) return std::nullopt;
  inputs = std::move(finder.inputs);
  return std::move(finder.function);
}

ElementFunction ElementFunction::take_prologue(const Neighbours& around, int index, int widest,
                                               std::vector<InstructionId>& inputs) {
  std::vector<InstructionId> folded = inputs;
  const InstructionId source = folded[index] = source_of(around, inputs[index], widest);
  const auto found = source >= 0 ? find(around, inputs[index], source, folded) : std::nullopt;
  if (found) inputs = std::move(folded);
  return found.value_or(ElementFunction());
}

void ElementFunction::pack(graph::Parameters& parameters) const {
  parameters.push_back(std::ssize(terms_));
  for (const auto& [kind, dtype, code, operands] : terms_) {
    parameters.push_back(static_cast<int64_t>(kind));
    parameters.push_back(static_cast<int64_t>(dtype));
    parameters.push_back(code);
    parameters.push_back(std::ssize(operands));
    for (const int64_t operand : operands) parameters.push_back(operand);
  }
}

ElementFunction ElementFunction::unpack(graph::Words& words) {
  const auto next = [&] { return std::exchange(words, words.subspan(1)).front(); };
  ElementFunction function;
  function.terms_.resize(words.empty() ? 0 : next());
  for (Term& term : function.terms_) {
    term = {static_cast<Term::Kind>(next()), static_cast<Dtype>(next()), next()};
    term.operands.resize(next());
    std::ranges::generate(term.operands, next);
  }
  return function;
}

void ElementFunction::apply(const Call& call, Instance& instance) const {
  const std::string pointer = instance.take_back();
  if (is_identity()) return instance.pass(fmt::format("mapped({})", pointer));

  std::string body;
  for (size_t number = 1; number < terms_.size(); ++number) {
    const Term& term = terms_[number];
    const std::string_view type = info(term.dtype).kernel_type;
    const std::string name = fmt::format("of_{}_{}", pointer.substr(pointer.find('.') + 1), number);
    std::string value = fmt::format("(address - {})", pointer);
    if (term.kind == Term::Kind::scalar) {
      value = instance.scalar(term.dtype, name, static_cast<InstructionId>(term.code)).take_back();
    } else if (term.kind == Term::Kind::input) {
      const auto input = static_cast<int>(term.code);
      value = fmt::format("load({} + {}, is_valid)",
                          instance.input(type, name, call.in(input)).take_back(),
                          call.input(input).size == 1 ? "0" : value);
    } else if (term.kind == Term::Kind::operation) {
      const schedule::Value operation{.kind = schedule::Value::Kind::apply,
                                      .dtype = term.dtype,
                                      .code = static_cast<uint8_t>(term.code)};
      value = fmt::format("{}(v{})", codegen::function_name(operation),
                          fmt::join(term.operands, ", v"));
      if (info(operation.op()).needs_math) instance.include("math");
      if (info(operation.op()).is_sampler) instance.include("samplers");
    }
    if (is_complex(term.dtype) || is_complex(element_dtype())) instance.include("complex");
    body += fmt::format("    const {} v{} = {};\n", type, number, value);
  }
  instance.pass(
      fmt::format("mapped<{0}>({1}, [&]({0} v0, const auto* address, bool is_valid) {{\n{2}    "
                  "return v{3};\n  }})",
                  info(element_dtype()).kernel_type, pointer, body, terms_.size() - 1));
}

}  // namespace ingot::routines
