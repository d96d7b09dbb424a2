#include "host_loops.hpp"

#include <algorithm>
#include <chrono>
#include <functional>

#include "sampling.hpp"
#include "timing.hpp"

namespace ingot::bench {
namespace {

/// A loop counts as linear if ten times the work takes at most this much longer for each part.
constexpr double linear_ratio = 2;
constexpr Batches short_batches{.count = 7, .seconds = 0.005};

std::int64_t kernels_loaded() { return stats().compiles + stats().disk_hits; }

std::int64_t scaled(double count, double scale) {
  return std::max<std::int64_t>(100, static_cast<std::int64_t>(count * scale));
}

Figure time_calls(const char* name, const std::function<void()>& call) {
  const std::int64_t loaded = kernels_loaded();
  const auto computation = [&](const Arrays& /*inputs*/, const Finish& finish) {
    call();
    return finish({});
  };
  const double seconds = Loop(computation, {}).time(short_batches).seconds;
  return {name, "call", seconds, kernels_loaded() - loaded};
}

Figure compared(Figure figure, const Figure& baseline, double target_ratio) {
  figure.baseline = baseline.name;
  figure.baseline_seconds = baseline.seconds;
  figure.target_ratio = target_ratio;
  return figure;
}

// ---- Whole loops

double plain_sum(const Array& a) {
  double total = 0;
  for (const float value : a.to_vector<float>()) total += value;
  return total;
}

double visited_sum(const Array& a) {
  double total = 0;
  for_each<float>(a, [&](float value) { total += value; });
  return total;
}

/// A call that is rare and cannot throw leaves the sum in a register. A slower loop
/// would hide what the write costs.
[[gnu::noinline]] void run_aside(const std::function<void()>& action) noexcept { action(); }

double visited_sum(const Array& a, const std::function<void()>& on_first_visit) {
  double total = 0;
  bool is_first = true;
  for_each<float>(a, [&](float value) {
    if (__builtin_expect_with_probability(static_cast<long>(is_first), 1, 1e-4) != 0) {
      is_first = false;
      run_aside(on_first_visit);
    }
    total += value;
  });
  return total;
}

void time_whole_loops(std::int64_t size, std::vector<Figure>& figures) {
  const Array a = generate(normal({size}), 0);
  a(slice(1, 3)) = 0;
  const double expected = plain_sum(a);
  const auto time_sum = [&](const char* name, const std::function<void()>& on_first_visit) {
    return time_calls(name, [&] { expect_near(visited_sum(a, on_first_visit), expected, {}, 0); });
  };
  const Figure plain =
      time_calls("to_vector_and_loop", [&] { expect_near(plain_sum(a), expected, {}, 0); });
  const Figure quiet =
      time_calls("for_each", [&] { expect_near(visited_sum(a), expected, {}, 0); });
  figures.push_back(compared(quiet, plain, 1.5));
  const Figure idle = time_sum("the_same_without_the_write", [] {});
  figures.push_back(compared(time_sum("early_scalar_write", [&] { a(1) = 0; }), idle, 1.1));
  figures.push_back(
      compared(time_sum("early_array_write", [&] { a(slice(1, 3)) = 0; }), idle, 1.1));

  double sign = 1;
  const auto negate = [&] {
    map_inplace<float>(a, [](float value) { return -value; });
    sign = -sign;
  };
  figures.push_back(compared(time_calls("map_inplace", negate), plain, 3));
  expect_near(plain_sum(a), sign * expected, {}, 0);
}

// ---- Loops that touch the array on every step

/// Takes `steps` steps on an array of zeros that has at least two more elements.
using Steps = void (*)(const Array& a, std::int64_t steps);

void expect_count(double actual, std::int64_t expected) {
  expect_near(actual, static_cast<double>(expected), {}, expected);
}

void write_scalar_on_each_visit(const Array& a, std::int64_t steps) {
  for_each_indexed<float>(a(slice(0, steps)),
                          [&](float value, Position at) { a(at[0] + 1) = value + 1; });
  expect_count(a(steps).item<double>(), steps);
}

void write_slice_on_each_visit(const Array& a, std::int64_t steps) {
  for_each_indexed<float>(a(slice(0, steps)), [&](float value, Position at) {
    a(slice(at[0] + 1, at[0] + 3)) = value + 1;
  });
  expect_count(a(steps).item<double>(), steps);
}

void write_elements(const Array& a, std::int64_t steps) {
  for (std::int64_t i = 1; i <= steps; ++i) a(i) = static_cast<float>(i);
  expect_count(a(steps).item<double>(), steps);
}

void read_elements(const Array& a, std::int64_t steps) {
  double total = 0;
  for (std::int64_t i = 0; i < steps; ++i) total += a(i).item<float>() + 1;
  expect_count(total, steps);
}

void read_and_write_elements(const Array& a, std::int64_t steps) {
  for (std::int64_t i = 1; i <= steps; ++i) a(i) = a(i - 1).item<float>() + 1;
  expect_count(a(steps).item<double>(), steps);
}

double seconds_per_step(Steps run, std::int64_t size, std::int64_t steps) {
  const Array a = array(std::vector<float>(size + 2));
  synchronize();
  const auto start = std::chrono::steady_clock::now();
  run(a, steps);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(steps);
}

/// Against a tenth of the steps, on an array that is just long enough for them.
Figure time_steps(const char* name, const char* unit, Steps run, std::int64_t size,
                  std::int64_t steps) {
  const std::int64_t loaded = kernels_loaded();
  const std::int64_t few = steps / 10;
  seconds_per_step(run, size, few);  // These two compile whatever is needed.
  seconds_per_step(run, few, few);
  const Figure small{"a_tenth_of_the_steps", unit, seconds_per_step(run, few, few)};
  const double seconds = seconds_per_step(run, size, steps);
  return compared({name, unit, seconds, kernels_loaded() - loaded}, small, linear_ratio);
}

Figure time_elements(const char* name, Steps run, std::int64_t size) {
  Figure figure = time_steps(name, "element", run, size, size);
  figure.target_seconds = 2e-6;
  figure.target_kernels = 2;
  return figure;
}

// ---- a(mask), as mask_read.py times it on PyTorch

Figure time_mask_read(std::int64_t size) {
  const std::int64_t loaded = kernels_loaded();
  const Array a = generate(normal({size}), 0);
  const Array mask = (a > 0).eval();
  const auto read = [](const Arrays& inputs, const Finish& finish) {
    return finish({inputs[0](inputs[1])});
  };
  const double seconds = Loop(read, {a, mask}).time().seconds;
  return {"mask_read", "call", seconds, kernels_loaded() - loaded};
}

}  // namespace

bool Figure::meets_targets() const {
  return (baseline.empty() || ratio() <= target_ratio) &&
         seconds <= target_seconds.value_or(seconds) &&
         new_kernels <= target_kernels.value_or(new_kernels);
}

std::vector<Figure> time_host_loops(double scale) {
  const std::int64_t size = scaled(1e6, scale);
  std::vector<Figure> figures;
  time_whole_loops(size, figures);
  figures.push_back(time_steps("scalar_write_on_each_visit", "visit", write_scalar_on_each_visit,
                               size, scaled(2e5, scale)));
  figures.push_back(time_steps("array_write_on_each_visit", "visit", write_slice_on_each_visit,
                               size, scaled(4e3, scale)));
  figures.push_back(time_elements("element_writes", write_elements, size));
  figures.push_back(time_elements("element_reads", read_elements, size));
  figures.push_back(time_elements("element_reads_and_writes", read_and_write_elements, size));
  figures.push_back(time_mask_read(scaled(64 << 20, scale)));
  return figures;
}

}  // namespace ingot::bench
