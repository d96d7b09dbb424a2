#include "routines/instance.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "codegen/code.hpp"

namespace ingot::routines {

Instance::Instance(const Target& target, std::string_view family, std::string function)
    : is_gpu_(target.is_gpu()), function_(std::move(function)) {
  include(fmt::format("{}_{}", is_gpu_ ? "cuda" : "cpu", family));
  if (!is_gpu_) passed_.emplace_back("task");
}

Instance& Instance::input(std::string_view type, std::string_view name, Place place) {
  return pointer(fmt::format("const {}", type), name, Binding::Kind::buffer, place);
}

Instance& Instance::output(std::string_view type, std::string_view name, Place place) {
  return pointer(type, name, Binding::Kind::buffer, place);
}

Instance& Instance::scratch(std::string_view type, std::string_view name, SymInt bytes) {
  launch_.partial_bytes = std::max(launch_.partial_bytes, bytes);
  return pointer(type, name, Binding::Kind::partials);
}

Instance& Instance::counters() { return pointer("u32", "counters", Binding::Kind::counters); }

Instance& Instance::number(std::string_view name, SymInt value) {
  if (!value.is_constant()) {
    launch_.bindings.push_back({Binding::Kind::index64, -1, launch_.arguments.size(), value});
  }
  return field("i64", name, value.hint());
}

Instance& Instance::real(std::string_view name, double value) {
  return field("f64", name, std::bit_cast<int64_t>(value));
}

Instance& Instance::scalar(Dtype dtype, std::string_view name, graph::InstructionId id) {
  launch_.bindings.push_back({Binding::Kind::scalar, id, launch_.arguments.size()});
  return field(fmt::format("alignas(8) {}", info(dtype).kernel_type), name, 0);
}

std::string Instance::take_back() {
  std::string latest = std::move(passed_.back());
  passed_.pop_back();
  return latest;
}

Instance& Instance::pass_as_struct() {
  const auto first = passed_.begin() + (is_gpu_ ? 0 : 1);
  std::string fields = codegen::join(std::vector(first, passed_.end()));
  passed_.erase(first, passed_.end());
  passed_.push_back(fmt::format("{{{}}}", fields));
  return *this;
}

Instance& Instance::include(std::string_view name) {
  const std::string line = fmt::format("#include \"runtime_kernels/{}.hpp\"\n", name);
  if (includes_.find(line) == std::string::npos) includes_ += line;
  return *this;
}

Instance& Instance::launch_bounds(int threads, int resident_blocks) {
  threads_ = threads;
  resident_blocks_ = resident_blocks;
  return *this;
}

Instance& Instance::baseline(Baseline prebuilt) {
  if (!is_gpu_) launch_.source.baseline = std::move(prebuilt);
  return *this;
}

Launchable Instance::finish(std::string name, SymInt blocks) const {
  codegen::Code code;
  const std::string call = fmt::format("{}({});", function_, codegen::join(passed_));
  if (is_gpu_) {
    std::string bounds = std::to_string(threads_);
    if (resident_blocks_ > 0) bounds += fmt::format(", {}", resident_blocks_);
    code.open(
        fmt::format("extern \"C\" __global__ void __launch_bounds__({}) {}(const Arguments args)",
                    bounds, name));
    code.line("await_earlier_kernels();");
    code.line("{}", call);
  } else {
    code.open(
        fmt::format("extern \"C\" void {}(const Arguments* given, i64 first, i64 end)", name));
    code.line("const Arguments args = *given;");
    code.line("for (i64 task = first; task < end; ++task) {}", call);
  }
  code.close();

  Launchable launch = launch_;
  launch.blocks = blocks;
  launch.threads = is_gpu_ ? threads_ : 1;
  launch.source = {.name = std::move(name),
                   .text = fmt::format("{}\nusing namespace ingot::kernel;\n\n"
                                       "struct Arguments {{\n{}}};\n\n{}",
                                       includes_, fields_, code.text()),
                   .description = function_ + "\n",
                   .baseline = launch_.source.baseline};
  return launch;
}

Instance& Instance::pointer(std::string_view type, std::string_view name, Binding::Kind kind,
                            Place place) {
  launch_.bindings.push_back({kind, place.buffer, launch_.arguments.size(), place.start});
  return field(fmt::format("{}*", type), name, 0);
}

/// Every field has 8 bytes, so none needs padding.
Instance& Instance::field(std::string_view type, std::string_view name, int64_t value) {
  fields_ += fmt::format("  {} {};\n", type, name);
  passed_.push_back(fmt::format("args.{}", name));
  const auto bytes = std::as_bytes(std::span(&value, 1));
  launch_.arguments.insert(launch_.arguments.end(), bytes.begin(), bytes.end());
  return *this;
}

}  // namespace ingot::routines
