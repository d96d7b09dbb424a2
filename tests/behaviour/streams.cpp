// Streams, events and pinned copies. The emulator puts copies off and fails work that races, so a
// missing wait shows there as a wrong value or a DeviceError.
#include <thread>

#include "runtime/backend.hpp"
#include "support/backend.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

auto on(const Stream& stream, const auto& action) {
  const StreamScope scope(stream);
  return action();
}

Array next(const Array& a) { return (a + 1).eval(); }

TEST(Streams, AreCurrentWithinTheirScopesAndOnTheirThreadAlone) {
  const Stream usual = Stream::current();
  const Stream first;
  const Stream second;
  EXPECT_NE(first, second);
  EXPECT_EQ(first.handle() == second.handle(), default_device().is_cpu());
  {
    const StreamScope outer(first);
    on(second, [&] { EXPECT_EQ(Stream::current(), second); });
    on(usual, [&] { EXPECT_EQ(Stream::current(), usual); });
    EXPECT_EQ(Stream::current(), first);
    std::thread([&] { EXPECT_EQ(Stream::current(), usual); }).join();
  }
  EXPECT_EQ(Stream::current(), usual);
  on(Stream(Device::cpu()), [] { EXPECT_EQ(default_device(), Device::cpu()); });
}

TEST(Streams, PassAnArrayOnWithNoWaitOfTheHosts) {
  const Array before_any = counting({6});
  const Stream first;
  const Stream second;
  const Array a = on(first, [&] { return next(before_any); });
  const Array uploaded = on(first, [] { return counting({6}); });
  const std::int64_t syncs = stats().syncs;
  const Array b = on(second, [&] { return next(a); });
  const Array c = next(uploaded);
  EXPECT_EQ(stats().syncs, syncs);
  expect_values(b, {2, 3, 4, 5, 6, 7});
  on(second, [&] { expect_values(c, {1, 2, 3, 4, 5, 6}); });
}

TEST(Streams, WriteAndFreeOnlyAfterOtherStreamsHaveRead) {
  const Stream first;
  const Stream second;
  Array a = counting({6});
  const Array read_first = on(first, [&] { return next(a); });
  on(second, [&] { (a += 1).eval(); });
  const Array read_again = on(first, [&] { return next(a); });
  a(0) = 9;
  a.eval();
  const Array read_last = on(first, [&] { return next(a); });
  const Array read_too = on(second, [&] { return next(a); });
  a = Array();
  synchronize();
  expect_values(read_first, {1, 2, 3, 4, 5, 6});
  expect_values(read_again, {2, 3, 4, 5, 6, 7});
  expect_values(read_last, {10, 3, 4, 5, 6, 7});
  expect_values(read_too, {10, 3, 4, 5, 6, 7});
}

TEST(Streams, OrderWritesThroughOverlappingWraps) {
  const Stream first;
  const Stream second;
  const Array owner = counting({6});
  int* memory = owner.data<int>();
  Array one = wrap(memory, {6}, int32, default_device());
  on(first, [&] { one += 1; });
  on(second, [&] { wrap(memory, {6}, int32, default_device()) += 1; });
  on(first, [&] { one(0) = 0; });
  expect_values(owner, {0, 3, 4, 5, 6, 7});
}

TEST(Streams, OrderWritesThroughWrapsThatNeverLiveTogether) {
  // No array is over it between the wraps. Each element is a range of its own.
  constexpr int count = 100;
  const auto memory = runtime::backend(default_device()).allocate(count * sizeof(int));
  const auto wrapped = [&](int first, int size) {
    return wrap(memory->address() + first * sizeof(int), {size}, int32, default_device());
  };
  const Stream first;
  const Stream second;
  for (int i = 0; i < count; ++i) on(first, [&] { wrapped(i, 1).assign(1); });
  on(second, [&] { wrapped(0, 1) += 1; });
  on(first, [&] { wrapped(0, 2) *= 3; });
  expect_values(on(second, [&] { return wrapped(0, 3).copy().eval(); }), {6, 3, 1});
  synchronize();
}

TEST(Streams, MayEndBeforeTheirWork) {
  const Array a = on(Stream(), [] { return counting({6}); });
  const Array b = on(Stream(), [&] { return next(a); });
  expect_values(b, {1, 2, 3, 4, 5, 6});
}

TEST(Streams, ServeThreadsThatShareAnArray) {
  const Array shared = counting({6});
  std::vector<Array> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (Array& result : results) {
    threads.emplace_back([&] {
      const StreamScope scope{Stream()};
      result = shared;
      for (int step = 0; step < 20; ++step) result = next(result);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Array& result : results) expect_values(result, {20, 21, 22, 23, 24, 25});
}

TEST(Streams, DoNotWaitForOneAnotherWithoutCause) {
  if (!runs_on("emulator")) GTEST_SKIP() << "only the emulator's copies wait until they are needed";
  const Array shared = counting({6});
  const Stream busy;
  const Stream free;
  const Array finished = on(busy, [&] { return next(shared); });
  busy.synchronize();
  const Array marked = on(busy, [&] { return next(shared); });
  free.wait(busy.record());

  PinnedVector<int> host(6);
  const Event slow = on(busy, [&] { return download(shared, host); });
  on(free, [&] {
    for (const Array& a : {shared, finished, marked}) EXPECT_GT(next(a)(5).item<int>(), 5);
  });
  free.synchronize();
  EXPECT_FALSE(slow.is_done());
  slow.synchronize();
  EXPECT_TRUE(slow.is_done());
}

TEST(Streams, AdoptAStreamOfOtherCode) {
  if (default_device().is_cpu()) {
    return expect_error<DeviceError>([] { Stream::adopt(nullptr); },
                                     "Stream::adopt: a CUDA stream needs a GPU, not cpu");
  }
  const Stream lender;
  for (CUstream_st* handle : {lender.handle(), static_cast<CUstream_st*>(nullptr)}) {
    const Stream adopted = Stream::adopt(handle);
    EXPECT_EQ(adopted.handle(), handle);
    const Array a = counting({6});
    const Array b = on(adopted, [&] {
      Array within = next(a);
      on(Stream(), [&] { expect_values(within, {1, 2, 3, 4, 5, 6}); });
      return next(within);
    });
    expect_values(b, {2, 3, 4, 5, 6, 7});
  }
  expect_error<ValueError>(
      // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how CUDA defines it.
      [] { Stream::adopt(reinterpret_cast<CUstream_st*>(2)); },
      "Stream::adopt: cudaStreamPerThread names another stream on each thread");
}

TEST(Streams, CarryLibraryCallsToo) {
  const std::vector<float> halves(std::size_t{256} * 256, 0.5F);
  const auto call_libraries = [&] {
    // The uploads are still on their way, so a call on another stream would miss them.
    const Array a = array(halves, {256, 256});
    const Array product = matmul(a, a).eval();
    const Array sorted = sort(array({3, 1, 2})).eval();
    return std::pair(product, sorted);
  };
  const Stream lender;
  for (int round = 0; round < 4; ++round) {
    // Each stream takes the place of the last, adopted or not.
    const bool adopts = round % 2 == 1 && !default_device().is_cpu();
    const auto [product, sorted] =
        on(adopts ? Stream::adopt(lender.handle()) : Stream(), call_libraries);
    EXPECT_EQ(product(255, 255).item<float>(), 64);
    expect_values(sorted, {1, 2, 3});
    synchronize();
  }
}

TEST(Streams, WaitForAReadThroughAWrapThatIsGone) {
  const Stream reader;
  Array a = counting({6});
  Array alias = wrap(a.data<int>(), {6}, int32, a.device());
  const Array earlier = on(reader, [&] { return next(alias); });
  alias = Array();
  a += 1;
  expect_values(earlier, {1, 2, 3, 4, 5, 6});
  expect_values(a, {1, 2, 3, 4, 5, 6});
}

TEST(Streams, KeepMemoryFromOthersOnceTheirUserHasItsAddress) {
  if (default_device().is_cpu() || runs_on("emulator"))
    GTEST_SKIP() << "only a GPU pools by stream";
  Array a = counting({6});
  on(Stream(), [&] { a.data<int>(); });
  const std::int64_t pooled = stats().bytes_pooled;
  a = Array();
  EXPECT_EQ(stats().bytes_pooled, pooled);
}

TEST(PinnedCopies, RunAPipelineWithoutWaiting) {
  const Stream copies;
  const Stream work;
  const PinnedVector<int> input{0, 1, 2, 3, 4, 5};
  PinnedVector<int> output(6);
  const Array a = empty({6}, int32);
  next(counting({6}));

  const std::int64_t syncs = stats().syncs;
  on(copies, [&] { return upload(a, input); });
  const Array b = on(work, [&] { return next(a); });
  const Event arrived = on(copies, [&] { return download(b, output); });
  EXPECT_EQ(stats().syncs, syncs);
  arrived.synchronize();
  EXPECT_TRUE(arrived.is_done() && Event().is_done());
  EXPECT_EQ(output, PinnedVector<int>({1, 2, 3, 4, 5, 6}));
}

TEST(PinnedCopies, FollowViewsAndSpareEarlierReaders) {
  const Array a = counting({6});
  const Array earlier = a + 1;
  PinnedVector<int> host{7, 8, 9};
  upload(a(slice(_, _, 2)), host).synchronize();
  download(a(slice(1, _, 2)), host).synchronize();
  EXPECT_EQ(host, PinnedVector<int>({1, 3, 5}));
  expect_values(a, {7, 1, 8, 3, 9, 5});
  expect_values(earlier, {1, 2, 3, 4, 5, 6});

  PinnedVector<std::uint16_t> bits(2);
  download(counting({2}, float16), bits).synchronize();
  EXPECT_EQ(bits[1], 0x3c00);
}

TEST(PinnedCopies, RefuseAnotherDtypeOrSize) {
  PinnedVector<int> host(3);
  expect_error<TypeError>([&] { upload(zeros({3}), host); },
                          "upload: the array has dtype float64, and the range holds int32");
  expect_error<ShapeError>([&] { download(counting({2}), host); },
                           "download: an array of shape (2,) does not fit a range of 3 elements");
  expect_error<ValueError>([&] { upload(broadcast_to(counting({1}), {3}), host); },
                           "upload: the array of shape (3,) is a read-only view");
}

}  // namespace
}  // namespace ingot::test
