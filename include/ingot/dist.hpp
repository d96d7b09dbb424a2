// Arrays across the ranks of an MPI job: the component `ingot::dist`. Every rank makes the same
// calls on sharded arrays, in the same order and from one thread at a time. What each evaluates or
// reads in between is its own business.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <vector>

#include "ingot/ingot.hpp"
#include "ingot/sharded_array.hpp"
#include "ingot/sharded_elementwise.hpp"
#include "ingot/sharded_routines.hpp"

/// What Open MPI's MPI_Comm points to.
struct ompi_communicator_t;

namespace ingot {

/// Starts this rank's work for all the arrays under one schedule.
template <class... T>
requires SomeSharded<T...>
void eval(const T&... arrays) { eval({ShardedArray(arrays).local()...}); }
void eval(std::initializer_list<ShardedArray> arrays);

/// Writes one .npy file, to which each rank adds its own block. Readers see the old file or the
/// whole new one, and a failure on any rank is thrown on all.
void save(const std::filesystem::path& path, const ShardedArray& a);

}  // namespace ingot

namespace ingot::dist {

// ---- The job

/// Joins the ranks of MPI_COMM_WORLD, and starts MPI if nobody has. Any other call does that too.
void init();
/// Joins the ranks of an MPI_Comm instead, which it duplicates. It must come before any other call.
void init(ompi_communicator_t* communicator);
/// The same for a Fortran handle, or MPICH's MPI_Comm.
void init(int communicator);

int rank();
/// The number of ranks.
int size();
/// Where this rank's blocks are: the default device when it joined.
Device device();

enum class Transport {
  mpi,     ///< Between CPUs.
  nccl,    ///< Between GPUs, on the kernels' stream.
  staged,  ///< Between GPUs, through host memory and MPI.
};
/// How this rank's blocks travel.
Transport transport();

/// The elements that this rank has sent to others since it joined.
struct Traffic {
  std::int64_t bytes = 0;
  std::int64_t messages = 0;
};
Traffic traffic();

// ---- Creation. The first ranks get one more index of `axis` where it does not divide evenly.

ShardedArray zeros(const Shape& shape, Dtype dtype = float64, int axis = 0);
ShardedArray ones(const Shape& shape, Dtype dtype = float64, int axis = 0);
ShardedArray empty(const Shape& shape, Dtype dtype = float64, int axis = 0);
ShardedArray full(const Shape& shape, const Array& value, std::optional<Dtype> dtype = {},
                  int axis = 0);
ShardedArray arange(Number stop, std::optional<Dtype> dtype = {});
ShardedArray arange(Number start, Number stop, std::optional<Dtype> dtype = {});
ShardedArray arange(Number start, Number stop, Number step, std::optional<Dtype> dtype = {});
ShardedArray linspace(double start, double stop, std::int64_t count, Dtype dtype = float64);

/// Each rank copies its block of `a`, which all of them have. Nothing is sent. Of a pending
/// elementwise expression, such as a Generator's draw, a rank computes only that block.
ShardedArray shard(const Array& a, int axis = 0);

/// Reads one .npy file, each rank only its own block. A failure on any rank is thrown on all.
ShardedArray load(const std::filesystem::path& path, int axis = 0);
using ingot::save;

/// The values that ingot::random would draw, whatever the number of ranks. Seed every rank alike.
namespace random {
inline void seed(std::uint64_t value) { ingot::random::seed(value); }
ShardedArray uniform(const Shape& shape, Dtype dtype = float64, int axis = 0);
ShardedArray normal(const Shape& shape, Dtype dtype = float64, int axis = 0);
ShardedArray integers(std::int64_t low, std::int64_t high, const Shape& shape, Dtype dtype = int64,
                      int axis = 0);
}  // namespace random

// ---- Copies between ranks

/// Shards rank 0's array, which may be on the CPU. The other ranks' `a` is ignored.
ShardedArray scatter(const Array& a, int axis = 0);
/// The whole array, on every rank.
Array gather(const ShardedArray& a);
/// The whole array on rank `root`, and an empty one on the others.
Array gather(const ShardedArray& a, int root);
/// The same values, split evenly along `axis`.
ShardedArray reshard(const ShardedArray& a, int axis);

}  // namespace ingot::dist
