// Which GPU and which transport a rank gets, and NCCL itself.
#if __has_include(<nccl.h>) && __has_include(<cuda.h>)
#include <cuda.h>
#include <nccl.h>
#endif

#include "dist/job.hpp"
#include "emulated_cluster.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "sharded_checks.hpp"
#include "support/backend.hpp"
#include "support/same_abi.hpp"

namespace ingot::test {
namespace {

using dist::Nccl;

#if __has_include(<nccl.h>) && __has_include(<cuda.h>)
static_assert(same_abi(Nccl{}.get_error_string, &ncclGetErrorString));
static_assert(same_abi(Nccl{}.get_unique_id, &ncclGetUniqueId));
static_assert(same_abi(Nccl{}.comm_init_rank, &ncclCommInitRank));
static_assert(same_abi(Nccl{}.comm_destroy, &ncclCommDestroy));
static_assert(same_abi(Nccl{}.comm_get_async_error, &ncclCommGetAsyncError));
static_assert(same_abi(Nccl{}.group_start, &ncclGroupStart));
static_assert(same_abi(Nccl{}.group_end, &ncclGroupEnd));
static_assert(same_abi(Nccl{}.send, &ncclSend));
static_assert(same_abi(Nccl{}.recv, &ncclRecv));
static_assert(same_abi(Nccl{}.all_gather, &ncclAllGather));
static_assert(same(Nccl::Result::success, ncclSuccess));
static_assert(same(Nccl::Result::invalid_argument, ncclInvalidArgument));
static_assert(same(Nccl::Result::remote_error, ncclRemoteError));
static_assert(same(Nccl::Result::in_progress, ncclInProgress));
static_assert(same(Nccl::Type::byte, ncclUint8));
static_assert(same(dist::bus_attributes[0], CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID));
static_assert(same(dist::bus_attributes[1], CU_DEVICE_ATTRIBUTE_PCI_BUS_ID));
static_assert(same(dist::bus_attributes[2], CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
#endif

bool has_emulated_nccl() {
  return runs_on("emulator") && wanted_transport() == dist::Transport::nccl;
}

// It comes first in this file, and this file first in the program.
TEST(Channels, EachRankTakesTheGpuOfItsLocalRank) {
  const Array made_before_joining = zeros({1});
  EXPECT_EQ(made_before_joining.device(), dist::device());
  EXPECT_EQ(dist::zeros({8}).device(), dist::device());
  if (has_emulated_nccl()) {
    EXPECT_EQ(dist::device(), Device::cuda(dist::rank()));
  }
}

TEST(Channels, TheTransportSuitsTheDevices) { EXPECT_EQ(dist::transport(), wanted_transport()); }

TEST(Channels, AllRanksStageIfOneHasNoNccl) {
  if (dist::device().is_cpu()) GTEST_SKIP();
  const Overridden missing(dist::settings.nccl, [](const auto& /*platform*/) {
    return dist::rank() == 0 ? nullptr : emulator::nccl();
  });
  EXPECT_EQ(make_best_channel(dist::job().ranks(), dist::device())->transport(),
            dist::Transport::staged);
}

TEST(Channels, AFailureOfNcclOnOneRankIsThrownOnAll) {
  if (!has_emulated_nccl()) GTEST_SKIP();
  Nccl failing = *emulator::nccl();
  failing.comm_init_rank = [](Nccl::Comm* /*comm*/, int /*ranks*/, Nccl::UniqueId /*id*/,
                              int rank) {
    return rank == 1 ? Nccl::Result::invalid_argument : Nccl::Result::success;
  };
  expect_error<DeviceError>(
      [&] { make_nccl_channel(dist::job().ranks(), dist::device(), failing); },
      "ncclCommInitRank failed: invalid argument; INGOT_NCCL=none goes through host memory "
      "instead");
}

TEST(Channels, NcclIsLoadedByItsPath) {
  expect_error_with<DeviceError>([] { dist::load_nccl("/no/libnccl.so"); },
                                 {"cannot load NCCL: /no/libnccl.so"});
  expect_error<DeviceError>([] { dist::load_nccl("libm.so.6"); },
                            "libm.so.6 has no ncclGetErrorString; install NCCL 2.7 or later");
  if (dist::size() > 1 || runtime::cuda::find_nccl({}).empty()) return;
  EXPECT_STREQ(dist::system_nccl({})->get_error_string(Nccl::Result::success), "no error");
}

TEST(Channels, NcclDoesNotMakeTheHostWait) {
  if (wanted_transport() != dist::Transport::nccl) GTEST_SKIP();
  const Array a = jumbled({12, 6});
  const ShardedArray s = dist::shard(a).eval();
  const auto exchange = [&] { return std::pair(dist::reshard(s, 1), dist::gather(s)); };
  exchange();  // Loading kernels may wait.
  const Stats before = stats();
  const auto [columns, whole] = exchange();
  EXPECT_EQ(stats().syncs, before.syncs);
  EXPECT_EQ(stats().host_transfers, before.host_transfers);
  expect_same(columns, a);
  expect_same(whole, a);
}

TEST(Channels, AnExchangeIsOrderedWithOtherStreams) {
  const Array a = jumbled({12, 6});
  ShardedArray s = (dist::shard(a).eval() + 1).eval();
  Array whole;
  {
    const StreamScope scope{Stream()};
    whole = dist::gather(s);
  }
  (s += 1).eval();
  expect_same(whole + 1, a + 1 + 1);
  expect_same(s, a + 1 + 1);
}

TEST(Channels, LongMessagesGoInPieces) {
  const Overridden short_messages(dist::settings.most_message_bytes, 20);
  const Array a = jumbled({12, 6});
  expect_same(dist::gather(dist::scatter(a)), a);
}

TEST(Channels, AnOperandOnAnotherDeviceIsAnErrorThatNamesBoth) {
  if (dist::device().is_cpu()) GTEST_SKIP();
  // Some ranks hold nothing, and must throw too.
  ShardedArray s = dist::ones({1, 2});
  const Array stray = ones({2}).to(Device::cpu());
  for (const auto& call : std::vector<std::function<void()>>{
           [&] { s + stray; }, [&] { s.assign(stray); }, [&] { s(0) = stray; }, [&] { s += stray; },
           [&] { where(s > 0, s, stray); }, [&] { clip(s, stray, 2); }, [&] { matmul(s, stray); },
           [&] { dot(stray, s.T()); }}) {
    expect_error_with<DeviceError>(call, {"cpu", to_string(dist::device())});
  }
}

}  // namespace
}  // namespace ingot::test
