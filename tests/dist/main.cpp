// main() of the distributed tests. INGOT_TEST_BACKEND is cpu, emulator or gpu, and
// INGOT_TEST_TRANSPORT the transport that the job must come to: mpi, nccl or staged.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "dist/settings.hpp"
#include "emulated_cluster.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "sharded_checks.hpp"
#include "support/backend.hpp"

int main(int argc, char** argv) {
  using namespace ingot;
  constexpr int skipped_status = 77;
  testing::InitGoogleTest(&argc, argv);
  // A rank that went on to its next test would leave the others waiting in this one.
  GTEST_FLAG_SET(catch_exceptions, false);

  const bool wants_nccl = test::wanted_transport() == dist::Transport::nccl;
  if (test::runs_on("emulator")) {
    emulator::install_gpus(wants_nccl ? emulator::most_gpus : 1);
    dist::settings.nccl = [](const auto& /*platform*/) { return emulator::nccl(); };
  } else if (test::runs_on("gpu") && !runtime::gpu_is_present()) {
    std::cout << "Skipped, since there is no GPU\n";
    return skipped_status;
  }
  // Ranks that are meant to share a GPU do so on a machine with several, too.
  setenv("INGOT_DEVICE", test::runs_on("cpu") ? "cpu" : wants_nccl ? "cuda" : "cuda:0", 1);
  // So that one GPU is enough to put NCCL to work.
  dist::settings.lone_rank_exchanges = wants_nccl;
  return RUN_ALL_TESTS();
}
