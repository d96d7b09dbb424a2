#include "random_programs/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace ingot::random_programs {
namespace {

constexpr std::string_view noise_as_cpp =
    R"(const auto noise = [](const Shape& shape, Dtype dtype, int seed, int64_t low, int64_t count) {
  std::vector<int64_t> values(zeros(shape).size());
  std::minstd_rand random(seed);
  for (int64_t& value : values) value = low + random() % count;
  return array(values, dtype).reshape(shape);
};
)";

Integers noise(const Variable& variable, int64_t low, int64_t count) {
  Integers values(variable.size());
  std::minstd_rand random(variable.id);
  for (int64_t& value : values) value = low + static_cast<int64_t>(random()) % count;
  return values;
}

/// Follows harm through the model's memories, from each array that a step uses to each that it
/// defines or writes.
class HarmTracker {
 public:
  struct Outcome {
    Harm harm;
    bool has_changed_something;
  };

  Outcome run(const Step& step, ModelState& model) {
    std::map<std::shared_ptr<eager::Memory>, int64_t> writes_before;
    for (const auto& [id, tensor] : model.arrays) {
      writes_before[tensor.memory] = tensor.memory->writes;
    }
    model.used.clear();
    step.on_model(model);

    Outcome outcome{step.harm, false};
    for (const int id : model.used) {
      outcome.harm = std::max(outcome.harm, harms_[model.arrays.at(id).memory]);
    }
    const auto change = [&](const std::shared_ptr<eager::Memory>& memory) {
      harms_[memory] = std::max(harms_[memory], outcome.harm);
      outcome.has_changed_something = true;
    };
    if (step.defines) change(model[*step.defines].memory);
    for (const auto& [id, tensor] : model.arrays) {
      if (!writes_before.contains(tensor.memory)) change(tensor.memory);
    }
    for (const auto& [memory, writes] : writes_before) {
      if (memory->writes != writes) change(memory);
    }
    return outcome;
  }

 private:
  std::map<std::shared_ptr<eager::Memory>, Harm> harms_;
};

/// The program less the steps that the model refuses, such as those whose operands are gone.
Program valid_steps(const Program& program) {
  Program valid;
  ModelState model;
  for (const Step& step : program) {
    try {
      step.on_model(model);
      valid.push_back(step);
    } catch (const eager::Refused&) {
      continue;
    }
  }
  return valid;
}

/// Programs that are simpler at step `index`: without it, or with its result found another way.
std::vector<Program> simplifications(const Program& program, size_t index) {
  std::vector<Program> candidates{program};
  candidates.front().erase(candidates.front().begin() + index);
  const Step& step = program[index];
  if (!step.defines || step.code.find("noise(") != std::string::npos) return candidates;
  candidates.push_back(program);
  candidates.back()[index] = input(*step.defines, 0, 5);
  return candidates;
}

/// One pass, last step first, over the drops or over the other steps. Returns whether it helped.
bool simplify_each_step(Program& program, bool drops, int& attempts) {
  bool has_helped = false;
  for (size_t index = program.size(); index-- > 0;) {
    if (program[index].is_drop != drops) continue;
    for (const Program& candidate : simplifications(program, index)) {
      if (attempts-- <= 0) return false;
      Program valid = valid_steps(candidate);
      if (!find_mismatch(valid)) continue;
      program = std::move(valid);
      index = std::min(index, program.size());
      has_helped = true;
      break;
    }
  }
  return has_helped;
}

}  // namespace

Step definition(const Variable& variable, const std::string& expression,
                std::function<Tensor(ModelState&)> on_model,
                std::function<Array(LibraryState&)> on_library) {
  const auto define_tensor = [variable, compute = std::move(on_model)](ModelState& state) {
    Tensor result = compute(state);
    eager::require(result.shape == variable.shape, "a count has changed");
    state.arrays.emplace(variable.id, std::move(result));
  };
  const auto define_array = [variable, compute = std::move(on_library)](LibraryState& state) {
    state.arrays.emplace(variable.id, compute(state));
  };
  return {fmt::format("Array {} = {};  // {} ({})", variable.name(), expression, variable.type.name,
                      listed(variable.shape)),
          define_tensor, define_array, variable};
}

Step input(const Variable& variable, int64_t low, int64_t count) {
  const auto on_model = [=](ModelState&) {
    Numbers numbers;
    for (const long double value : noise(variable, low, count)) {
      numbers.push_back(eager::convert({value}, eager::i64, variable.type));
    }
    return eager::make_tensor(variable.shape, variable.type, numbers);
  };
  const auto on_library = [=](LibraryState& state) {
    const Array made =
        array(noise(variable, low, count), dtype_for(variable.type)).reshape(variable.shape);
    return state.probe != nullptr ? state.probe->input(made) : made;
  };
  return definition(variable,
                    fmt::format("noise({}, {}, {}, {}, {})", braced(variable.shape),
                                variable.type.name, variable.id, low, count),
                    on_model, on_library);
}

Step drop(const Variable& variable) {
  const auto erase = [id = variable.id](auto& state) {
    eager::require(state.arrays.erase(id) == 1, "no such variable");
  };
  return {variable.name() + " = Array();", erase, erase, {}, true};
}

std::optional<std::string> difference(const Numbers& expected, const Numbers& actual) {
  if (expected.size() != actual.size()) {
    return fmt::format("{} elements instead of {}", actual.size(), expected.size());
  }
  std::vector<size_t> wrong;
  for (size_t index = 0; index < expected.size(); ++index) {
    if (!identical(expected[index], actual[index])) wrong.push_back(index);
  }
  if (wrong.empty()) return std::nullopt;
  return fmt::format("{} of {} elements differ, up to element {}; element {} is {} instead of {}",
                     wrong.size(), expected.size(), wrong.back(), wrong.front(),
                     shown(actual[wrong.front()]), shown(expected[wrong.front()]));
}

bool throws_data_error(const std::function<void()>& action) {
  try {
    action();
    return false;
  } catch (const IndexError&) {
    return true;
  } catch (const ZeroDivisionError&) {
    return true;
  }
}

std::optional<std::string> find_mismatch(const Program& program) {
  ModelState model;
  LibraryState library;
  HarmTracker tracker;
  for (const Step& step : program) {
    model.seen.clear();
    const auto [harm, has_changed_something] = tracker.run(step, model);
    const auto run = [&] {
      library.seen.clear();
      step.on_library(library);
    };
    try {
      if (harm == Harm::healthy) {
        run();
      } else if (throws_data_error(run)) {
        if (has_changed_something) return std::nullopt;
        // Each array that the step reads may have a skipped write to tell of.
        size_t throws = 1;
        while (throws <= model.used.size() && throws_data_error(run)) ++throws;
        if (throws > model.used.size() && harm == Harm::spoilt) continue;
        run();
      }
    } catch (const std::exception& error) {
      return fmt::format("`{}` throws: {}", step.code, error.what());
    }
    const auto wrong =
        step.judge ? step.judge(model, library.seen) : difference(model.seen, library.seen);
    if (wrong) return fmt::format("`{}`: {}", step.code, *wrong);
  }
  return std::nullopt;
}

void run_probed(const Program& program, Probe& probe) {
  LibraryState library;
  library.probe = &probe;
  for (const Step& step : program) {
    probe.before_statement();
    step.on_library(library);
  }
  for (const auto& [id, result] : library.arrays) probe.output(result);
}

Program shrink(Program program, int attempts) {
  // Most drops go with their definitions, so the others are tried last.
  while (simplify_each_step(program, false, attempts)) {
  }
  simplify_each_step(program, true, attempts);
  return program;
}

std::string to_cpp(const Program& program) {
  std::string text(noise_as_cpp);
  for (const Step& step : program) text += step.code + '\n';
  return text;
}

}  // namespace ingot::random_programs
