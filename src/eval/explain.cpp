// explain(): plans an evaluation, and reports it for people and tests.
#include <algorithm>

#include "codegen/code.hpp"
#include "codegen/generate.hpp"
#include "core/fail.hpp"
#include "eval/evaluate.hpp"
#include "eval/handle.hpp"
#include "graph/lock.hpp"
#include "ingot/evaluation.hpp"
#include "runtime/backend.hpp"
#include "schedule/schedule.hpp"

namespace ingot {

struct detail::PlanReport {
  std::vector<std::string> sources;
  int library_calls = 0;
  int64_t temporary_bytes = 0;
  std::string text;
  std::string dot;
};

namespace {

using graph::InstructionId;
using schedule::Output;
using schedule::Step;

/// "1 kernel", "2 kernels".
std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Of a call's launches, some touch only its scratch memory.
bool binds(const codegen::Launchable& code, InstructionId id) {
  return std::ranges::count(code.bindings, id, &codegen::Binding::instruction) > 0;
}

class Reporter {
 public:
  Reporter(const graph::Program& program, const Target& target)
      : program_(program),
        target_(target),
        is_read_(program.size()),
        is_allocated_(program.size()) {}

  detail::PlanReport run() && {
    const schedule::Schedule schedule = schedule::make_schedule(program_, target_);
    for (const Step& step : schedule.steps) note_reads(step);
    for (const Step& step : schedule.steps) {
      for (codegen::Launchable& code : codegen::generate(schedule.program, step, target_)) {
        add_launch(step, std::move(code));
      }
    }
    std::string launches = counted(std::ssize(report_.sources), "kernel");
    if (report_.library_calls > 0) {
      launches += " and " + counted(report_.library_calls, "library call");
    }
    report_.text = fmt::format("{} for {}, with {} temporary bytes\n{}", launches, target_.name(),
                               report_.temporary_bytes, report_.text);
    report_.dot = "digraph plan {\n" + report_.dot + "}\n";
    return std::move(report_);
  }

 private:
  /// What a write takes over in place is one array through time, and no temporary.
  void note_reads(const Step& step) {
    for (const InstructionId input : step.inputs) is_read_[input] = true;
    for (const Output& output : step.outputs) {
      const bool is_in_place =
          program_[output.instruction].is_write() && output.memory == Output::Memory::reused;
      if (is_in_place) is_read_[output.origin] = false;
      is_allocated_[output.instruction] = !is_in_place || is_allocated_[output.origin];
    }
  }

  std::string label(InstructionId id) const {
    return fmt::format("%{} {}[{}]", id, program_[id].dtype, program_[id].size);
  }

  /// Counts the launch, and returns its name in the drawing.
  std::string add_heading(codegen::Launchable& code) {
    if (code.function) {
      const int number = report_.library_calls++;
      report_.text += fmt::format("\nlibrary call {}: {}\n", number, code.source.name);
      return fmt::format("call{}", number);
    }
    const size_t number = report_.sources.size();
    report_.text += fmt::format("\nkernel {}: {}, in {}\n", number, code.source.name,
                                counted(code.grid.blocks, target_.is_gpu() ? "block" : "task"));
    report_.sources.push_back(std::move(code.source.text));
    return fmt::format("kernel{}", number);
  }

  void add_launch(const Step& step, codegen::Launchable code) {
    const std::string box = add_heading(code);
    report_.dot += fmt::format("  {} [shape=box, label=\"{}\"];\n", box, code.source.name);
    for (const InstructionId input : step.inputs) {
      if (step.is_call && !binds(code, input)) continue;
      report_.text += fmt::format("  reads {}\n", label(input));
      report_.dot += fmt::format("  \"{}\" -> {};\n", label(input), box);
    }
    for (const Output& output : step.outputs) {
      if (step.is_call && !binds(code, output.instruction)) continue;
      add_output(output);
      report_.dot += fmt::format("  {} -> \"{}\";\n", box, label(output.instruction));
    }
    for (std::string_view lines = code.source.description; !lines.empty();) {
      const size_t length = lines.find('\n') + 1;
      report_.text += fmt::format("    {}", lines.substr(0, length));
      lines.remove_prefix(length);
    }
  }

  void add_output(const Output& output) {
    const graph::Instruction& instruction = program_[output.instruction];
    const bool is_kept = instruction.is_root || instruction.was_assigned ||
                         (instruction.is_write() && instruction.is_shared);
    if (is_read_[output.instruction] && is_allocated_[output.instruction] && !is_kept) {
      report_.temporary_bytes += instruction.bytes();
    }
    std::string place;
    if (output.memory == Output::Memory::reused) place = fmt::format(" over %{}", output.origin);
    if (output.memory == Output::Memory::copied)
      place = fmt::format(" into a copy of %{}", output.origin);
    report_.text += fmt::format("  writes {}{}, because {}\n", label(output.instruction), place,
                                explanation(output.reason));
  }

  const graph::Program& program_;
  const Target& target_;
  std::vector<bool> is_read_;
  /// False of what is written, in place, into an array that was there before the plan.
  std::vector<bool> is_allocated_;
  detail::PlanReport report_;
};

}  // namespace

Plan explain(const std::vector<Array>& arrays, const ExplainOptions& options) {
  for (const Array& a : arrays) evaluation::handle_of(a);
  const Device device = arrays.empty() ? default_device() : arrays.front().device();
  for (const Array& a : arrays) {
    if (a.device() != device) {
      fail<DeviceError>("explain: the arrays are on different devices, {} and {}", device,
                        a.device());
    }
  }
  const Target target =
      options.target.empty() ? runtime::backend(device).target() : Target::named(options.target);
  graph::Trace trace;
  // Taking a turn keeps other threads from changing the nodes; with no roots left, nothing runs.
  evaluation::evaluate_nodes(device, [&](std::vector<graph::NodeRef>& roots) {
    for (const Array& a : arrays) roots.push_back(evaluation::handle_of(a).storage->node);
    evaluation::trace_roots(roots, target, trace);
    roots.clear();
  });
  return Plan(std::make_shared<detail::PlanReport>(Reporter(trace.program(), target).run()));
}

int Plan::kernels() const { return static_cast<int>(report_->sources.size()); }

int Plan::library_calls() const { return report_->library_calls; }

int64_t Plan::temporary_bytes() const { return report_->temporary_bytes; }

std::string Plan::source(int kernel) const {
  if (kernel < 0 || kernel >= kernels()) {
    fail<IndexError>("Plan::source: kernel {} is out of range for {}", kernel,
                     counted(kernels(), "kernel"));
  }
  return report_->sources[kernel];
}

std::string Plan::text() const { return report_->text; }

std::string Plan::dot() const { return report_->dot; }

}  // namespace ingot
