// A program goes on recording while a GPU's kernels compile.
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <chrono>
#include <ingot/ingot.hpp>
#include <thread>

#include "emulator/emulator.hpp"
#include "runtime/devices.hpp"
#include "runtime/support.hpp"
#include "support/expect.hpp"

namespace ingot::runtime {
namespace {

/// The emulator's, which a test can hold up or break.
class GatedCompiler final : public Compiler {
 public:
  static inline std::atomic<bool> is_open = true;
  static inline std::atomic<bool> is_broken = false;
  static inline std::atomic<int> begun = 0;

  std::string target() const override { return real_->target(); }
  bool can_run(std::string_view other) const override { return real_->can_run(other); }
  std::string options() const override { return real_->options(); }
  std::string identity() const override { return real_->identity(); }
  CompiledCode compile(const codegen::Source& source) const override {
    ++begun;
    is_open.wait(false);
    if (is_broken) throw CompileError("the test broke the compiler");
    return real_->compile(source);
  }

 private:
  std::unique_ptr<Compiler> real_ = emulator::make_compiler();
};

/// `checks` gets two stored zeros on a GPU with an empty cache, and a compiler that has worked
/// once.
void on_fresh_gpu(const std::function<void(Array, Array)>& checks) {
  expect_in_new_process([&] {
    setenv("INGOT_CACHE_SIZE", "0", 1);
    setenv("INGOT_CACHE_DIR", "/nowhere", 1);
    setenv("INGOT_THREADS", "4", 1);
    base_target().large_points = 1024;
    install_backend(Device::cuda(),
                    emulator::make_backend(cuda::Context(emulator::driver(), Device::cuda()),
                                           std::make_unique<GatedCompiler>(), /*pooling=*/true));
    const DeviceScope scope(Device::cuda());
    checks(zeros({3}, int32).eval(), zeros({3}, int32).eval());
  });
}

void count_up(const Array& a, int steps) {
  for (int step = 0; step < steps; ++step) a(slice(1, _)) += 1;
}

TEST(OverlappedCompiles, SeveralLoopsAreRecordedBeforeAnyHasCompiled) {
  on_fresh_gpu([](const Array& a, Array b) {
    GatedCompiler::begun = 0;
    GatedCompiler::is_open = false;
    count_up(a, 2000);
    for (int step = 0; step < 2000; ++step) b = roll(b, 1) - 1;
    while (GatedCompiler::begun < 2) std::this_thread::yield();
    GatedCompiler::is_open = true;
    GatedCompiler::is_open.notify_all();
    test::expect_values(a, {0, 2000, 2000});
    test::expect_values(b, {-2000, -2000, -2000});
  });
}

TEST(OverlappedCompiles, AFailureLosesNoWriteAndRepeatsNone) {
  on_fresh_gpu([](const Array& a, const Array& /*b*/) {
    GatedCompiler::is_broken = true;
    count_up(a, 2000);
    for (int attempt = 0; attempt < 2; ++attempt) EXPECT_THROW(a.eval(), CompileError);
    GatedCompiler::is_broken = false;
    test::expect_values(a, {0, 2000, 2000});
  });
}

TEST(OverlappedCompiles, AWriteToSharedMemoryThatFailsCanBeTriedAgain) {
  on_fresh_gpu([](const Array& a, Array shared) {
    shared.data<int>();
    // Four launches make a batch, and the first call compiles them.
    const auto add = [&] { shared += cumsum(cumsum(cumsum(ones_like(shared)))); };
    add();
    GatedCompiler::is_broken = true;
    count_up(a, 2000);
    EXPECT_THROW(add(), CompileError);
    GatedCompiler::is_broken = false;
    add();
    test::expect_values(shared, {2, 8, 20});
  });
}

TEST(OverlappedCompiles, SoCanOneThatLooksLikeAStencilsLastTurn) {
  on_fresh_gpu([](const Array& /*a*/, const Array& /*b*/) {
    const auto grid = [](int value) { return full({600}, value, int32).eval(); };
    const auto step = [](const Array& to, const Array& from) {
      to(slice(1, -1)) += from(slice(_, -2)) - from(slice(2, _)) + 1;
    };
    const std::array grids{grid(0), grid(0)};
    Array shared = grid(5);
    shared.data<int>();
    GatedCompiler::is_broken = true;
    for (int turn = 0; turn < 40; ++turn) step(grids[1 - turn % 2], grids[turn % 2]);
    EXPECT_THROW(step(shared, grids[0]), CompileError);
    GatedCompiler::is_broken = false;
    step(shared, grids[0]);
    EXPECT_EQ(shared(300).item<int>(), 6);
  });
}

TEST(OverlappedCompiles, EvalSubmitsAllThatWasHeld) {
  on_fresh_gpu([](const Array& a, const Array& b) {
    count_up(a, 2000);
    b.eval();
    EXPECT_EQ(backend(Device::cuda()).context()->held_launches().size(), 0);
  });
}

}  // namespace
}  // namespace ingot::runtime
