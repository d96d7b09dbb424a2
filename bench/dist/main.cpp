// Times three workloads on sharded arrays, beside the same code on plain ones, and checks that the
// two agree. Usage: mpirun -n RANKS ingot-dist-bench [SCALE]
#include <fmt/format.h>

#include <chrono>
#include <ingot/dist.hpp>
#include <iostream>
#include <string>

#include "../sampling.hpp"
#include "../timing.hpp"

namespace ingot::bench {
namespace {

// Fixed counts, since every rank must make the same calls.
constexpr int timed_batches = 15;
constexpr int calls_in_batch = 20;

// Each starts its work and returns its result, for Arrays or ShardedArrays.

constexpr auto generic_chain = [](const auto& inputs) {
  const auto& [a, b, c] = std::tie(inputs[0], inputs[1], inputs[2]);
  return ((2.5 * a + b) * c - 0.5 * a).eval();
};

constexpr auto generic_rms_error = [](const auto& inputs) {
  const auto d = inputs[0] - inputs[1];
  return sqrt(mean(d * d)).eval();
};

constexpr Slice middle_cells = slice(1, -1);
constexpr Slice low_cells = slice(_, -2);
constexpr Slice high_cells = slice(2, _);

auto relax_both_ways(const auto& inputs, const auto& relax) {
  const auto& [a, b] = std::tie(inputs[0], inputs[1]);
  relax(b, a);
  relax(a, b);
  eval(a, b);
  return a;
}

constexpr auto generic_jacobi_2d = [](const auto& inputs) {
  return relax_both_ways(inputs, [](const auto& to, const auto& from) {
    to(middle_cells, middle_cells) =
        0.2 * (from(middle_cells, middle_cells) + from(middle_cells, low_cells) +
               from(middle_cells, high_cells) + from(high_cells, middle_cells) +
               from(low_cells, middle_cells));
  });
};

/// The kernels of a rank between two others, which read a halo row on each side. It lets one GPU
/// time them.
Array jacobi_2d_with_halos(const Arrays& inputs) {
  return relax_both_ways(inputs, [&](const Array& to, const Array& from) {
    to(_, middle_cells) = 0.2 * (from(_, middle_cells) + from(_, low_cells) + from(_, high_cells) +
                                 concatenate({from(slice(1, _), middle_cells), inputs[2]}) +
                                 concatenate({inputs[3], from(slice(_, -1), middle_cells)}));
  });
}

double microseconds_a_call(const auto& run, const auto& inputs) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls_in_batch; ++call) run(inputs);
  synchronize();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return time.count() / calls_in_batch;
}

void compare_with_plain(const std::string& name, const auto& run, double scale) {
  const Arrays plain = generate(find_workload(name, scale).inputs);
  std::vector<ShardedArray> sharded;
  for (const Array& input : plain) sharded.push_back(dist::shard(input).eval());

  const std::int64_t bytes_before = dist::traffic().bytes;
  const ShardedArray result(run(sharded));
  const std::int64_t bytes = dist::traffic().bytes - bytes_before;
  if (!allclose(result, run(plain))) throw Mismatch(name + ": the results differ");

  // In turns, so that both see the same clocks.
  std::vector<double> plain_times;
  std::vector<double> sharded_times;
  for (int batch = 0; batch < timed_batches; ++batch) {
    plain_times.push_back(microseconds_a_call(run, plain));
    sharded_times.push_back(microseconds_a_call(run, sharded));
  }
  if (dist::rank() != 0) return;
  fmt::print("{:<12}{:>12.1f}{:>12.1f}{:>8.3f}{:>12}\n", name, median(plain_times),
             median(sharded_times), median(sharded_times) / median(plain_times), bytes);
}

void time_inner_rank(double scale) {
  Arrays inputs = generate(find_workload("jacobi_2d", scale).inputs);
  const Input halo = normal({1, inputs[0].shape(1) - 2});
  inputs.insert(inputs.end(), {generate(halo, 2), generate(halo, 3)});
  std::vector<double> times(timed_batches);
  for (double& time : times) time = microseconds_a_call(jacobi_2d_with_halos, inputs);
  fmt::print("jacobi_2d's kernels on a rank between two others: {:.1f} us\n", median(times));
}

}  // namespace
}  // namespace ingot::bench

int main(int argc, char** argv) try {
  using namespace ingot;
  const double scale = argc > 1 ? std::stod(argv[1]) : 1;
  if (dist::rank() == 0) {
    fmt::print("{} ranks, the first on {}\n", dist::size(), to_string(dist::device()));
    fmt::print("{:<12}{:>12}{:>12}{:>8}{:>12}\n", "workload", "plain us", "sharded us", "ratio",
               "bytes sent");
  }
  bench::compare_with_plain("chain", bench::generic_chain, scale);
  bench::compare_with_plain("rms_error", bench::generic_rms_error, scale);
  bench::compare_with_plain("jacobi_2d", bench::generic_jacobi_2d, scale);
  if (dist::size() == 1) bench::time_inner_rank(scale);
} catch (const std::exception& error) {
  std::cerr << "ingot-dist-bench: " << error.what() << '\n';
  return 1;
}
