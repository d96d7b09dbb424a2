// What the CUDA back end does when the driver or a library fails, or is not what it should be.
// The emulator's tables and tiny libraries stand in for them.
#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <future>
#include <ingot/fft.hpp>
#include <ingot/linalg.hpp>
#include <ingot/nn.hpp>
#include <map>
#include <numeric>

#include "emulator/emulator.hpp"
#include "host/dlpack_abi.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/cuda/launch_queue.hpp"
#include "runtime/cuda/nvrtc_compiler.hpp"
#include "runtime/devices.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/os/subprocess.hpp"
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
  explicit StubLibrary(const std::string& functions, const std::string& name = "stub.so")
      : name_(name) {
    folder_.write("stub.cpp", "extern \"C\" {" + functions + "}");
    const auto [succeeded, output] = folder_.run(
        {find_host_compiler(), "-shared", "-fPIC", "stub.cpp", "-o", name, "-Wl,-soname," + name});
    EXPECT_TRUE(succeeded) << output;
  }

  std::string path() const { return folder_.path(name_); }

 private:
  std::string name_;
  ScratchFolder folder_;
};

const codegen::Source empty_kernel{"idle", "extern \"C\" __global__ void idle() {}"};

TEST(CudaLibraries, AMissingOrForeignOneIsNamed) {
  const StubLibrary foreign("int unrelated() { return 0; }");
  expect_error_with<DeviceError>([] { cuda::load_driver("/no/such/libcuda.so"); },
                                 {"the NVIDIA driver is not installed (/no/such/libcuda.so"});
  expect_error<DeviceError>([&] { cuda::load_driver(foreign.path()); },
                            "the NVIDIA driver is too old; install version 525 (CUDA 12) or later");
  expect_error_with<DeviceError>([] { routines::load_cublas("/no/such/libcublas.so"); },
                                 {"cannot load cuBLAS: /no/such/libcublas.so"});
  expect_error<DeviceError>(
      [&] { routines::load_cublas(foreign.path()); },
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
  table.device_get_count = [](int* count) {
    *count = 8;
    return Result::success;
  };
  INGOT_BREAKABLE(table, module_load_data, emulator::driver());
  INGOT_BREAKABLE(table, launch_kernel_ex, emulator::driver());
  INGOT_BREAKABLE(table, mem_host_alloc, emulator::driver());
  INGOT_BREAKABLE(table, stream_synchronize, emulator::driver());
  return table;
}

const routines::Cublas* breakable_cublas() {
  static routines::Cublas table = *emulator::cublas();
  table.lt_get_status_string = [](routines::Cublas::Status /*status*/) { return "the reason"; };
  INGOT_BREAKABLE(table, lt_create, *emulator::cublas());
  INGOT_BREAKABLE(table, lt_matmul_algo_get_heuristic, *emulator::cublas());
  INGOT_BREAKABLE(table, lt_matmul, *emulator::cublas());
  return &table;
}

const routines::Cudnn* breakable_cudnn() {
  static routines::Cudnn table = *emulator::cudnn();
  INGOT_BREAKABLE(table, create, *emulator::cudnn());
  INGOT_BREAKABLE(table, backend_create_descriptor, *emulator::cudnn());
  INGOT_BREAKABLE(table, backend_execute, *emulator::cudnn());
  return &table;
}

const routines::Cusolver* breakable_cusolver() {
  static routines::Cusolver table = *emulator::cusolver();
  INGOT_BREAKABLE(table, xpotrf.run, *emulator::cusolver());
  INGOT_BREAKABLE(table, blas_trsm[1], *emulator::cusolver());
  return &table;
}

const routines::Cufft* breakable_cufft() {
  static routines::Cufft table = *emulator::cufft();
  INGOT_BREAKABLE(table, xt_make_plan_many, *emulator::cufft());
  INGOT_BREAKABLE(table, xt_exec, *emulator::cufft());
  return &table;
}

const routines::CubPart* breakable_cub() {
  static routines::CubPart part = *emulator::cub_part();
  part.sort = [](auto... parameters) {
    const int status = outage.next("sort");
    return status != 0 ? routines::CubStatus{"the reason", Result{status} == Result::out_of_memory}
                       : emulator::cub_part()->sort(parameters...);
  };
  return &part;
}

void install_breakable_gpu(Device device, const cuda::Driver& driver) {
  install_backend(
      device, emulator::make_backend(cuda::Context(driver, device), emulator::make_compiler(), true,
                                     {breakable_cub, breakable_cublas, breakable_cudnn,
                                      breakable_cusolver, breakable_cufft}));
}

/// Runs `checks` in a child whose default device is an emulated GPU, pooled, that outages can hit.
void on_breakable_gpu(const std::function<void()>& checks) {
  EXPECT_TRUE(Child([&] {
                // The parent may have a real cuda:0, which the child must leave alone.
                install_breakable_gpu(Device::cuda(7), breakable_driver());
                const DeviceScope scope(Device::cuda(7));
                checks();
              }).passed());
}

constexpr int driver_is_full = static_cast<int>(Result::out_of_memory);
constexpr int cublas_is_full = static_cast<int>(routines::Cublas::Status::alloc_failed);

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

TEST(CudaFailures, ASolverOrATransformCanBeTriedAgain) {
  on_breakable_gpu([] {
    const Array fours = (4 * eye(20)).eval();
    expect_second_try(
        "xpotrf.run", static_cast<int>(routines::Cusolver::Status::alloc_failed),
        [&] { return linalg::cholesky(fours); }, 40, "potrf: the GPU's solver has no room");
    expect_second_try(
        "xt_make_plan_many", static_cast<int>(routines::Cufft::Status::alloc_failed),
        [&] { return fft::rfft(fours(0)); }, 44, "cufftXtMakePlanMany: cuFFT has no room");

    const Array solution = linalg::solve(fours, fours(0));
    outage = {"blas_trsm[1]", 13, 1};
    expect_error<DeviceError>([&] { solution.eval(); },
                              "trsm: the GPU's solver failed with status 13");
    expect_values(solution, eye(20)(0).to_vector<double>());
    const Array signal = fft::irfft(array({4.0, 0.0, 0.0}));
    outage = {"xt_exec", 6, 1};
    expect_error<DeviceError>([&] { signal.eval(); }, "cufftXtExec: cuFFT failed with status 6");
    test::expect_near(signal, {1, 1, 1, 1}, 1e-15);
  });
}

TEST(CudaLibraries, PlansOfTransformsAreKeptAndBounded) {
  on_breakable_gpu([] {
    const auto transform = [](int length) {
      fft::fft(array(std::vector<std::complex<float>>(length))).eval();
    };
    const emulator::LibraryPlans before = emulator::cufft_plans();
    for (int length = 3; length < 53; ++length) transform(length), transform(2);
    EXPECT_EQ(emulator::cufft_plans().made - before.made, 51);
    EXPECT_EQ(emulator::cufft_plans().alive - before.alive, 32);
  });
}

TEST(CudaLibraries, WithoutCusolverOnlySmallMatricesAreSolved) {
  EXPECT_TRUE(Child([] {
                const Device device = Device::cuda(7);
                install_backend(device,
                                emulator::make_backend(cuda::Context(breakable_driver(), device),
                                                       emulator::make_compiler(), true));
                const DeviceScope scope(device);
                expect_error<DeviceError>([] { linalg::inv(eye(17)); },
                                          "linalg::inv: on cuda:7 it needs cuSOLVER: install that "
                                          "of CUDA 12.8 or later, or set INGOT_CUSOLVER");
                expect_values(linalg::inv(2 * eye(2)), {0.5, 0, 0, 0.5});
                expect_values(trace(linalg::inv(2 * eye(16))), {8});
              }).passed());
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
  });
}

/// While `function` fails, `record` gives `expected` with no library's call and no trip to the
/// host.
void expect_kernels_take_over(std::string_view function, int status,
                              const std::function<Array()>& record,
                              const std::vector<double>& expected) {
  SCOPED_TRACE(function);
  on_breakable_gpu([&] {
    outage = {function, status, 1000};
    for (int run = 0; run < 2; ++run) {
      const Array result = record();
      const Stats before = stats();
      result.eval();
      EXPECT_EQ(stats().library_calls, before.library_calls);
      EXPECT_EQ(stats().host_transfers, before.host_transfers);
      expect_values(result, expected);
    }
    EXPECT_LT(outage.times, 1000);
  });
}

TEST(CudaFailures, KernelsTakeOverFromCublas) {
  const auto accumulated = [] {
    Array c = stored_ones();
    gemm(stored_ones(), stored_ones().T(), c, 2.0, 3.0);
    return c;
  };
  const std::vector<double> expected(size_t{64} * 64, 2 * 64 + 3);
  constexpr int not_initialized = 1;
  constexpr int not_supported = 15;
  expect_kernels_take_over("lt_create", not_initialized, accumulated, expected);
  expect_kernels_take_over("lt_matmul_algo_get_heuristic", not_supported, accumulated, expected);
  expect_kernels_take_over("lt_matmul", not_supported, accumulated, expected);
}

TEST(CudaFailures, KernelsTakeOverFromCudnn) {
  const auto convolved = [] {
    return nn::conv(array({1.0, 2.0, 3.0}).reshape({1, 1, 3}),
                    array({1.0, 10.0}).reshape({1, 1, 2}));
  };
  constexpr int not_initialized = 1001;
  constexpr int version_mismatch = 1002;
  constexpr int execution_failed = 5000;
  expect_kernels_take_over("create", not_initialized, convolved, {21, 32});
  expect_kernels_take_over("backend_create_descriptor", version_mismatch, convolved, {21, 32});
  expect_kernels_take_over("backend_execute", execution_failed, convolved, {21, 32});
}

TEST(CudaFailures, AttentionThatCudnnCannotRunThrowsAndIsThenTiled) {
  on_breakable_gpu([] {
    constexpr int execution_failed = 5000;
    outage = {"backend_execute", execution_failed, 1000};
    const Array x = array(std::vector<double>(128, 2), float16).reshape({16, 8});
    expect_error<DeviceError>(
        [&] { nn::attention(x, x, x).eval(); },
        "attention: cuDNN cannot run the plan that it made; set INGOT_CUDNN=none");
    expect_values(nn::attention(x, x, x), std::vector<double>(128, 2));
  });
}

TEST(CudaFailures, KernelsTakeOverFromCub) {
  constexpr int unsupported_ptx_version = 222;
  expect_kernels_take_over("sort", unsupported_ptx_version,
                           [] {
                             return sort(array({3, 1, 2}));
                           },
                           {1, 2, 3});
}

/// Made-up addresses that the driver calls managed memory of cuda:6.
std::array<int, 2> managed_memory{};

TEST(WrapAcrossDevices, RefusesAnotherDevicesOwnMemory) {
  expect_in_new_process([] {
    static cuda::Driver driver = breakable_driver();
    driver.pointer_get_attributes = [](unsigned count, cuda::PointerAttribute* attributes,
                                       void** values, cuda::DevicePointer pointer) {
      if (pointer - cuda::device_pointer(managed_memory.data()) >= sizeof managed_memory) {
        return emulator::driver().pointer_get_attributes(count, attributes, values, pointer);
      }
      // By the numbers of cuda.h: the type is device memory, it is managed, and the ordinal.
      const std::map<int, int> answers{{2, 2}, {8, 1}, {9, 6}};
      for (unsigned index = 0; index < count; ++index) {
        *static_cast<int*>(values[index]) = answers.at(static_cast<int>(attributes[index]));
      }
      return Result::success;
    };
    const Device owner = Device::cuda(6);
    const Device other = Device::cuda(7);
    install_breakable_gpu(owner, driver);
    install_breakable_gpu(other, driver);
    const DeviceScope scope(owner);
    const Array a = array({1, 2});
    int* memory = a.data<int>();
    expect_values(wrap(memory, {2}, int32, owner), {1, 2});
    expect_error<ValueError>(
        [&] { wrap(memory, {2}, int32, other); },
        "wrap: the address of shape (2,) is not memory of cuda:7, but of cuda:6");
    expect_error<ValueError>([&] { wrap(memory, {2}, int32, Device::cpu()); },
                             "wrap: the address of shape (2,) is not memory of cpu, but of cuda:6");

    DLManagedTensorVersioned* tensor = to_dlpack(a);
    reinterpret_cast<dlpack::Tensor*>(tensor)->dl_tensor.device.device_id = other.index();
    expect_error<ValueError>(
        [&] { from_dlpack(tensor); },
        "from_dlpack: the address of shape (2,) is not memory of cuda:7, but of cuda:6");

    const Array elsewhere = a.to(other);
    const int64_t stride = elsewhere.data<int>() - memory;
    expect_error_with<ValueError>([&] { wrap(memory, {2}, {stride}, int32, owner); },
                                  {"reaches beyond the memory of cuda:6"});

    PinnedVector<int> pinned{3, 4};
    for (const Device device : {owner, other, Device::cpu()}) {
      EXPECT_EQ(wrap(pinned.data(), {2}, int32, device).data<int>(), pinned.data());
      EXPECT_EQ(wrap(managed_memory.data(), {2}, int32, device).data<int>(), managed_memory.data());
    }
  });
}

TEST(WrapAcrossDevices, AsksADriverThatOnlyOtherCodeHasLoaded) {
  expect_in_new_process([] {
    const StubLibrary stub(R"(
      int cuPointerGetAttributes(unsigned count, int* attributes, int** values, int* pointer) {
        for (unsigned i = 0; i < count; ++i) *values[i] = attributes[i] == 8 ? 0 : *pointer;
        return 0;
      })",
                           "libcuda.so.1");
    ASSERT_NE(dlopen(stub.path().c_str(), RTLD_NOW), nullptr);
    int on_host = 0;
    int on_gpu = 2;
    EXPECT_EQ(wrap(&on_host, {}, int32, Device::cpu()).data<int>(), &on_host);
    expect_error<ValueError>([&] { wrap(&on_gpu, {}, int32, Device::cpu()); },
                             "wrap: the address of shape () is not memory of cpu, but of cuda:2");
  });
}

TEST(CudaFailures, AHeldLaunchThatIsLostFailsEveryLaterSubmission) {
  static int launches = 0;
  launches = 0;
  cuda::Driver driver{};
  driver.launch_kernel_ex = [](const cuda::LaunchConfig* /*config*/,
                               cuda::FunctionHandle /*kernel*/, void** /*parameters*/,
                               void** /*extra*/) {
    return ++launches == 2 ? Result::invalid_value : Result::success;
  };
  driver.get_error_string = [](Result /*error*/, const char** text) {
    *text = "the reason";
    return Result::success;
  };
  cuda::LaunchQueue queue(driver, nullptr, /*overlaps=*/false);
  for (int count = 0; count < 3; ++count) queue.push({nullptr, {}, {}});
  for (int attempt = 0; attempt < 2; ++attempt) {
    expect_error<DeviceError>([&] { queue.submit(); },
                              "cuLaunchKernelEx: the reason (CUDA error 1); a kernel was lost, and "
                              "this process cannot use its GPU again");
    EXPECT_EQ(launches, 2);
  }
}

TEST(CudaFailures, TheCpuWorksOnAfterAKernelHasEndedTheGpusContext) {
  on_breakable_gpu([] {
    const Array on_cpu = array({1, 2}).to(Device::cpu());
    const Array quotient = floor_divide(array({4, 6}), array({2, 3})).eval();
    outage = {"stream_synchronize", 700, 1000};
    const std::string message =
        "cuStreamSynchronize: the reason (CUDA error 700); a kernel has failed, and this process "
        "cannot use its GPU again";
    expect_error<DeviceError>(synchronize, message);
    expect_values(on_cpu, {1, 2});
    expect_error<DeviceError>([&] { quotient.to_vector<int>(); }, message);
    expect_values(on_cpu, {1, 2});
  });
}

}  // namespace
}  // namespace ingot::runtime
