// What the CUDA back end does when the driver, NVRTC, cuBLAS or CUB fails, or is not what it should
// be. The emulator's tables and tiny libraries stand in for them.
#include <fmt/format.h>
#include <pthread.h>
#include <sys/resource.h>

#include <future>
#include <numeric>

#include "emulator/emulator.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/cpu/subprocess.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/cuda/nvrtc_compiler.hpp"
#include "runtime/devices.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/support.hpp"
#include "support/expect.hpp"

namespace ingot::runtime {
namespace {

using cuda::Result;
using test::expect_error;
using test::expect_error_with;
using test::expect_values;

/// A shared library of C functions.
class StubLibrary {
 public:
  explicit StubLibrary(const std::string& functions) {
    folder_.write("stub.cpp", "extern \"C\" {" + functions + "}");
    const auto [succeeded, output] =
        folder_.run({find_host_compiler(), "-shared", "-fPIC", "stub.cpp", "-o", "stub.so"});
    EXPECT_TRUE(succeeded) << output;
  }

  std::string path() const { return folder_.path("stub.so"); }

 private:
  ScratchFolder folder_;
};

const codegen::Source empty_kernel{"idle", "extern \"C\" __global__ void idle() {}"};

TEST(CudaLibraries, AMissingOrForeignOneIsNamed) {
  const StubLibrary foreign("int unrelated() { return 0; }");
  expect_error_with<DeviceError>([] { cuda::load_driver("/no/such/libcuda.so"); },
                                 {"the NVIDIA driver is not installed (/no/such/libcuda.so"});
  expect_error<DeviceError>([&] { cuda::load_driver(foreign.path()); },
                            "the NVIDIA driver is too old; install version 525 (CUDA 12) or later");
  expect_error_with<DeviceError>([] { cuda::load_cublas("/no/such/libcublas.so"); },
                                 {"cannot load cuBLAS: /no/such/libcublas.so"});
  expect_error<DeviceError>(
      [&] { cuda::load_cublas(foreign.path()); },
      foreign.path() + " has no cublasLtCreate; install the cuBLAS of CUDA 12 or 13");
  expect_error<CompileError>(
      [&] { cuda::load_nvrtc(foreign.path()); },
      "compile: " + foreign.path() + " has no nvrtcVersion; install the NVRTC of CUDA 12 or 13");
}

TEST(CudaLibraries, ADriverThatLacksAFunctionOrAGpuSaysSo) {
  // An unknown name gives success and no address.
  const StubLibrary hollow("int cuGetProcAddress_v2() { return 0; }");
  expect_error<DeviceError>(
      [&] { cuda::load_driver(hollow.path()); },
      hollow.path() + " has no cuInit; install the NVIDIA driver, version 525 or later");

  const StubLibrary idle(R"(
    static int init(unsigned) { return 100; }
    static int describe(int, const char** text) { *text = "no device"; return 0; }
    int cuGetProcAddress_v2(const char* name, void** function) {
      *function = name[2] == 'I' ? (void*)init : (void*)describe;
      return 0;
    })");
  expect_error<DeviceError>([&] { cuda::load_driver(idle.path()); },
                            "the NVIDIA driver cannot start: no device (CUDA error 100)");
}

TEST(CudaLibraries, AFailureOfNvrtcItselfIsACompileError) {
  std::string functions = R"(
    const char* nvrtcGetErrorString(int) { return "NVRTC_ERROR_OUT_OF_MEMORY"; }
    int nvrtcGetNumSupportedArchs(int* count) { *count = 1; return 0; }
    int nvrtcGetSupportedArchs(int* known) { *known = 90; return 0; })";
  for (const char* name :
       {"Version", "CreateProgram", "DestroyProgram", "CompileProgram", "GetProgramLogSize",
        "GetProgramLog", "GetPTXSize", "GetPTX", "GetCUBINSize", "GetCUBIN"}) {
    functions += fmt::format("int nvrtc{}() {{ return 1; }}", name);
  }
  const StubLibrary failing(functions);
  const ScopedVariable chosen("INGOT_NVRTC", failing.path());
  expect_error<CompileError>([] { cuda::NvrtcCompiler(90).compile(empty_kernel); },
                             "compile idle: NVRTC failed: NVRTC_ERROR_OUT_OF_MEMORY");
}

TEST(CudaLibraries, NvrtcLeavesTheStackLimitAlone) {
  if (cuda::find_nvrtc().empty()) GTEST_SKIP() << "NVRTC is not installed.";
  const auto limit = [] {
    rlimit limits{};
    getrlimit(RLIMIT_STACK, &limits);
    return limits.rlim_cur;
  };
  const rlim_t before = limit();
  auto compile =
      std::async(std::launch::async, [] { cuda::NvrtcCompiler(90).compile(empty_kernel); });
  while (compile.wait_for(std::chrono::microseconds(200)) != std::future_status::ready) {
    ASSERT_EQ(limit(), before);
  }
  compile.get();
}

/// The function that is to fail, how, and how many more times.
struct Outage {
  std::string_view function;
  int status = 0;
  int times = 0;

  int next(std::string_view called) {
    if (called != function || times == 0) return 0;
    --times;
    return status;
  }
} outage;

/// Makes the table's `entry` fail as the outage of this name says, and else call `original`.
#define INGOT_BREAKABLE(table, entry, original)                            \
  (table).entry = [](auto... parameters) {                                 \
    using Status = decltype((original).entry(parameters...));              \
    const int status = outage.next(#entry);                                \
    return status != 0 ? Status{status} : (original).entry(parameters...); \
  }

const cuda::Driver& breakable_driver() {
  static cuda::Driver table = emulator::driver();
  table.get_error_string = [](Result /*error*/, const char** text) {
    *text = "the reason";
    return Result::success;
  };
  INGOT_BREAKABLE(table, module_load_data, emulator::driver());
  INGOT_BREAKABLE(table, launch_kernel_ex, emulator::driver());
  INGOT_BREAKABLE(table, mem_host_alloc, emulator::driver());
  INGOT_BREAKABLE(table, stream_synchronize, emulator::driver());
  return table;
}

const cuda::Cublas* breakable_cublas() {
  static cuda::Cublas table = *emulator::cublas();
  table.lt_get_status_string = [](cuda::Cublas::Status /*status*/) { return "the reason"; };
  INGOT_BREAKABLE(table, lt_create, *emulator::cublas());
  INGOT_BREAKABLE(table, lt_matmul, *emulator::cublas());
  return &table;
}

const cuda::CubPart* breakable_cub() {
  static cuda::CubPart part = *emulator::cub_part();
  part.sort = [](auto... parameters) {
    const int status = outage.next("sort");
    return status != 0 ? cuda::CubStatus{"the reason", Result{status} == Result::out_of_memory}
                       : emulator::cub_part()->sort(parameters...);
  };
  return &part;
}

/// Runs `checks` in a child whose default device is an emulated GPU, pooled, that outages can hit.
void on_breakable_gpu(const std::function<void()>& checks) {
  EXPECT_TRUE(Child([&] {
                // The parent may have a real cuda:0, which the child must leave alone.
                const Device device = Device::cuda(7);
                cuda::Driver driver = breakable_driver();
                driver.device_get_count = [](int* count) {
                  *count = 8;
                  return Result::success;
                };
                install_backend(device, make_cuda_backend(cuda::Context(driver, device),
                                                          emulator::make_compiler(), true,
                                                          {breakable_cub, breakable_cublas}));
                const DeviceScope scope(device);
                checks();
              }).passed());
}

constexpr int driver_is_full = static_cast<int>(Result::out_of_memory);
constexpr int cublas_is_full = static_cast<int>(cuda::Cublas::Status::alloc_failed);

/// If `function` finds no room, the pool is emptied for a second try, and only then does it throw.
void expect_second_try(std::string_view function, int status, const std::function<Array()>& record,
                       double total, const std::string& message) {
  SCOPED_TRACE(function);
  const Array result = record();
  outage = {function, status, 1000};
  expect_error<OutOfMemory>([&] { result.eval(); }, message);

  MemoryPool& pool = backend(default_device()).memory();
  constexpr int64_t idle_bytes = 1 << 20;
  pool.allocate(idle_bytes);
  ASSERT_GE(pool.bytes_pooled(), idle_bytes);
  outage = {function, status, 1};
  const std::vector<double> values = result.to_vector<double>();
  EXPECT_EQ(std::reduce(values.begin(), values.end()), total);
  EXPECT_EQ(outage.times, 0);
  EXPECT_LT(pool.bytes_pooled(), idle_bytes);
}

Array stored_ones() { return array(std::vector<float>(size_t{64} * 64, 1), {64, 64}); }
Array stored_product() { return matmul(stored_ones(), stored_ones()); }

TEST(CudaFailures, ALibraryThatFindsNoRoomGetsThePoolsMemory) {
  on_breakable_gpu([] {
    const auto increment = [] { return array({1, 2}) + 1; };
    const std::string no_room = ": the driver has no room: the reason (CUDA error 2)";
    expect_second_try("module_load_data", driver_is_full, increment, 5,
                      "cuModuleLoadData" + no_room);
    expect_second_try("launch_kernel_ex", driver_is_full, increment, 5,
                      "cuLaunchKernelEx" + no_room);
    expect_second_try("lt_create", cublas_is_full, stored_product, 64 * 64 * 64,
                      "cublasLtCreate: cuBLAS has no room: the reason");
    expect_second_try("lt_matmul", cublas_is_full, stored_product, 64 * 64 * 64,
                      "cublasLtMatmul: cuBLAS has no room: the reason");
    expect_second_try(
        "sort", driver_is_full,
        [] {
          return sort(array({3, 1, 2}));
        },
        6, "sort: no room for CUB's kernels on cuda:7");

    outage = {"mem_host_alloc", driver_is_full, 1};
    expect_error<OutOfMemory>([] { PinnedVector<char>(3 << 20); },
                              "allocate: the host cannot pin 3.0 MiB for cuda:7");
  });
}

TEST(CudaFailures, ARefusedCallIsNamedAndCanBeTriedAgain) {
  on_breakable_gpu([] {
    const Array incremented = array({1, 2}) + 1;
    outage = {"launch_kernel_ex", 1, 1};
    expect_error<DeviceError>([&] { incremented.eval(); },
                              "cuLaunchKernelEx: the driver refuses: the reason (CUDA error 1)");
    expect_values(incremented, {2, 3});

    const Array product = stored_product();
    outage = {"lt_matmul", 13, 1};
    expect_error<DeviceError>([&] { product.eval(); }, "cublasLtMatmul: cuBLAS failed: the reason");
    expect_values(product(0, 0), {64});

    const Array sorted = sort(array({3, 1, 2}));
    outage = {"sort", 1, 1};
    expect_error<DeviceError>([&] { sorted.eval(); }, "sort: CUB failed on cuda:7: the reason");
    expect_values(sorted, {1, 2, 3});
  });
}

TEST(CudaFailures, TheCpuWorksOnAfterAKernelHasEndedTheGpusContext) {
  on_breakable_gpu([] {
    const Array on_cpu = array({1, 2}).to(Device::cpu());
    // It may raise a data error, so the next read of any device waits for it.
    const Array quotient = floor_divide(array({4, 6}), array({2, 3})).eval();
    outage = {"stream_synchronize", 700, 1000};
    const std::string message =
        "cuStreamSynchronize: the reason (CUDA error 700); a kernel has failed, and this process "
        "cannot use its GPU again";
    expect_error<DeviceError>([&] { on_cpu.to_vector<int>(); }, message);
    expect_values(on_cpu, {1, 2});
    expect_error<DeviceError>([&] { quotient.to_vector<int>(); }, message);
    expect_values(on_cpu, {1, 2});
  });
}

TEST(CudaFailures, AProcessWithNoThreadKeysLeftIsToldSo) {
  EXPECT_TRUE(Child([] {
                const cuda::Context context(emulator::driver(), Device::cuda());
                for (pthread_key_t key{}; pthread_key_create(&key, nullptr) == 0;) continue;
                expect_error<DeviceError>(
                    [&] { make_cuda_backend(context, emulator::make_compiler(), false); },
                    "the process has no thread-specific keys left");
              }).passed());
}

}  // namespace
}  // namespace ingot::runtime
