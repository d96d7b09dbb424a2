#include "runtime/cpu/host_compiler.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <iterator>

#include "core/fail.hpp"
#include "core/processor.hpp"
#include "runtime/cache/digest.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::runtime {
namespace {

constexpr std::array common_flags = {
    "-std=c++20",
    // Fusion changes no bits. The SLP vectoriser of g++ 12 drops pairs of narrowing and widening
    // casts.
    "-ffp-contract=off", "-fno-tree-slp-vectorize",
    // Nothing reads errno or the exception flags, and keeping them right prevents vectorising.
    "-fno-math-errno", "-fno-trapping-math",
    // Buffers are read as any type, and integers wrap as NumPy's do.
    "-fno-strict-aliasing", "-fwrapv",
    // Kernels need no headers, start-up files or C++ library, and build sooner without them.
    "-nostdinc", "-nostdlib", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics",
    "-fno-stack-protector", "-fPIC", "-fno-plt", "-fno-semantic-interposition", "-shared", "-pipe",
    "-Wno-psabi"};

constexpr const char* source_name = "kernel.cpp";
constexpr const char* exports_name = "exports.map";
constexpr const char* binary_name = "kernel.so";

/// Named levels rather than -march=native, so that a cache entry says which machines can run it.
std::vector<std::string> supported_instruction_sets() {
#if defined(__x86_64__)
  std::vector<std::string> sets = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
  sets.resize(processor_level());
  return sets;
#elif defined(__aarch64__)
  return {"armv8-a"};
#else
#error "Ingot's CPU back end supports x86-64 and AArch64"
#endif
}

/// The files that the kernel will be loaded with come first, since a compiler may bring an older or
/// newer C library of its own, as conda's do.
std::vector<std::string> libraries_to_link() {
  std::vector<std::string> words = {"-Wl,--as-needed"};
  for (const char* name : {"libmvec.so.1", "libm.so.6", "libc.so.6"}) {
    if (const DynamicLibrary library{name}) words.push_back(absolute_path(library.path()));
  }
  words.insert(words.end(), {"-lm", "-lc", "-lgcc"});
  return words;
}

[[noreturn]] void fail_without_compiler(const codegen::Source& source) {
  if (const auto chosen = environment_text("INGOT_CXX")) {
    fail<CompileError>(
        "compile {}: INGOT_CXX is '{}', which is not a program; install g++ (apt install g++) and "
        "unset INGOT_CXX, or set it to the path of g++ or clang++",
        source.name, *chosen);
  }
  fail<CompileError>(
      "compile {}: user kernels and INGOT_TIER=compiled need a C++ compiler, and the PATH has no "
      "g++, clang++ or c++; install one (apt install g++) or set INGOT_CXX to its path",
      source.name);
}

CompiledCode result_of(std::optional<std::string> binary, const std::string& name,
                       const std::string& program, const std::string& output) {
  if (!binary) fail<CompileError>("compile {}: {} failed:\n{}", name, program, output);
  return {.binary = std::move(*binary)};
}

}  // namespace

std::string find_host_compiler() {
  if (const auto chosen = environment_text("INGOT_CXX")) return find_program(*chosen);
  for (const char* name : {"g++", "clang++", "c++"}) {
    if (std::string path = find_program(name); !path.empty()) return path;
  }
  return "";
}

bool wants_host_compiler() {
  return environment_text("INGOT_CXX") || !find_host_compiler().empty();
}

HostCompiler::Settings HostCompiler::native_settings() {
  Settings settings{.targets = supported_instruction_sets(), .flags = {"-O3", "-fopenmp-simd"}};
  const std::string& target = settings.targets.back();
  settings.target_flags = {"-march=" + target, "-mtune=native"};
  if (target == "x86-64-v4") settings.target_flags.emplace_back("-mprefer-vector-width=512");
#ifdef INGOT_HAS_LIBMVEC
  settings.flags.emplace_back("-DINGOT_HAS_LIBMVEC");
#endif
  return settings;
}

HostCompiler::HostCompiler(Settings settings) : settings_(std::move(settings)) {
  settings_.flags.insert(settings_.flags.begin(), common_flags.begin(), common_flags.end());
  for (const std::string& flag : settings_.flags) options_ += flag + " ";
  options_ += "headers=" + Digest().add(kernel_headers()).add(settings_.headers).text();
}

bool HostCompiler::can_run(std::string_view other) const {
  const auto& targets = settings_.targets;
  return std::find(targets.begin(), targets.end(), other) != targets.end();
}

bool HostCompiler::gives_same_bits(std::string_view other, const codegen::Source& source) const {
  return other == target() || source.text.find("runtime_kernels/cpu_math.hpp") == std::string::npos;
}

std::string HostCompiler::identity() const { return identify_file(find_host_compiler()); }

std::vector<std::string> HostCompiler::command(const std::string& program) const {
  std::vector<std::string> words = {program};
  words.insert(words.end(), settings_.flags.begin(), settings_.flags.end());
  words.insert(words.end(), settings_.target_flags.begin(), settings_.target_flags.end());
  words.insert(words.end(), {"-I.", source_name, "-o", binary_name, "-Wl,-z,defs",
                             fmt::format("-Wl,--version-script={}", exports_name)});
  std::ranges::move(libraries_to_link(), std::back_inserter(words));
  return words;
}

std::vector<std::string> HostCompiler::prepare(const ScratchFolder& folder, std::string_view symbol,
                                               const codegen::Source& source) const {
  const std::string program = find_host_compiler();
  if (program.empty()) fail_without_compiler(source);
  for (const auto headers : {kernel_headers(), settings_.headers}) {
    for (const EmbeddedFile& header : headers) folder.write(header.path, header.text);
  }
  folder.write(source_name, source.text);
  // An exported inline variable would be shared between kernels, and keep them loaded for ever.
  folder.write(exports_name, fmt::format("{{ global: \"{}\"; local: *; }};\n", symbol));
  return command(program);
}

CompiledCode HostCompiler::compile_exporting(std::string_view symbol,
                                             const codegen::Source& source) const {
  const ScratchFolder folder;
  const std::vector<std::string> words = prepare(folder, symbol, source);
  const auto [succeeded, output] = folder.run(words);
  return result_of(succeeded ? read_file(folder.path(binary_name)) : std::nullopt, source.name,
                   words.front(), output);
}

HostCompiler::Job::Job(const HostCompiler& compiler, const codegen::Source& source)
    : name_(source.name),
      words_(compiler.prepare(folder_, source.name, source)),
      process_(folder_, words_, binary_name) {}

CompiledCode HostCompiler::Job::result() const {
  return result_of(process_.product(), name_, words_.front(), process_.output());
}

}  // namespace ingot::runtime
