// The host compiler and NVRTC: what their flags promise, and what happens when they are missing.
#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/cpu/cpu_kernel.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/cuda/nvrtc_compiler.hpp"
#include "runtime/os/loader.hpp"
#include "runtime/os/shared_object.hpp"
#include "runtime/os/subprocess.hpp"
#include "runtime/support.hpp"
#include "support/expect.hpp"

namespace ingot::runtime {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

codegen::Source returning(int value) {
  return {"answer", fmt::format("extern \"C\" int answer() {{ return {}; }}", value)};
}

SharedObject build(const codegen::Source& source) {
  return {HostCompiler().compile(source).binary, source.name};
}

int call(const SharedObject& object) { return object.entry<int (*)()>()(); }

TEST(HostCompiler, KeepsArithmeticExact) {
  const SharedObject object = build({"exact", R"(
    extern "C" void exact(float* x, double* y, int* n) {
      x[0] = x[0] * x[0] - x[1] * x[1];
      x[1] = __builtin_sinf(x[2]);
      y[0] = static_cast<float>(y[0]);
      y[1] = static_cast<float>(y[1]);
      n[0] = n[0] + 1 > n[0];
    })"});
  std::array x{4097.0F, 4097.0F, 1e-40F};
  std::array y{0.1, 0.2};
  int largest = 0x7fffffff;
  object.entry<void (*)(float*, double*, int*)>()(x.data(), y.data(), &largest);
  EXPECT_THAT(x, testing::ElementsAre(0, 1e-40F, 1e-40F));
  EXPECT_THAT(y, testing::ElementsAre(double{0.1F}, double{0.2F}));
  EXPECT_EQ(largest, 0);
}

TEST(HostCompiler, LoadedKernelsStayApartAndLeaveNothingBehind) {
  const std::string counter = HostCompiler()
                                  .compile({"answer", R"(
    inline int calls = 0;
    extern "C" int answer() { return ++calls; })"})
                                  .binary;
  const auto mapped_kernels = [] {
    std::ifstream maps("/proc/self/maps");
    int count = 0;
    for (std::string line; std::getline(maps, line);) {
      count += line.find("ingot-kernel") != std::string::npos ? 1 : 0;
    }
    return count;
  };
  const int before = mapped_kernels();
  {
    // More than a process usually has file descriptors for.
    std::vector<SharedObject> objects;
    while (objects.size() < 1100) ASSERT_EQ(call(objects.emplace_back(counter, "answer")), 1);
    EXPECT_GT(mapped_kernels(), before);
  }
  EXPECT_EQ(mapped_kernels(), before);
  EXPECT_THAT([&] { SharedObject(counter, "other"); }, throws<CompileError>("load other: "));
  EXPECT_THAT([] { SharedObject("no ELF", "answer"); }, throws<CompileError>("load answer: "));
}

TEST(HostCompiler, WorksFromOddPathsAndCleansUp) {
  const ScratchFolder scratch;
  const fs::path odd = scratch.path("a \"b\" 'c', $d; `e`");
  fs::create_directories(odd / "tmp");
  fs::create_symlink(find_host_compiler(), odd / "c++");
  const ScopedVariable temporary("TMPDIR", odd / "tmp");
  const ScopedVariable compiler("INGOT_CXX", odd / "c++");
  const ScopedVariable home("HOME", std::nullopt);
  EXPECT_EQ(call(build(returning(1))), 1);
  EXPECT_TRUE(fs::is_empty(odd / "tmp"));
}

TEST(HostCompiler, WorksWithNoTmpdirAndSigchldIgnored) {
  const ScopedVariable temporary("TMPDIR", "/no/such/folder");
  const auto earlier = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(call(build(returning(2))), 2);
  EXPECT_THAT([] { build({"answer", "int x = y;"}); }, throws<CompileError>("kernel.cpp:1:"));
  std::signal(SIGCHLD, earlier);
}

TEST(HostCompiler, SaysWhatToInstallWhenItIsMissing) {
  const ScopedVariable path("PATH", "/no/such/folder");
  const ScopedVariable unset("INGOT_CXX", std::nullopt);
  EXPECT_EQ(HostCompiler().identity(), "");
  EXPECT_THAT(
      [] { build(returning(3)); },
      throws<CompileError>(
          "compile answer: user kernels and INGOT_TIER=compiled need a C++ compiler", "install"));
  const ScopedVariable chosen("INGOT_CXX", "/no/such/g++");
  EXPECT_THAT([] { build(returning(3)); },
              throws<CompileError>("INGOT_CXX is '/no/such/g++', which is not a program"));
}

TEST(HostCompiler, IsKnownByItsFile) {
  const ScratchFolder scratch;
  const ScopedVariable chosen("INGOT_CXX", scratch.path("c++"));
  scratch.write("c++", "one version");
  fs::permissions(scratch.path("c++"), fs::perms::owner_all);
  const std::string first = HostCompiler().identity();
  scratch.write("c++", "another version");
  EXPECT_NE(HostCompiler().identity(), first);
  EXPECT_THAT([] { build(returning(4)); }, throws<CompileError>("it cannot be run"));
}

class Nvrtc : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda::find_nvrtc().empty()) GTEST_SKIP() << "NVRTC is not installed.";
  }

  const codegen::Source source{"divide", R"(
    #include "runtime_kernels/prelude.hpp"
    #include "runtime_kernels/prelude.hpp"
    struct Arguments { ingot::kernel::f32* x; };
    extern "C" __global__ void divide(const Arguments args) {
      args.x[0] = (args.x[0] * args.x[1] + args.x[2]) / sqrtf(args.x[3]);
    })"};
};

TEST_F(Nvrtc, CompilesExactCubinsWithNoDriver) {
  for (const int capability : {75, 90}) {
    const CompiledCode code = cuda::NvrtcCompiler(capability).compile(source);
    EXPECT_THAT(code.binary, testing::StartsWith("\177ELF"));
    EXPECT_THAT(code.ptx, HasSubstr(fmt::format(".target sm_{}", capability)));
    for (const char* exact : {"mul.rn.f32", "add.rn.f32", "div.rn.f32", "sqrt.rn.f32"}) {
      EXPECT_THAT(code.ptx, HasSubstr(exact));
    }
    EXPECT_THAT(code.ptx, Not(HasSubstr("fma")));
  }
}

TEST_F(Nvrtc, LeavesPtxForANewerGpuAndRefusesAnOlderOne) {
  EXPECT_THAT(cuda::NvrtcCompiler(990).compile(source).binary, HasSubstr(".entry divide"));
  const ScopedVariable chosen("INGOT_NVRTC", cuda::find_nvrtc());
  EXPECT_THAT([&] { cuda::NvrtcCompiler(20).compile(source); },
              throws<CompileError>("no longer supports sm_20"));
}

TEST_F(Nvrtc, MayBeCompilingOnAnotherThreadAtExit) {
  test::expect_in_new_process([&] {
    // It is made before NVRTC's globals, so it waits for the thread after they have gone.
    static struct Worker {
      ~Worker() {
        thread.join();
        if (HasFailure()) _exit(EXIT_FAILURE);
      }
      std::thread thread;
    } worker;
    static std::atomic<int> compiles = 0;
    const auto compile_for_ever = [text = source] {
      for (;; ++compiles) cuda::NvrtcCompiler(90).compile(text);
    };
    worker.thread = std::thread([compile_for_ever] {
      test::expect_error<DeviceError>(
          compile_for_ever, "compile divide: the process is exiting, and NVRTC has shut down");
    });
    while (compiles == 0) std::this_thread::yield();
  });
}

TEST_F(Nvrtc, MayBeLoadingOrCompilingForTheFirstTimeAtExit) {
  const auto start_compiling = [text = source] {
    std::thread([text] {
      try {
        cuda::NvrtcCompiler(90).compile(text);
      } catch (const DeviceError&) {
        return;  // The process is exiting.
      }
    }).detach();
  };
  const auto pause_for = [](int time) {
    std::this_thread::sleep_for(std::chrono::milliseconds(time));
  };
  for (int delay = 1; delay < 100; delay += 1 + delay / 3) {
    test::expect_in_new_process([&] {
      start_compiling();
      pause_for(delay);
    });
    for (const bool awaits_load : {false, true}) {
      test::expect_in_new_process([&] {
        start_compiling();
        while (awaits_load && !loaded_library(cuda::find_nvrtc())) pause_for(1);
        pause_for(delay);
        std::thread([] { std::exit(EXIT_SUCCESS); }).join();
      });
    }
  }
}

TEST(NvrtcCompiler, RunsTheEarlierCubinsOfItsGeneration) {
  const cuda::NvrtcCompiler compiler(86);
  for (const char* target : {"sm_80", "sm_86"}) EXPECT_TRUE(compiler.can_run(target)) << target;
  for (const char* target : {"sm_75", "sm_89", "sm_90", "sm_", "x86-64"}) {
    EXPECT_FALSE(compiler.can_run(target)) << target;
  }
}

TEST_F(Nvrtc, QuotesAMistake) {
  EXPECT_THAT(
      [] {
        cuda::NvrtcCompiler(90).compile({"broken", "\nint x = misspelt;"});
      },
      throws<CompileError>("compile broken: ", "broken.cu(2)", "misspelt"));
}

TEST(Baseline, RunsNoTaskIfItHasNoRoom) {
  struct Greedy final : codegen::BaselineKernel {
    size_t scratch_bytes() const override { return size_t{1} << 50; }
    void run(const std::byte* /*arguments*/, std::byte* /*scratch*/, int64_t /*first_task*/,
             int64_t /*end_task*/) const noexcept override {
      ADD_FAILURE();
    }
  };
  test::expect_error<OutOfMemory>([] { run_baseline(Greedy(), 1, nullptr); },
                                  "eval: the host has no room for the interpreter's registers");
}

TEST_F(Nvrtc, SaysWhatToDoWhenItIsMissing) {
  const ScopedVariable unset("INGOT_NVRTC", std::nullopt);
  const cuda::NvrtcCompiler for_an_old_driver(90, 11);
  EXPECT_EQ(for_an_old_driver.identity(), "");
  EXPECT_THAT([&] { for_an_old_driver.compile(source); },
              throws<CompileError>("compile divide: GPU kernels need NVRTC", "install"));
  const ScopedVariable chosen("INGOT_NVRTC", "/no/such/library");
  EXPECT_THAT([&] { cuda::NvrtcCompiler(90).compile(source); },
              throws<CompileError>("INGOT_NVRTC is '/no/such/library'"));
}

TEST_F(Nvrtc, IsKnownByItsFileWithoutBeingLoaded) {
  const ScratchFolder scratch;
  scratch.write("lib64/libnvrtc.so.12", "not a library");
  const ScopedVariable unset("INGOT_NVRTC", std::nullopt);
  const ScopedVariable search_path("LD_LIBRARY_PATH", std::nullopt);
  const ScopedVariable toolkit("CUDA_HOME", scratch.path(""));
  EXPECT_THAT(cuda::NvrtcCompiler(90).identity(), HasSubstr("libnvrtc.so.12 (13 bytes"));
  EXPECT_THAT([&] { cuda::NvrtcCompiler(90).compile(source); },
              throws<CompileError>("cannot load NVRTC"));
}

}  // namespace
}  // namespace ingot::runtime
