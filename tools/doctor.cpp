#include "doctor.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string_view>

#include "binary.hpp"
#include "core/fail.hpp"
#include "ingot/creation.hpp"
#include "ingot/process.hpp"
#include "ingot/reductions.hpp"
#include "listing.hpp"
#include "routines/cub/cub.hpp"
#include "routines/cudnn/descriptor.hpp"
#include "routines/fft/cufft_library.hpp"
#include "routines/fft/fftw_library.hpp"
#include "routines/linalg/cusolver_library.hpp"
#include "routines/linalg/lapack_library.hpp"
#include "routines/matmul/blas_library.hpp"
#include "routines/matmul/cublas_library.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/cuda/cub_image.hpp"
#include "runtime/cuda/nvrtc_library.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/subprocess.hpp"
#include "runtime/os/thread_pool.hpp"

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

/// Whether a new kernel runs and is right.
bool check_trial(Device device, std::string_view what_it_did = "compiled and ran") {
  return check("Trial", [&] {
    const DeviceScope scope(device);
    const auto start = std::chrono::steady_clock::now();
    if (const auto total = sum(arange(1000)).item<int64_t>(); total != 999 * 1000 / 2) {
      fail<DeviceError>("the numbers below 1000 add up to {} on {}; please report this", total,
                        device);
    }
    const auto time = std::chrono::steady_clock::now() - start;
    return fmt::format("a kernel {} on {} in {}", what_it_did, device,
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
  const bool has_compiler = check(
      "C++ compiler", describe_host_compiler,
      "Programs run without one, but their kernels take about twice as long, and user kernels "
      "do not run. Install one (apt install g++) or set INGOT_CXX.");
  setenv("INGOT_TIER", has_compiler ? "compiled" : "interpreted", 1);
  if (check_trial(Device::cpu(), has_compiler ? "compiled and ran" : "ran"))
    working.push_back(Device::cpu());
  check(
      "CBLAS",
      [] {
        const routines::BlasLibrary* blas = routines::BlasLibrary::instance();
        return found(blas != nullptr ? blas->file().path() : "", "INGOT_CBLAS");
      },
      "Large matrix products are slow without it: apt install libopenblas0, or set INGOT_CBLAS.");
  check(
      "LAPACK",
      [] {
        const routines::Lapack* lapack = routines::Lapack::instance();
        return found(lapack != nullptr ? lapack->blas.file().path() : "");
      },
      "Most of ingot::linalg needs a BLAS that has it: apt install libopenblas0, or set "
      "INGOT_CBLAS.");
  check(
      "FFTW",
      [] {
        const routines::Fftw* fftw = routines::system_fftw();
        return found(fftw != nullptr ? fftw->path : "", "INGOT_FFTW");
      },
      "Fourier transforms are slower without it: apt install libfftw3-double3 libfftw3-single3, or "
      "set INGOT_FFTW.");
  check_disassembler(cpu_disassembler());
}

/// 12040 is CUDA 12.4.
std::string version_text(int cuda_version) {
  return fmt::format("{}.{}", cuda_version / 1000, cuda_version % 1000 / 10);
}

std::string describe_gpu(const cuda::Context& context) {
  const cuda::Driver& driver = context.driver();
  const cuda::Context::Current current(context);
  cuda::DeviceHandle handle = 0;
  std::array<char, 256> name{};
  size_t free = 0;
  size_t total = 0;
  driver.check(driver.device_get(&handle, context.device().index()), "cuDeviceGet");
  driver.check(driver.device_get_name(name.data(), name.size() - 1, handle), "cuDeviceGetName");
  driver.check(driver.mem_get_info(&free, &total), "cuMemGetInfo");
  return fmt::format("{}, sm_{}, {} multiprocessors, {} free of {}", name.data(),
                     context.platform().compute_capability,
                     context.attribute(cuda::DeviceAttribute::multiprocessor_count),
                     format_bytes(static_cast<int64_t>(free)),
                     format_bytes(static_cast<int64_t>(total)));
}

/// Checks the libraries that a GPU would get. With none it asks no driver, so that a machine can be
/// checked before it has a GPU.
class LibraryChecks {
 public:
  LibraryChecks(const cuda::Platform& platform, const cuda::Context* gpu)
      : platform_(platform), major_(platform.newest_toolkit()), gpu_(gpu) {}

  /// Returns whether there is an NVRTC.
  bool run() const {
    const auto check_one = [&](std::string_view name, std::string (LibraryChecks::*probe)() const,
                               const std::string& advice) {
      return check(name, std::bind_front(probe, this), advice);
    };
    const bool has_nvrtc = check_one(
        "NVRTC", &LibraryChecks::nvrtc,
        fmt::format("New GPU kernels need it: install the CUDA {} toolkit or its cuda-nvrtc "
                    "package, or set INGOT_NVRTC.",
                    major_));
    check_one("cuBLAS", &LibraryChecks::cublas,
              fmt::format("Large matrix products are slow without it: install CUDA {}'s libcublas "
                          "package, or set INGOT_CUBLAS.",
                          major_));
    check_one("cuSOLVER", &LibraryChecks::cusolver,
              fmt::format("Most of ingot::linalg needs it: install CUDA {}'s libcusolver package, "
                          "or set INGOT_CUSOLVER.",
                          major_ == 12 ? "12.8" : std::to_string(major_)));
    check_one("cuFFT", &LibraryChecks::cufft,
              fmt::format("Fourier transforms are slow without it: install CUDA {}'s libcufft "
                          "package, or set INGOT_CUFFT.",
                          major_));
    check_one(
        "cuDNN", &LibraryChecks::cudnn,
        fmt::format(
            "Convolutions and attention are slower without it: install cuDNN {} for CUDA {}, or "
            "set INGOT_CUDNN.",
            platform_.compute_capability < cuda::turing ? "9.10" : "9", major_));
    check_one("NCCL", &LibraryChecks::nccl,
              fmt::format("Sharded arrays pass through host memory without it: install NCCL for "
                          "CUDA {}, or set INGOT_NCCL.",
                          major_));
    check_one("CUB", &LibraryChecks::cub,
              fmt::format("Sorts are slower without it: build Ingot with the nvcc of CUDA {}, and "
                          "this GPU in INGOT_CUDA_ARCHITECTURES.",
                          major_));
    return has_nvrtc;
  }

 private:
  /// Gives `text` back if the platform runs the release.
  std::string suitable(std::string text, cuda::Release release) const {
    if (platform_.runs(release)) return text;
    fail<DeviceError>("{}, which {} is too old for", text,
                      platform_.driver_runs(release) ? gpu_name() : "the driver");
  }

  std::string gpu_name() const { return fmt::format("sm_{}", platform_.compute_capability); }

  /// Where no library suits, one that does not is worth naming.
  static std::string either(const std::string& best, const char* variable, const char* file) {
    const bool is_searched = best.empty() && !runtime::environment_text(variable);
    return found(is_searched ? cuda::find_library({file}) : best, variable);
  }

  std::string nvrtc() const {
    const std::string path = found(cuda::find_nvrtc(major_), "INGOT_NVRTC");
    int major = 0;
    int minor = 0;
    cuda::load_nvrtc(path).version(&major, &minor);
    return suitable(fmt::format("{}: version {}.{}", path, major, minor), {major});
  }

  std::string cublas() const {
    std::string path = either(routines::find_cublas(platform_), "INGOT_CUBLAS",
                              fmt::format("libcublas.so.{}", major_).c_str());
    const routines::Cublas library = routines::load_cublas(path);
    if (gpu_ != nullptr) {
      const cuda::Context::Current current(*gpu_);
      routines::Cublas::Handle handle = nullptr;
      library.check(library.lt_create(&handle), "cublasLtCreate");
    }
    return path;
  }

  std::string cusolver() const {
    std::string path = found(routines::find_cusolver(platform_), "INGOT_CUSOLVER");
    routines::load_cusolver(path);
    return path;
  }

  std::string cufft() const {
    std::string path = found(routines::find_cufft(platform_), "INGOT_CUFFT");
    routines::load_cufft(path);
    return path;
  }

  std::string cudnn() const {
    const std::string path =
        either(routines::find_cudnn(platform_), "INGOT_CUDNN", "libcudnn.so.9");
    const routines::Cudnn library = routines::load_cudnn(path);
    const cuda::Release release = library.release();
    const size_t version = library.get_version();  // 91002 is 9.10.2.
    std::string text = suitable(fmt::format("{}: version {}.{}, for CUDA {}", path, version / 10000,
                                            version / 100 % 100, release.cuda_major),
                                release);
    if (gpu_ != nullptr) {
      const cuda::Context::Current current(*gpu_);
      routines::Cudnn::Handle handle = nullptr;
      routines::check(library, library.create(&handle), "cudnnCreate");
      library.destroy(handle);
    }
    return text;
  }

  std::string nccl() const {
    std::string path = either(cuda::find_nccl(platform_), "INGOT_NCCL", "libnccl.so.2");
    path = found(access(path.c_str(), R_OK) == 0 ? path : "", "INGOT_NCCL");
    const cuda::Release release = cuda::nccl_release(path);
    if (release.cuda_major == 0) return path;
    return suitable(fmt::format("{}: for CUDA {}", path, release.cuda_major), release);
  }

  std::string cub() const {
    const cuda::CubImage image = cuda::cub_image();
    if (image.bytes.empty()) fail<DeviceError>("Ingot was built without it");
    std::string built =
        fmt::format("built in, with CUDA {}, for sm_{}", version_text(image.cuda_version),
                    fmt::join(image.architectures, ", sm_"));
    const bool suits = gpu_ == nullptr || cuda::cub_part_suits(image, platform_);
    if (!suits || routines::embedded_cub_part() == nullptr) {
      fail<DeviceError>("{}, which does not run here", built);
    }
    return built;
  }

  cuda::Platform platform_;
  int major_;
  const cuda::Context* gpu_;
};

void check_gpus(std::vector<Device>& working) {
  fmt::print("\nGPU\n");
  cuda::Platform without_gpu;
  int count = 0;
  const auto describe_driver = [&] {
    const cuda::Driver& driver = cuda::system_driver();
    driver.check(driver.driver_get_version(&without_gpu.driver_version), "cuDriverGetVersion");
    driver.check(driver.device_get_count(&count), "cuDeviceGetCount");
    if (count == 0) fail<DeviceError>("it finds no GPU");
    return "for CUDA " + version_text(without_gpu.driver_version);
  };
  check("Driver", describe_driver,
        "For an NVIDIA GPU, install driver 525 or later and check nvidia-smi. The CPU needs none.");

  // GPUs of one compute capability get the same libraries.
  std::map<int, bool> has_nvrtc;
  for (int index = 0; index < count; ++index) {
    const Device device = Device::cuda(index);
    const cuda::Context* gpu = nullptr;
    const auto describe = [&] {
      gpu = runtime::backend(device).context();
      return describe_gpu(*gpu);
    };
    if (!check(to_string(device), describe)) continue;
    const cuda::Platform platform = gpu->platform();
    const auto [entry, is_new] = has_nvrtc.try_emplace(platform.compute_capability);
    if (is_new) entry->second = LibraryChecks(platform, gpu).run();
    if (entry->second && check_trial(device)) working.push_back(device);
  }
  if (has_nvrtc.empty()) LibraryChecks(without_gpu, nullptr).run();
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
