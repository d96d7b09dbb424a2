// Compiles CUDA text with the host's compiler, and loads the result.
#include <fmt/format.h>

#include <cstdlib>
#include <string>

#include "emulator/emulator.hpp"
#include "emulator/module.hpp"
#include "runtime/cpu/host_compiler.hpp"

namespace ingot::emulator {

/// Defined by the build: the files of kernel/.
std::span<const runtime::EmbeddedFile> emulator_headers();

namespace {

constexpr const char* entry_name = "ingot_describe_kernel";

constexpr std::string_view wrapper = R"(#include "tests/emulator/kernel/cuda.hpp"
#line 1
{text}
extern "C" void {entry}(ingot::emulator::KernelInfo* info) {{
  using namespace ingot::emulator;
  *info = {{"{name}", {most_threads}, sizeof(Arguments), __bss_start, _end, &ingot::emulator::block,
           fiber_main<Arguments, ::{name}>}};
}}
)";

/// The first argument of the kernel's __launch_bounds__, which a macro there cannot pass on.
std::string thread_limit(const std::string& text) {
  constexpr std::string_view keyword = "__launch_bounds__(";
  const size_t found = text.find(keyword);
  if (found == std::string::npos) return "largest_block";
  const size_t start = found + keyword.size();
  return text.substr(start, text.find_first_of(",)", start) - start);
}

class EmulatorCompiler final : public runtime::HostCompiler {
 public:
  EmulatorCompiler()
      : HostCompiler(
            {.targets = {"emulator"},
             .flags = {"-O0", "-DINGOT_EMULATOR", "-fsanitize=alignment,bounds",
                       "-fsanitize-undefined-trap-on-error", "-fno-asynchronous-unwind-tables"},
             .headers = emulator_headers()}) {}

  std::string options() const override { return HostCompiler::options().append(wrapper); }

  /// The driver is handed an image with no size, so the binary starts with its own, in decimal.
  runtime::CompiledCode compile(const codegen::Source& source) const override {
    const std::string text = fmt::format(
        fmt::runtime(wrapper), fmt::arg("text", source.text), fmt::arg("entry", entry_name),
        fmt::arg("name", source.name), fmt::arg("most_threads", thread_limit(source.text)));
    const std::string object = compile_exporting(entry_name, {source.name, text}).binary;
    return {.binary = fmt::format("{}\n{}", object.size(), object)};
  }
};

std::string_view shared_object_in(const void* image) {
  char* newline = nullptr;
  const size_t size = std::strtoul(static_cast<const char*>(image), &newline, 10);
  return {newline + 1, size};
}

}  // namespace

std::unique_ptr<runtime::Compiler> make_compiler() { return std::make_unique<EmulatorCompiler>(); }

Module::Module(const void* image) : object_(shared_object_in(image), entry_name) {
  object_.entry<void (*)(KernelInfo*)>()(&kernel_);
}

}  // namespace ingot::emulator
