// Writes the entry point that instantiates a kernel template and passes it a launch's arguments.
// Sources depend on dtypes alone, so a new length compiles nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "routines/prebuilt.hpp"
#include "routines/routine.hpp"

namespace ingot::routines {

/// The threads in a block of a GPU template, unless it asks for others.
inline constexpr int template_threads = 256;
inline constexpr int warp_size = 32;

/// Arguments are added in the order of the function's parameters. On the CPU, the number of the
/// task comes before them.
class Instance {
 public:
  /// `function` is in runtime_kernels/cuda_FAMILY.hpp or cpu_FAMILY.hpp, as the target says.
  Instance(const Target& target, std::string_view family, std::string function);

  Instance& input(std::string_view type, std::string_view name, Place place);
  Instance& output(std::string_view type, std::string_view name, Place place);
  /// The memory that a call's launches share.
  Instance& scratch(std::string_view type, std::string_view name, SymInt bytes);
  Instance& counters();
  Instance& number(std::string_view name, SymInt value);
  Instance& real(std::string_view name, double value);
  /// Of at most 8 bytes.
  Instance& scalar(Dtype dtype, std::string_view name, graph::InstructionId id);

  /// The launch keeps its latest argument, but the function is not passed it. Gives its spelling.
  std::string take_back();
  void pass(std::string expression) { passed_.push_back(std::move(expression)); }
  /// The function is passed the arguments so far as one struct, whose fields they are.
  Instance& pass_as_struct();
  /// runtime_kernels/NAME.hpp
  Instance& include(std::string_view name);

  /// Limits registers so that `resident_blocks` fit on a multiprocessor.
  Instance& launch_bounds(int threads, int resident_blocks);

  /// On the CPU: the same function, for the same types.
  Instance& baseline(Baseline prebuilt);

  /// `blocks` are tasks on the CPU.
  Launchable finish(std::string name, SymInt blocks) const;

 private:
  Instance& pointer(std::string_view type, std::string_view name, Binding::Kind kind,
                    Place place = {});
  Instance& field(std::string_view type, std::string_view name, int64_t value);

  bool is_gpu_;
  int threads_ = template_threads;
  int resident_blocks_ = 0;
  std::string includes_;
  std::string function_;
  std::string fields_;
  std::vector<std::string> passed_;
  Launchable launch_;
};

}  // namespace ingot::routines
