// Times three workloads on sharded arrays, beside the same code on plain ones, and checks that the
// two agree. Usage: mpirun -n RANKS ingot-dist-bench [SCALE]
#include <fmt/core.h>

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

constexpr auto generic_jacobi_2d = [](const auto& inputs) {
  const auto relax = [](const auto& to, const auto& from) {
    const Slice middle = slice(1, -1);
    const Slice low = slice(_, -2);
    const Slice high = slice(2, _);
    to(middle, middle) = 0.2 * (from(middle, middle) + from(middle, low) + from(middle, high) +
                                from(high, middle) + from(low, middle));
  };
  const auto& [a, b] = std::tie(inputs[0], inputs[1]);
  relax(b, a);
  relax(a, b);
  eval(a, b);
  return a;
};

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
} catch (const std::exception& error) {
  std::cerr << "ingot-dist-bench: " << error.what() << '\n';
  return 1;
}
