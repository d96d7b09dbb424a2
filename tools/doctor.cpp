#include "doctor.hpp"

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <string_view>

#include "binary.hpp"
#include "core/fail.hpp"
#include "ingot/creation.hpp"
#include "ingot/process.hpp"
#include "ingot/reductions.hpp"
#include "listing.hpp"
#include "runtime/cpu/cblas.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/cpu/subprocess.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/cuda/cub.hpp"
#include "runtime/cuda/cub/image.hpp"
#include "runtime/cuda/cublas_library.hpp"
#include "runtime/cuda/cudnn_library.hpp"
#include "runtime/cuda/nvrtc_library.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "runtime/environment.hpp"
#include "runtime/thread_pool.hpp"

namespace ingot::tool {
namespace {

namespace cuda = runtime::cuda;
using runtime::format_bytes;

/// Prints a line with what `probe` finds. If that throws, the line has the error, and `advice`
/// follows. Returns whether it was found.
bool check(std::string_view subject, const std::function<std::string()>& probe,
           std::string_view advice = "") {
  const auto print = [](std::string_view mark, std::string_view what, std::string_view text) {
    fmt::print("  {:<4}{:<14}{}\n", mark, what, text);
  };
  try {
    print("ok", subject, probe());
    return true;
  } catch (const Error& error) {
    print("--", subject, error.what());
    if (!advice.empty()) print("", "", advice);
    return false;
  }
}

std::string found(std::string path) {
  if (path.empty()) fail<IoError>("not found");
  return path;
}

/// The path that `variable` chooses, or that a search has found.
std::string found(std::string path, const char* variable) {
  const std::optional<std::string> chosen = runtime::environment_text(variable);
  if (path.empty() && chosen) {
    fail<IoError>("{} is '{}'{}", variable, *chosen,
                  chosen == "none" ? "" : ", which is not there");
  }
  return found(std::move(path));
}

void check_disassembler(const Disassembler& tool) {
  check(
      tool.name, [&] { return found(tool.path); },
      "Only `ingot cache show --asm` needs it: " + tool.advice + ".");
}

/// Whether a new kernel compiles, runs and is right.
bool check_trial(Device device) {
  return check("Trial", [&] {
    const DeviceScope scope(device);
    const auto start = std::chrono::steady_clock::now();
    if (const auto total = sum(arange(1000)).item<int64_t>(); total != 999 * 1000 / 2) {
      fail<DeviceError>("the numbers below 1000 add up to {} on {}; please report this", total,
                        device);
    }
    const auto time = std::chrono::steady_clock::now() - start;
    return fmt::format("a kernel compiled and ran on {} in {}", device,
                       duration_text(std::chrono::duration_cast<std::chrono::microseconds>(time)));
  });
}

std::string describe_host_compiler() {
  const std::string path = found(runtime::find_host_compiler(), "INGOT_CXX");
  const auto [succeeded, output] = runtime::ScratchFolder().run({path, "--version"});
  if (!succeeded) fail<CompileError>("{} --version fails", path);
  return fmt::format("{}: {}", path, output.substr(0, output.find('\n')));
}

void check_cpu(std::vector<Device>& working) {
  fmt::print("\nCPU\n");
  check("cpu", [] {
    return fmt::format("{}, threads: {}", runtime::HostCompiler().target(),
                       runtime::thread_count());
  });
  const bool has_compiler =
      check("C++ compiler", describe_host_compiler,
            "Install one (apt install g++) or set INGOT_CXX. Until then only cached kernels run.");
  if (has_compiler && check_trial(Device::cpu())) working.push_back(Device::cpu());
  check(
      "CBLAS", [] { return found(runtime::cblas_path(), "INGOT_CBLAS"); },
      "Large matrix products are slow without it: apt install libopenblas0, or set INGOT_CBLAS.");
  check_disassembler(cpu_disassembler());
}

std::string describe_gpu(Device device) {
  const cuda::Driver& driver = cuda::system_driver();
  const cuda::Context context(driver, device);
  const cuda::Context::Current current(context);
  cuda::DeviceHandle handle = 0;
  std::array<char, 256> name{};
  size_t free = 0;
  size_t total = 0;
  driver.check(driver.device_get(&handle, device.index()), "cuDeviceGet");
  driver.check(driver.device_get_name(name.data(), name.size() - 1, handle), "cuDeviceGetName");
  driver.check(driver.mem_get_info(&free, &total), "cuMemGetInfo");
  return fmt::format("{}, sm_{}{}, {} multiprocessors, {} free of {}", name.data(),
                     context.attribute(cuda::DeviceAttribute::compute_capability_major),
                     context.attribute(cuda::DeviceAttribute::compute_capability_minor),
                     context.attribute(cuda::DeviceAttribute::multiprocessor_count),
                     format_bytes(static_cast<int64_t>(free)),
                     format_bytes(static_cast<int64_t>(total)));
}

std::string describe_nvrtc(int newest_major) {
  const std::string path = found(cuda::find_nvrtc(newest_major), "INGOT_NVRTC");
  int major = 0;
  int minor = 0;
  cuda::load_nvrtc(path).version(&major, &minor);
  return fmt::format("{}: version {}.{}", path, major, minor);
}

/// It asks no driver, so that a machine can be checked before it has a GPU.
std::string describe_cublas(int newest_major) {
  std::string path = runtime::environment_text("INGOT_CUBLAS")
                         .value_or(cuda::find_toolkit_library("cublas", newest_major));
  path = found(path == "none" ? "" : path, "INGOT_CUBLAS");
  cuda::load_cublas(path);
  return path;
}

std::string describe_cudnn(int newest_major) {
  const std::string path = found(cuda::find_cudnn(), "INGOT_CUDNN");
  const auto major = static_cast<int>(cuda::load_cudnn(path).get_cudart_version() / 1000);
  std::string text = fmt::format("{}: for CUDA {}", path, major);
  if (major > newest_major) fail<DeviceError>("{}, which the driver is too old for", text);
  return text;
}

std::string describe_cub(int driver_major, int oldest_gpu) {
  const cuda::CubImage image = cuda::cub_image();
  if (image.bytes.empty()) fail<DeviceError>("Ingot was built without it");
  std::string built = fmt::format("built in, with CUDA {}, for sm_{} and later", image.cuda_major,
                                  image.oldest_compute_capability);
  if (!cuda::cub_part_suits(driver_major, oldest_gpu)) {
    fail<DeviceError>("{}, which the driver or a GPU is too old for", built);
  }
  return built;
}

void check_gpus(std::vector<Device>& working) {
  fmt::print("\nGPU\n");
  int version = 1000 * cuda::newest_cuda;  // 12040 is CUDA 12.4.
  int count = 0;
  const auto describe_driver = [&] {
    const cuda::Driver& driver = cuda::system_driver();
    driver.check(driver.driver_get_version(&version), "cuDriverGetVersion");
    driver.check(driver.device_get_count(&count), "cuDeviceGetCount");
    if (count == 0) fail<DeviceError>("it finds no GPU");
    return fmt::format("for CUDA {}.{}", version / 1000, version % 1000 / 10);
  };
  check("Driver", describe_driver,
        "For an NVIDIA GPU, install driver 525 or later and check nvidia-smi. The CPU needs none.");
  const int major = std::min(version / 1000, cuda::newest_cuda);
  const bool has_nvrtc = check(
      "NVRTC", [&] { return describe_nvrtc(major); },
      fmt::format("New GPU kernels need it: install the CUDA {} toolkit or its cuda-nvrtc package, "
                  "or set INGOT_NVRTC.",
                  major));
  int oldest_gpu = std::numeric_limits<int>::max();
  for (int index = 0; index < count; ++index) {
    const Device device = Device::cuda(index);
    const bool is_there = check(to_string(device), [&] {
      oldest_gpu = std::min(oldest_gpu, runtime::backend(device).target().compute_capability);
      return describe_gpu(device);
    });
    if (is_there && has_nvrtc && check_trial(device)) working.push_back(device);
  }
  check(
      "cuBLAS", [&] { return describe_cublas(major); },
      fmt::format("Large matrix products are slow without it: install CUDA {}'s libcublas package, "
                  "or set INGOT_CUBLAS.",
                  major));
  check(
      "cuDNN", [&] { return describe_cudnn(major); },
      fmt::format(
          "Convolutions are slower without it: install cuDNN 9 for CUDA {}, or set INGOT_CUDNN.",
          major));
  check(
      "CUB", [&] { return describe_cub(major, oldest_gpu); },
      "A GPU's sorts run on the host without it: build Ingot with an nvcc that suits this "
      "machine.");
  check_disassembler(gpu_disassembler());
}

/// The folder is made when the first kernel is stored, so its nearest parent may have to allow
/// that.
bool is_writable(std::filesystem::path folder) {
  while (access(folder.c_str(), F_OK) != 0 && folder.has_relative_path())
    folder = folder.parent_path();
  return access((folder / ".").c_str(), W_OK) == 0;
}

void check_cache(const std::optional<std::string>& folder) {
  fmt::print("\nKernel cache\n");
  const auto describe = [&] {
    const DiskCache cache = open_cache(folder);
    if (!is_writable(cache.folder())) fail<IoError>("{} cannot be written to", cache.folder());
    const std::vector<DiskCache::Listing> listings = cache.list();
    int64_t bytes = 0;
    for (const DiskCache::Listing& listing : listings) bytes += listing.bytes;
    return fmt::format("{}: {}, {} of {}", cache.folder(), kernels_text(listings.size()),
                       format_bytes(bytes), format_bytes(cache.capacity()));
  };
  check("Folder", describe,
        "New kernels compile on every run until INGOT_CACHE_DIR names a folder of your own.");
}

void print_settings() {
  std::string lines;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).starts_with("INGOT_"))
      lines += fmt::format("  {}\n", *variable);
  }
  if (!lines.empty()) fmt::print("\nEnvironment\n{}", lines);
}

}  // namespace

void doctor(const std::optional<std::string>& folder) {
  fmt::print("Ingot {}\n", version());
  print_settings();
  check_cache(folder);

  // A trial must reach the compiler, and leave nothing behind.
  unsetenv("INGOT_PROFILE");
  const runtime::ScratchFolder trial_cache;
  setenv("INGOT_CACHE_DIR", trial_cache.path("cache").c_str(), 1);
  std::vector<Device> working;
  check_cpu(working);
  check_gpus(working);

  fmt::print("\n");
  const Device device = default_device();
  if (std::ranges::count(working, device) == 0) {
    fail<DeviceError>("the default device, {}, cannot run new kernels{}", device,
                      working.empty() ? "" : fmt::format("; INGOT_DEVICE={} can", working.front()));
  }
  fmt::print("Ready: programs run on {}.\n", device);
}

}  // namespace ingot::tool
