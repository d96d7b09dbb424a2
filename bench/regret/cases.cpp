#include "cases.hpp"

#include "../everyday/cases.hpp"
#include "../nn.hpp"
#include "../programs/programs.hpp"
#include "../sweep.hpp"

namespace ingot::bench::regret {
namespace {

Case case_of_workload(const std::string& suite, const Workload& workload) {
  return {suite + "/" + workload.name, [workload] {
            return [workload, inputs = workload.arguments(generate(workload.inputs))] {
              evaluate(workload.run, inputs);
            };
          }};
}

Case case_of_program(const programs::Program& program) {
  return {"program/" + program.name, [program] {
            const programs::Sizes& sizes = program.sizes(programs::Scale::full);
            Arrays inputs = program.inputs(sizes);
            eval(inputs);
            return [program, sizes, inputs]() mutable { eval(program.run(inputs, sizes)); };
          }};
}

}  // namespace

Case case_of(std::string name, std::vector<Input> inputs, Computation run) {
  return {std::move(name), [inputs = std::move(inputs), run = std::move(run)] {
            return [run, arrays = generate(inputs)] { evaluate(run, arrays); };
          }};
}

std::vector<Case> benchmark_cases() {
  std::vector<Case> cases;
  for (const Workload& workload : workloads()) {
    cases.push_back(case_of_workload("workload", workload));
  }
  for (const Workload& layer : nn_workloads(1, {})) {
    if (!layer.name.starts_with("conv")) cases.push_back(case_of_workload("nn", layer));
  }
  for (const everyday::Case& line : everyday::one_liners()) {
    cases.push_back({"everyday/" + line.name, [line] {
                       return [call = line.prepare(everyday::Scale::full)] { call().eval(); };
                     }});
  }
  for (const programs::Program& program : programs::all()) {
    cases.push_back(case_of_program(program));
  }
  for (const SweepCase& swept : sweep_cases(1)) {
    cases.push_back(case_of("sweep/" + swept.name(), swept.parents(), swept.computation()));
  }
  return cases;
}

}  // namespace ingot::bench::regret
