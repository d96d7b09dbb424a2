// Programs that surroundings.py runs. The first argument names one, which prints what it found.
#include <dlfcn.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <ingot/fft.hpp>
#include <ingot/ingot.hpp>
#include <ingot/linalg.hpp>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace ingot;

constexpr std::int64_t mebibyte = 1 << 20;

/// The program's second argument.
std::string argument;

void require(bool holds, const char* what) {
  if (holds) return;
  fmt::print("not so: {}\n", what);
  std::fflush(stdout);
  _exit(EXIT_FAILURE);
}

/// Small whole numbers, so that a sum of their products is exact in any order.
Array whole_numbers(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  std::vector<double> values;
  for (std::int64_t index = 0; index < count; ++index) {
    values.push_back(static_cast<double>(index * index % 1009 % 7 - 3));
  }
  return array(values).reshape(shape);
}

/// Compares the library's product with a generated kernel's.
void check_product(const Array& a, const Array& b, int rounds = 1) {
  const Array expected = matmul(a.astype(int32), b.astype(int32)).eval();
  for (int round = 0; round < rounds; ++round) {
    const std::int64_t calls = stats().library_calls;
    require(array_equal(matmul(a, b), expected), "the product is right");
    require(stats().library_calls > calls, "a BLAS made it");
  }
}

void check_large_product() { check_product(whole_numbers({300, 200}), whole_numbers({200, 250})); }

void in_child(const std::function<void()>& checks) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    checks();
    std::exit(EXIT_SUCCESS);
  }
  int status = 0;
  require(waitpid(child, &status, 0) == child && status == 0, "the child ends well");
}

void multiply_on_threads() {
  const Array batch = whole_numbers({std::stoll(argument), 40, 40});
  const auto multiply = [&] {
    check_product(batch, flip(batch, 0).copy(), 5);
    check_large_product();
  };
  const std::jthread other(multiply);
  multiply();
}

/// With the stand-in for FlexiBLAS, neither product ends until the other has begun.
void multiply_side_by_side() {
  const auto multiply = [](int depth) {
    check_product(whole_numbers({300, depth}), whole_numbers({depth, 250}));
  };
  alarm(30);
  const std::jthread other(multiply, 333);
  multiply(334);
}

/// Sides that tiles do not divide, in each layout that a library reads in place.
void multiply_in_tiles() {
  const Array wide = whole_numbers({2, 250, 410}).astype(complex64).eval();
  const Array parts = wide(_, slice(3, 233), slice(1, 342));
  const Array turned = swapaxes(parts, 1, 2);
  for (const auto& [a, b] :
       {std::pair(parts, turned), {turned, parts}, {parts(0, slice(0, 9)), turned(1)}}) {
    const Array exact = matmul(real(a).astype(int32), real(b).astype(int32));
    const Array c = (exact + 1).astype(complex64).eval();
    gemm(a, b, c, std::complex(0.0, 1.0), 2);
    require(array_equal(c, exact * std::complex(2.0, 1.0) + 2), "the product is right");
  }
}

void multiply_around_fork() {
  check_large_product();
  in_child(check_large_product);
  check_large_product();
}

/// It is large enough for the library's own threads. Rounding upwards would raise the last pivot.
void check_large_factorisation() {
  constexpr int side = 300;
  const Array a = eye(side);
  a(0, slice(1, _)) = 0x1p-30;
  a(slice(1, _), 0) = -0x1p-30;
  require(bool(all(diagonal(linalg::lu(a).u) == 1)), "the pivots round to the nearest");
}

/// With an argument, the program has first started the library's threads, which round upwards.
void factorise_around_fork() {
  std::fesetround(FE_UPWARD);
  if (!argument.empty()) dlopen(std::getenv("INGOT_CBLAS"), RTLD_NOW);
  {
    const std::jthread other(check_large_product);
    check_large_factorisation();
  }
  in_child(check_large_factorisation);
  check_large_factorisation();
}

/// The argument is the delay, in microseconds.
void fork_during_first_product() {
  const Array a = whole_numbers({300, 300}).eval();
  const std::jthread loader([&] { matmul(a, a); });
  std::this_thread::sleep_for(std::chrono::microseconds(std::stoi(argument)));
  in_child([&] { check_product(a, a); });
}

/// The program has started the library's own threads, which round upwards for good.
void multiply_after_rounding_upwards() {
  const Array a = ones({300, 300}).eval();
  std::vector<double> terms(a.size());
  std::fill_n(terms.begin(), 300, 1.0);
  std::fill_n(terms.begin() + 300, 300, 0x1p-60);
  const Array b = array(terms).reshape(a.shape()).eval();

  std::fesetround(FE_UPWARD);
  void* library = dlopen(std::getenv("INGOT_CBLAS"), RTLD_NOW);
  const auto threads = reinterpret_cast<int (*)()>(dlsym(library, "openblas_get_num_threads"));
  const int own_threads = threads != nullptr ? threads() : 0;
  const auto sums = matmul(a, b).to_vector<double>();
  require(std::ranges::count(sums, 1.0) == a.size(), "sums round to the nearest");
  require(threads == nullptr || threads() == own_threads, "the program's BLAS keeps its threads");
}

/// The first word after `label` in a file of /proc.
std::string listed(const std::filesystem::path& path, const std::string& label) {
  std::ifstream file(path);
  std::string word;
  while (file >> word && word != label) {
  }
  file >> word;
  return word;
}

/// Lets the process map only a little more than it has, as `ulimit -v` would.
void limit_address_space(std::int64_t spare_bytes) {
  const auto most =
      static_cast<rlim_t>(std::stoll(listed("/proc/self/status", "VmSize:")) * 1024 + spare_bytes);
  const rlimit limit{most, most};
  require(setrlimit(RLIMIT_AS, &limit) == 0, "the limit is set");
}

/// Leaves 700 MiB in the pool, and next to no address space beside it.
void fill_pool() {
  (arange(700 * mebibyte / 8) + 1).eval();
  require(stats().bytes_pooled >= 700 * mebibyte, "the block is pooled");
  limit_address_space(mebibyte / 16);
}

void print_workers() {
  (arange(1 << 22) + 1).eval();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));  // Each names itself as it starts.
  std::string cores;
  int threads = 1;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (listed(task.path() / "status", "Name:") != "ingot-worker") continue;
    ++threads;
    cores = " on " + listed(task.path() / "status", "Cpus_allowed_list:");
  }
  fmt::print("{} threads{}\n", threads, cores);
}

void print_workers_when_pinned() {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  require(sched_setaffinity(0, sizeof one, &one) == 0, "the thread is pinned");
  print_workers();
  cpu_set_t after{};
  require(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&one, &after),
          "it stays so");
}

/// The argument is a size in MiB.
void allocate() {
  const Array a = arange(std::stoll(argument) * mebibyte / 8).eval();
  require(a(-1).item<std::int64_t>() == a.size() - 1, "the array is stored");
}

void use_functions() {
  const Array x = array({0.5, 7.25, 100.0}) + zeros({100, 1});
  for (const double value : hstack({tanh(x)(-1), (x % 2)(-1), exp10(x)(-1)}).to_vector<double>()) {
    fmt::print("{:a} ", value);
  }
}

void partition_rows() {
  // Most of a row is its greatest element, so a pivot depends on the bounds that are known.
  const Array a = minimum(random::normal({66, 1000}, float32), -1);
  a(16, 0) = 5;
  for (const Array& order : {partition(a, 900), argpartition(a.astype(float64), 900)}) {
    for (const double value : order.to_vector<double>()) fmt::print("{:a} ", value);
  }
}

const std::map<std::string, void (*)()> scenarios = {
    {"partition-rows", partition_rows},
    {"multiply-on-threads", multiply_on_threads},
    {"multiply-side-by-side", multiply_side_by_side},
    {"multiply-in-tiles", multiply_in_tiles},
    {"multiply-around-fork", multiply_around_fork},
    {"fork-during-first-product", fork_during_first_product},
    {"multiply-after-rounding-upwards", multiply_after_rounding_upwards},
    {"multiply-beside-pool",
     [] {
       const Array a = whole_numbers({300, 300}).eval();
       fill_pool();
       check_product(a, a);
     }},
    {"multiply-again-beside-pool",
     [] {
       const Array a = whole_numbers({300, 300}).eval();
       const Array product = matmul(a, a);
       fill_pool();
       require(product.to_vector<double>() == matmul(a, a).to_vector<double>(), "it repeats");
     }},
    {"multiply-with-no-room",
     [] {
       const Array a = whole_numbers({300, 300}).eval();
       const auto expected = matmul(a.astype(int32), a.astype(int32)).to_vector<double>();
       limit_address_space(std::stoll(argument) * mebibyte);
       require(matmul(a, a).to_vector<double>() == expected, "the product is right");
     }},
    {"read-beside-pool",
     [] {
       fill_pool();
       require(ones({10 * mebibyte}).to_vector<double>().back() == 1, "it is read");
     }},
    {"new-beside-pool",
     [] {
       fill_pool();
       require(std::string(100 * mebibyte, 'x').back() == 'x', "it is made");
     }},
    {"compile-beside-pool",
     [] {
       fill_pool();
       use_functions();
     }},
    {"factorise-around-fork", factorise_around_fork},
    {"transform-in-little-room",
     [] {
       const Array signal = ones({8 * mebibyte + 9}, complex64).eval();
       limit_address_space(200 * mebibyte);
       fft::fft(signal).eval();
     }},
    {"workers", print_workers},
    {"workers-when-pinned", print_workers_when_pinned},
    {"allocate", allocate},
    {"read", [] { ones({std::stoll(argument) * mebibyte / 8}).to_vector<double>(); }},
    {"pool",
     [] {
       allocate();
       fmt::print("{} MiB pooled\n", stats().bytes_pooled / mebibyte);
     }},
    {"functions", use_functions},
    {"survive-signals",
     [] {
       std::signal(SIGHUP, SIG_IGN);
       std::signal(SIGINT, [](int) {});
       std::signal(SIGUSR1, [](int) { _exit(EXIT_FAILURE); });
       require((arange(3) + 1).to_vector<int>() == std::vector{1, 2, 3}, "the kernel works");
     }},
};

}  // namespace

int main(int count, char** arguments) try {
  if (count > 2) argument = arguments[2];
  scenarios.at(arguments[1])();
} catch (const ingot::OutOfMemory& error) {
  std::printf("OutOfMemory: %s\n", error.what());
}
