#include "runtime/cuda/nvrtc_compiler.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "runtime/cache/digest.hpp"
#include "runtime/cache/embedded_files.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/exit_gate.hpp"
#include "runtime/os/files.hpp"

namespace ingot::runtime::cuda {
namespace {

/// The last four keep arithmetic exact, so that fusion changes no bits.
constexpr std::array common_flags = {"--std=c++20",     "--fmad=false",
                                     "--prec-div=true", "--prec-sqrt=true",
                                     "--ftz=false",     "--device-as-default-execution-space"};

constinit ExitGate nvrtc_gate;

class Program {
 public:
  Program(const Nvrtc& nvrtc, const codegen::Source& source) : nvrtc_(nvrtc), name_(source.name) {
    std::vector<const char*> texts;
    std::vector<const char*> paths;
    for (const EmbeddedFile& header : kernel_headers()) {
      texts.push_back(header.text);
      paths.push_back(header.path);
    }
    check(nvrtc.create_program(&handle_, source.text.c_str(), (name_ + ".cu").c_str(),
                               static_cast<int>(texts.size()), texts.data(), paths.data()));
  }
  Program(Program&&) = delete;
  ~Program() { nvrtc_.destroy_program(&handle_); }

  void compile(const std::vector<const char*>& flags) {
    const int result =
        nvrtc_.compile_program(handle_, static_cast<int>(flags.size()), flags.data());
    if (result != 0) {
      fail<CompileError>("compile {}: {}:\n{}", name_, nvrtc_.get_error_string(result),
                         text(nvrtc_.get_program_log_size, nvrtc_.get_program_log));
    }
  }

  std::string cubin() const { return bytes(nvrtc_.get_cubin_size, nvrtc_.get_cubin); }
  std::string ptx() const { return text(nvrtc_.get_ptx_size, nvrtc_.get_ptx); }

 private:
  using GetSize = int (*)(Nvrtc::Program, size_t*);
  using GetBytes = int (*)(Nvrtc::Program, char*);

  void check(int result) const {
    if (result == 0) return;
    fail<CompileError>("compile {}: NVRTC failed: {}", name_, nvrtc_.get_error_string(result));
  }

  std::string bytes(GetSize get_size, GetBytes get_bytes) const {
    size_t size = 0;
    check(get_size(handle_, &size));
    std::string result(size, '\0');
    check(get_bytes(handle_, result.data()));
    return result;
  }

  std::string text(GetSize get_size, GetBytes get_bytes) const {
    std::string result = bytes(get_size, get_bytes);
    if (result.ends_with('\0')) result.pop_back();
    return result;
  }

  const Nvrtc& nvrtc_;
  std::string name_;
  Nvrtc::Program handle_ = nullptr;
};

/// The newest architecture that NVRTC knows and the GPU can run, or 0.
int closest_architecture(const Nvrtc& nvrtc, int compute_capability) {
  int count = 0;
  nvrtc.get_num_supported_archs(&count);
  std::vector<int> known(count);
  nvrtc.get_supported_archs(known.data());
  int closest = 0;
  for (const int architecture : known) {
    if (architecture <= compute_capability) closest = std::max(closest, architecture);
  }
  return closest;
}

/// CUDA 13.0's ptxas widens these instructions without wrapping their results, unless its optimiser
/// is off. Ingot's own operations avoid that, with `narrow` of runtime_kernels/cast.hpp.
bool may_lose_a_wrap(std::string_view source, std::string_view ptx) {
  return source.find("runtime_kernels/user.hpp") != source.npos &&
         (ptx.find("neg.s16") != ptx.npos || ptx.find("abs.s16") != ptx.npos);
}

/// Flags that save time and leave the code as it is.
void add_speed_flags(const Nvrtc& nvrtc, std::vector<const char*>& flags) {
  std::pair<int, int> version;
  nvrtc.version(&version.first, &version.second);
  if (version >= std::pair(12, 4)) flags.push_back("--minimal");
  // NVRTC's own cache would duplicate Ingot's, and starts the driver to do so.
  if (version >= std::pair(12, 9)) flags.push_back("--no-cache");
}

[[noreturn]] void fail_without_nvrtc(const codegen::Source& source, int newest_major) {
  if (const auto chosen = environment_text("INGOT_NVRTC")) {
    fail<CompileError>(
        "compile {}: INGOT_NVRTC is '{}', which cannot be read; unset it, or set it to the path of "
        "libnvrtc.so",
        source.name, *chosen);
  }
  fail<CompileError>(
      "compile {0}: GPU kernels need NVRTC, and there is no libnvrtc.so.{1}; install the CUDA {1} "
      "toolkit or its cuda-nvrtc package, set CUDA_HOME to where it is, or set INGOT_DEVICE=cpu",
      source.name, newest_major);
}

}  // namespace

NvrtcCompiler::NvrtcCompiler(int compute_capability, int driver_major)
    : compute_capability_(compute_capability),
      newest_major_(Platform{1000 * driver_major, compute_capability}.newest_toolkit()) {
  for (const char* flag : common_flags) options_.append(flag).append(" ");
  options_ += "headers=" + Digest().add(kernel_headers()).text();
}

std::string NvrtcCompiler::target() const { return fmt::format("sm_{}", compute_capability_); }

/// A cubin runs on the later GPUs of its own generation too.
bool NvrtcCompiler::can_run(std::string_view other) const {
  constexpr std::string_view prefix = "sm_";
  const auto capability =
      other.starts_with(prefix) ? parse_count(other.substr(prefix.size())) : std::nullopt;
  return capability && *capability / 10 == compute_capability_ / 10 &&
         *capability <= compute_capability_;
}

std::string NvrtcCompiler::identity() const { return identify_file(find_nvrtc(newest_major_)); }

CompiledCode NvrtcCompiler::compile(const codegen::Source& source) const {
  const std::string path = find_nvrtc(newest_major_);
  if (path.empty()) fail_without_nvrtc(source, newest_major_);
  nvrtc_gate.guard_library(path);
  const ExitGate::Pass pass(nvrtc_gate);
  if (!pass.is_granted()) {
    fail<DeviceError>("compile {}: the process is exiting, and NVRTC has shut down", source.name);
  }
  const Nvrtc nvrtc = load_nvrtc(path);

  const int architecture = closest_architecture(nvrtc, compute_capability_);
  if (architecture == 0) {
    fail<CompileError>(
        "compile {}: {} no longer supports {}; set INGOT_NVRTC to the libnvrtc.so of CUDA 12",
        source.name, path, target());
  }
  // For a GPU that is newer than NVRTC, the driver finishes the job from PTX.
  const bool native = architecture == compute_capability_;
  const std::string architecture_flag =
      fmt::format("--gpu-architecture={}_{}", native ? "sm" : "compute", architecture);
  std::vector<const char*> flags(common_flags.begin(), common_flags.end());
  flags.push_back(architecture_flag.c_str());
  // Or it lifts the whole process's limit meanwhile, which does nothing for the compiling thread.
  flags.push_back("--modify-stack-limit=false");
  add_speed_flags(nvrtc, flags);

  Program program(nvrtc, source);
  program.compile(flags);
  if (native && may_lose_a_wrap(source.text, program.ptx())) {
    flags.push_back("--ptxas-options=-O0");
    Program unoptimised(nvrtc, source);
    unoptimised.compile(flags);
    return {.binary = unoptimised.cubin(), .ptx = unoptimised.ptx()};
  }
  return {.binary = native ? program.cubin() : program.ptx(), .ptx = program.ptx()};
}

}  // namespace ingot::runtime::cuda
