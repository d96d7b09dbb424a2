#include "codegen/generate.hpp"

#include "codegen/call.hpp"
#include "codegen/cpu/cpu_writer.hpp"
#include "codegen/cuda/cuda_writer.hpp"
#include "codegen/cuda/stencil_writer.hpp"

namespace ingot::codegen {

static_assert(schedule::most_split_blocks <= counter_count);

std::vector<Launchable> generate(const graph::Program& program, const schedule::Step& step,
                                 const Target& target) {
  if (step.is_call) {
    const Call call{program, step.outputs.front().instruction, target};
    return call.routine().launches(call);
  }
  if (step.stencil) return {target.is_gpu() ? write_cuda(*step.stencil) : write_cpu(*step.stencil)};
  std::vector<Launchable> launches;
  if (const auto* gpu = std::get_if<schedule::GpuMapping>(&step.mapping)) {
    launches.push_back(write_cuda(*step.kernel, *gpu, step.parts));
  } else if (const auto* cpu = std::get_if<schedule::CpuMapping>(&step.mapping)) {
    launches.push_back(write_cpu(*step.kernel, *cpu));
  }
  return launches;
}

}  // namespace ingot::codegen
