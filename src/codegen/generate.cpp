#include "codegen/generate.hpp"

#include "codegen/call.hpp"
#include "codegen/cpu/cpu_writer.hpp"
#include "codegen/cpu/half_arithmetic.hpp"
#include "codegen/cuda/cuda_writer.hpp"

namespace ingot::codegen {

static_assert(schedule::most_split_blocks <= counter_count);

Launchable generate(const schedule::Kernel& kernel, const Target& target) {
  if (target.is_gpu()) return write_cuda(kernel, schedule::map_to_gpu(kernel, target));
  const schedule::Kernel widened = widen_half_arithmetic(kernel);
  return write_cpu(widened, schedule::map_to_cpu(widened, target));
}

std::vector<Launchable> generate(const graph::Program& program, const schedule::Step& step,
                                 const Target& target) {
  if (step.is_call) {
    const Call call{program, step.outputs.front().instruction, target};
    return call.routine().launches(call);
  }
  std::vector<Launchable> launches;
  if (step.kernel) launches.push_back(generate(*step.kernel, target));
  return launches;
}

}  // namespace ingot::codegen
