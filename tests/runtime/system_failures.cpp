// The errors for a system that lacks something, and for settings that name nothing usable.
#include <dlfcn.h>
#include <sys/resource.h>

#include <cerrno>

#include "ingot/fft.hpp"
#include "ingot/linalg.hpp"
#include "routines/matmul/blas_library.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/os/shared_object.hpp"
#include "runtime/os/subprocess.hpp"
#include "runtime/support.hpp"
#include "support/expect.hpp"

namespace {

bool system_is_bare = false;

template <class Function>
Function* in_c_library(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// No permission or limit makes it fail for root, so it stands before the C library's.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are reserved names.
extern "C" char* mkdtemp(char* pattern) noexcept {
  if (!system_is_bare) return in_c_library<decltype(mkdtemp)>("mkdtemp")(pattern);
  errno = EROFS;
  return nullptr;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace ingot::runtime {
namespace {

TEST(SystemFailures, NoTemporaryFolder) {
  system_is_bare = true;
  test::expect_error<CompileError>([] { ScratchFolder(); },
                                   "compile: cannot make a temporary folder (Read-only file "
                                   "system); set TMPDIR to a writable one");
  system_is_bare = false;
}

TEST(SystemFailures, ASourceThatCannotBeWritten) {
  const ScratchFolder folder;
  folder.write("file", "");
  test::expect_error<CompileError>([&] { folder.write("file/kernel.cpp", ""); },
                                   "compile: cannot write " + folder.path("file/kernel.cpp") +
                                       " (Not a directory); set TMPDIR to a folder with room");
}

TEST(SystemFailures, NoDescriptorLeftToLoadAKernel) {
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const auto load_with_none = [&] {
    const rlimit exhausted{0, usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &exhausted);
    try {
      SharedObject("", "add");
    } catch (const Error&) {
      setrlimit(RLIMIT_NOFILE, &usual);
      throw;
    }
  };
  test::expect_error<CompileError>(load_with_none,
                                   "load add: cannot make a file in memory: Too many open files");
}

TEST(SystemFailures, AnEntryPointAtAddressZero) {
  const std::string binary =
      HostCompiler().compile({"nothing", R"(asm(".globl nothing; .set nothing, 0");)"}).binary;
  test::expect_error<CompileError>([&] { SharedObject(binary, "nothing"); },
                                   "load nothing: no entry point");
}

TEST(SystemFailures, ALibraryThatIsNoCblas) {
  const ScopedVariable chosen("INGOT_CBLAS", "libm.so.6");
  test::expect_in_new_process([] {
    test::expect_error<ValueError>(
        routines::BlasLibrary::instance,
        "INGOT_CBLAS: 'libm.so.6' is neither 'none' nor a library that has CBLAS");
  });
}

TEST(SystemFailures, NoLapack) {
  const ScopedVariable chosen("INGOT_CBLAS", "none");
  test::expect_in_new_process([] {
    const DeviceScope scope(Device::cpu());
    test::expect_values(linalg::inv(2 * eye(2)), {0.5, 0, 0, 0.5});
    test::expect_error<DeviceError>(
        [] { linalg::svdvals(eye(2)); },
        "linalg::svdvals: on cpu it needs LAPACK: install libopenblas0, or set INGOT_CBLAS");
  });
}

TEST(SystemFailures, ALibraryThatIsNoFftw) {
  const ScopedVariable chosen("INGOT_FFTW", "libm.so.6");
  test::expect_in_new_process([] {
    const DeviceScope scope(Device::cpu());
    test::expect_error_with<DeviceError>([] { fft::fft(ones(4)); },
                                         {"has no fftw_plan_guru64_dft; install FFTW 3"});
  });
}

TEST(SystemFailures, MoreThanAnyMachineHas) {
  const DeviceScope scope(Device::cpu());
  test::expect_error<DeviceError>([] { Device::cuda(-1); },
                                  "Device::cuda: the index -1 is negative");
  test::expect_error_with<OutOfMemory>(
      [] { ones({int64_t{1} << 55}).eval(); },
      {"allocate: no room for ", "no device has that much memory"});
  test::expect_error<OutOfMemory>([] { PinnedAllocator<char>().allocate(size_t{1} << 63); },
                                  "PinnedAllocator: no room for 9223372036854775808 bytes");
}

}  // namespace
}  // namespace ingot::runtime
