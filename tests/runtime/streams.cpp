// Streams with a memory pool, which the behavioural tests' emulator lacks, and the emulator's own
// check for races.
#include "runtime/cuda/streams.hpp"

#include "emulator/emulator.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/support.hpp"

namespace ingot::runtime::cuda {
namespace {

using Access = Allocation::Access;
constexpr int64_t bytes = 256;

class PooledStreams : public testing::Test {
 protected:
  /// Copies on `stream`, in order with other streams unless `is_careless`.
  void copy(int stream, const Allocation& to, const Allocation& from, bool is_careless = false) {
    const Streams::Scope scope(streams, stream, std::nullopt);
    if (!is_careless) streams.await(from.uses, Access::read);
    if (!is_careless) streams.await(to.uses, Access::write);
    gpu->copy(to.address(), from.address(), bytes);
    streams.note(from.uses, Access::read);
    streams.note(to.uses, Access::write);
  }

  std::unique_ptr<Allocation> allocate(int stream) {
    const Streams::Scope scope(streams, stream, std::nullopt);
    return gpu->allocate(bytes);
  }

  const std::unique_ptr<Backend> gpu = emulator::make_backend(
      Context(emulator::driver(), Device::cuda()), emulator::make_compiler(), /*pooling=*/true);
  const Context::Current current{*gpu->context()};
  Streams& streams = gpu->context()->streams();
  const int side = streams.open();
};

TEST_F(PooledStreams, TheEmulatorSeesARace) {
  const auto first = allocate(Streams::main);
  const auto second = allocate(Streams::main);
  copy(Streams::main, *second, *first);
  EXPECT_THAT([&] { copy(side, *first, *second, true); }, throws<DeviceError>("a race"));
  EXPECT_NO_THROW(copy(side, *first, *second));
}

TEST_F(PooledStreams, AFreedBlockIsReusedOnlyAfterEveryStreamThatReadIt) {
  auto source = allocate(Streams::main);
  const auto on_side = allocate(side);
  const auto on_main = allocate(Streams::main);
  copy(side, *on_side, *source);
  copy(Streams::main, *on_main, *source);
  const std::byte* address = source->address();
  source.reset();

  EXPECT_NE(allocate(side)->address(), address);
  const auto reused = allocate(Streams::main);
  EXPECT_EQ(reused->address(), address);
  EXPECT_NO_THROW(copy(Streams::main, *reused, *on_main));
  EXPECT_NO_THROW(gpu->synchronize());
}

TEST_F(PooledStreams, ABlockThatASideStreamUsedLastGoesBackToTheDriver) {
  auto source = allocate(Streams::main);
  const auto on_main = allocate(Streams::main);
  const auto on_side = allocate(side);
  copy(Streams::main, *on_main, *source);
  copy(side, *on_side, *source);
  source.reset();
  EXPECT_EQ(gpu->memory().bytes_pooled(), 0);
  EXPECT_NO_THROW(gpu->synchronize());
}

TEST_F(PooledStreams, EachStreamHasItsOwnCounters) {
  const uint32_t* on_main = gpu->counters();
  const Streams::Scope scope(streams, side, std::nullopt);
  EXPECT_NE(gpu->counters(), on_main);
  EXPECT_EQ(gpu->counters(), gpu->counters());
}

TEST_F(PooledStreams, AClosedStreamIsOpenedAgainOnceItIsIdle) {
  const auto first = allocate(side);
  const auto second = allocate(side);
  copy(side, *first, *second);
  streams.close(side);
  EXPECT_NE(streams.open(), side);
  gpu->synchronize();
  EXPECT_EQ(streams.open(), side);
}

}  // namespace
}  // namespace ingot::runtime::cuda
