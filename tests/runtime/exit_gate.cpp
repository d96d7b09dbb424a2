// exit() must not destroy the globals of a library that another thread may be using.
#include "runtime/os/exit_gate.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include "runtime/cpu/host_compiler.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/loader.hpp"
#include "runtime/support.hpp"

namespace ingot::runtime {
namespace {

constinit ExitGate gate_under_test;

/// The path of a library in which `code` may make a Global. Destroying one fails the process.
std::string library_with_globals(const std::string& code) {
  const std::string text = R"(
    extern "C" void exit(int), _exit(int);
    extern "C" int __cxa_atexit(void (*)(void*), void*, void*);
    struct Global {
      Global() { __cxa_atexit([](void*) { _exit(1); }, this, nullptr); }
    };)";
  static const File file(memfd_create("library", 0));
  EXPECT_TRUE(file.write_all(HostCompiler().compile({"call", text + code}).binary));
  return fmt::format("/proc/self/fd/{}", file.descriptor());
}

void exit_while_loading() {
  gate_under_test.guard_library(library_with_globals("Global first; int last = (exit(0), 0);"));
  ADD_FAILURE() << "Its constructors did not run.";
}

TEST(ExitGate, KeepsTheGlobalsOfALibraryThatIsStillLoading) {
  expect_in_new_process(exit_while_loading);
}

TEST(ExitGate, KeepsTheLaterGlobalsOfALibraryThatOtherCodeLoaded) {
  expect_in_new_process([] {
    const std::string path = library_with_globals(R"(extern "C" void call() { Global later; })");
    const auto call = DynamicLibrary(path).find<void()>("call");
    ASSERT_NE(call, nullptr);
    gate_under_test.guard_library(path);
    call();
  });
}

TEST(ExitGate, LeavesTheLoaderInOrderIfALibraryDoesNotLoad) {
  expect_in_new_process([] {
    gate_under_test.guard_library("/dev/null");
    exit_while_loading();
  });
}

}  // namespace
}  // namespace ingot::runtime
