// How a job starts and ends. Each of these tests is a job of its own.
#include <unistd.h>

#include <iostream>

#include "emulated_cluster.hpp"
#include "sharded_checks.hpp"

namespace ingot::test {
namespace {

TEST(OwnJob, UsesTheProgramsCommunicator) {
  MPI_Init(nullptr, nullptr);
  int world_rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  // The even and the odd ranks, each in reverse order.
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &half);

  expect_error<ValueError>([] { dist::init(MPI_COMM_NULL); },
                           "dist::init: the communicator is null");
  world_rank % 2 == 0 ? dist::init(half) : dist::init(MPI_Comm_c2f(half));
  EXPECT_EQ(dist::size(), 2);
  EXPECT_EQ(dist::rank(), 1 - world_rank / 2);
  expect_error<ValueError>(
      [&] { dist::init(half); },
      "dist::init: a communicator must be given before any other distributed call");

  // A receive of the program's takes none of Ingot's messages.
  int own_message = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&own_message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &request);
  const ShardedArray s = dist::scatter(array(std::vector<double>(12, world_rank)));
  EXPECT_EQ(sum(s).item<double>(), 12 * (2 + world_rank % 2));
  MPI_Send(&world_rank, 1, MPI_INT, 1 - dist::rank(), 0, half);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(own_message, world_rank ^ 2);

  MPI_Comm_free(&half);
  MPI_Finalize();
  expect_error<ValueError>([&] { sum(s); }, "dist::init: MPI has been finalized");
}

// In these, the other ranks wait for rank 1.

TEST(OwnJob, EndsAtAnUncaughtError) {
  if (dist::rank() == 1) zeros({3})(7);
  dist::gather(dist::shard(counting({12}, float64)));
}

TEST(OwnJob, EndsAtAFailingExit) {
  if (dist::rank() == 1) {
    std::cout << "giving up\n";
    std::exit(3);
  }
  dist::gather(dist::shard(counting({12}, float64)));
}

TEST(OwnJob, EndsWhenNcclLosesTheNetwork) {
  if (dist::rank() == 1) {
    emulator::break_network();
    // As in a wait for a kernel of NCCL's that will never end.
    sleep(60);
  }
  dist::gather(dist::shard(counting({12}, float64)));
}

}  // namespace
}  // namespace ingot::test
