// Programs that tiers.py runs. The first argument names one, which prints what it found.
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <ingot/ingot.hpp>
#include <ingot/user_kernels.hpp>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace ingot;

/// Steps until `is_done`, or for that many seconds. Every step must give the bits of the first.
void run_hot_loop(double seconds, const std::function<bool()>& is_done) {
  // No kernel makes it, so that only one can ever repay a compile.
  std::vector<double> values(100'000);
  std::iota(values.begin(), values.end(), 0.5);
  const Array x = array(values);
  const auto step = [&] { return sum(sin(x) * 0.1).item<double>(); };
  const double first = step();
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!is_done() && std::chrono::steady_clock::now() < end) {
    if (step() != first) std::puts("the bits changed");
  }
  if (step() != first) std::puts("the bits changed");
}

bool has_compiled() { return stats().compiles + stats().disk_hits > 0; }

/// The test's compiler makes this file.
bool compiler_has_started() { return access("started", F_OK) == 0; }

void print_counts() { fmt::print("{} compiled, {} cached\n", stats().compiles, stats().disk_hits); }

void fork_beside_a_compile() {
  run_hot_loop(60, compiler_has_started);
  const pid_t child = fork();
  if (child == 0) {
    std::fclose(std::fopen("go-on", "w"));
    run_hot_loop(60, has_compiled);
    std::exit(has_compiled() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 1;
  const bool is_only_child = wait(&status) == child && status == 0 && wait(nullptr) < 0;
  std::puts(is_only_child ? "it had one child" : "it had another child");
  run_hot_loop(60, has_compiled);
  print_counts();
}

void close_a_pipe_beside_a_compile() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_NONBLOCK) != 0) return;
  run_hot_loop(60, compiler_has_started);
  close(ends[1]);
  char byte = 0;
  std::puts(read(ends[0], &byte, 1) == 0 ? "it ended" : "it stayed open");
}

void idle_until_compiled() {
  run_hot_loop(60, compiler_has_started);
  while (access("ended", F_OK) != 0) usleep(1000);
  usleep(500'000);
}

int small_sum() { return sum(ones({4})).item<int>(); }

/// Another thread evaluates while it has the loader's lock, as a plugin's constructor does.
void evaluate_while_loading() {
  small_sum();
  const std::jthread loading([] {
    const auto visit = [](dl_phdr_info* /*library*/, size_t /*size*/, void* /*context*/) {
      usleep(1'500'000);
      return small_sum();
    };
    dl_iterate_phdr(visit, nullptr);
  });
  const Array small = linspace(0, 1, 1000).eval();
  while (!has_compiled()) sin(small).eval();
}

const std::map<std::string, std::function<void()>> tier_scenarios{
    {"everyday",
     [] {
       const Array a = array({3, 0, 2, 2});
       for (const Array& result :
            {cumsum(a), a(a > 0), bincount(a), sort(a), floor(exp(a)), matmul(outer(a, a), a)}) {
         fmt::print("{} ", result.to_vector<int>());
       }
       print_counts();
     }},
    {"user-kernel",
     [] {
       const ElementwiseKernel twice("twice", {"x"}, "return 2 * x;");
       fmt::print("{}\n", twice(ones({1})).item<int>());
     }},
    {"until-compiled",
     [] {
       run_hot_loop(60, has_compiled);
       print_counts();
     }},
    {"for-a-second",
     [] {
       run_hot_loop(1, has_compiled);
       const Array y = linspace(0, 1, 100'000).eval();
       for (int step = 0; step < 1000; ++step) cos(y).eval();
       print_counts();
     }},
    {"until-started", [] { run_hot_loop(60, compiler_has_started); }},
    {"idle-until-exit", idle_until_compiled},
    {"idle-until-quick-exit",
     [] {
       idle_until_compiled();
       _exit(EXIT_SUCCESS);
     }},
    {"quick-exit",
     [] {
       run_hot_loop(60, compiler_has_started);
       _exit(EXIT_SUCCESS);
     }},
    {"pipe", close_a_pipe_beside_a_compile},
    {"subreaper",
     [] {
       prctl(PR_SET_CHILD_SUBREAPER, 1);
       run_hot_loop(60, has_compiled);
       std::puts(wait(nullptr) < 0 ? "it had no child" : "it had a child");
     }},
    {"while-loading", evaluate_while_loading},
    {"fork", fork_beside_a_compile},
};

}  // namespace

int main(int /*count*/, char** arguments) try {
  tier_scenarios.at(arguments[1])();
} catch (const ingot::Error& error) {
  std::printf("error: %s\n", error.what());
}
