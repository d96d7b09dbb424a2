// Ingot beside hand-written CUDA kernels, on a real GPU.
#include <thread>

#include "interop/other_code.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

using Floats = std::vector<float>;

/// Holds a stream up while it lives.
class Blockage {
 public:
  explicit Blockage(const Stream& stream) {
    other::block_until(gate_.data(), stream.handle());
    end_ = stream.record();
  }
  Blockage(Blockage&&) = delete;
  ~Blockage() { open(); }

  bool holds() const { return !end_.is_done(); }
  void open() { *static_cast<volatile int*>(gate_.data()) = 1; }

 private:
  PinnedVector<int> gate_{0};
  Event end_;
};

TEST(CudaCode, ReadsAndWritesAnArrayOnTheLegacyStream) {
  const Array x = arange(3, float32) + 1;
  const Array matrix = ones({3, 2}, float32);
  const Array earlier = matrix * 2;
  const Array column = flip(matrix(_, 1));
  other::slow_saxpy(10, x.data<float>(), column.data<float>(), 3,
                    static_cast<int>(column.strides()[0]));
  expect_values(matrix, {1, 31, 1, 21, 1, 11});
  expect_values(earlier, {2, 2, 2, 2, 2, 2});
}

TEST(CudaCode, SeesWritesToItsMemoryAndGetsItBack) {
  float* memory = other::allocate({1, 2, 3});
  wrap(memory, {3}, float32, Device::cuda()) *= 2;
  EXPECT_EQ(other::read(memory, 3), Floats({2, 4, 6}));

  other::slow_saxpy(1, memory, memory, 3);
  int releases = 0;
  const Array total = sum(wrap(memory, {3}, float32, Device::cuda(), [&] {
    other::deallocate(memory);
    ++releases;
  }));
  EXPECT_EQ(releases, 0);
  EXPECT_EQ(total.item<float>(), 24);
  EXPECT_EQ(releases, 1);
}

TEST(CudaCode, LendsManagedAndPinnedMemoryToAnyDeviceAndDeviceMemoryToItsOwn) {
  float* managed = other::allocate_managed(2);
  PinnedVector<float> pinned(2);
  for (float* memory : {managed, pinned.data()}) {
    wrap(memory, {2}, float32, Device::cuda()).assign(3);
    synchronize();
    expect_values(wrap(memory, {2}, float32, Device::cpu()), {3, 3});
  }
  other::deallocate(managed);

  float* memory = other::allocate({1, 2});
  const Array pooled = ones({2}, float32);
  for (float* address : {memory, pooled.data<float>()}) {
    expect_error<ValueError>([&] { wrap(address, {2}, float32, Device::cpu()); },
                             "wrap: the address of shape (2,) is not memory of cpu, but of cuda:0");
  }
  other::deallocate(memory);
}

TEST(CudaCode, GetsItsMemoryBackOnlyWhenTheDeviceIsDone) {
  float* memory = other::allocate({1, 2, 3});
  const Stream stream;
  const StreamScope scope(stream);
  bool was_done = false;
  Event written;
  {
    const Array a =
        wrap(memory, {3}, float32, Device::cuda(), [&] { was_done = written.is_done(); });
    a.copy().eval();
    other::slow_saxpy(1, memory, memory, 3, 1, stream.handle());
    written = stream.record();
    a.copy().eval();
  }
  EXPECT_TRUE(was_done);
  other::deallocate(memory);
}

TEST(CudaCode, SharesItsStreamAndMayDestroyItFirst) {
  CUstream_st* handle = other::create_stream();
  const Stream adopted = Stream::adopt(handle);
  Array a = arange(3, float32);
  auto* memory = a.data<float>();
  Array result;
  {
    const StreamScope scope(adopted);
    for (int round = 0; round < 2; ++round) {
      a += 1;
      other::slow_saxpy(1, memory, memory, 3, 1, handle);
      result = (a + 1).eval();
    }
  }
  other::destroy_stream(handle);
  expect_values(result, {7, 11, 15});
}

TEST(GpuStreams, OverlapUnlessOneReadsTheOthersResult) {
  const Array shared = arange(1 << 20, float64).eval();
  const Stream held;
  const Stream free;
  PinnedVector<double> host(1 << 20, 1.0);
  const auto total_on = [&](const Stream& stream) {
    const StreamScope scope(stream);
    const Array uploaded = empty({1 << 20});
    upload(uploaded, host);
    return sum((shared + uploaded).eval()).eval();
  };
  const auto read_on = [](const Stream& stream, const Array& a) {
    const StreamScope scope(stream);
    return a.item<double>();
  };
  // Loading a kernel and pinning memory may wait for the whole GPU, so they come first.
  const double expected = 524'288.0 * 1'048'577;
  for (const Stream& stream : {held, free}) EXPECT_EQ(read_on(stream, total_on(stream)), expected);
  (total_on(free) + 1).eval();
  synchronize();

  Blockage blockage(held);
  const Array late = total_on(held);
  EXPECT_EQ(read_on(free, total_on(free)), expected);
  EXPECT_TRUE(blockage.holds());

  const StreamScope scope(free);
  const Array dependent = (late + 1).eval();
  const Event computed = free.record();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_FALSE(computed.is_done());
  blockage.open();
  EXPECT_EQ(dependent.item<double>(), expected + 1);
}

TEST(GpuStreams, KeepTheirSumsApartWhileTheyPassAndFreeArrays) {
  constexpr std::int64_t size = 1 << 22;
  constexpr int steps = 600;
  const std::array streams{Stream::current(), Stream(), Stream(), Stream()};
  std::vector<Array> arrays(5, zeros({size}, int32).eval());
  std::vector<Array> sums;
  for (int step = 0; step < steps; ++step) {
    const StreamScope scope(streams[step % streams.size()]);
    Array& a = arrays[step % arrays.size()];
    a = (a + 1).eval();
    sums.push_back(sum(a).eval());
  }
  for (int step = 0; step < steps; ++step) {
    ASSERT_EQ(sums[step].item<std::int64_t>(), (step / 5 + 1) * size) << "step " << step;
  }
}

}  // namespace
}  // namespace ingot::test
