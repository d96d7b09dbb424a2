// Standardises a table's columns and prices options, fused and then one operation at a time.
//
// The table is a .npy file, a .npz file of one array, or text such as CSV.
#include <algorithm>
#include <cctype>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <ingot/ingot.hpp>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace {

using namespace ingot;

constexpr const char* usage = R"(Usage: ingot-demo [FILE [OPTION=VALUE...]]
FILE is a .npy file, a .npz file of one array, or a table as text, such as CSV.
Options say how to read text where the file leaves a doubt:
  delimiter=';'  decimal=,  skiprows=2  max_rows=100  usecols=1,2,5  missing=-
)";

/// Wraps every operation below. Ordinary code needs no such thing: it lets the same formulas also
/// run as they would in a library that does not fuse.
using Step = Array (*)(const Array&);

Array fuse(const Array& pending) { return pending; }
Array run_at_once(const Array& pending) { return pending.eval(); }

/// (x - mean(x, 0)) / stddev(x, 0), where a missing value does not spoil its column.
std::vector<Array> standardize(const Array& table, bool has_gaps, Step step) {
  const Array centered = step(table - step(has_gaps ? nanmean(table, 0) : mean(table, 0)));
  return {step(centered / step(has_gaps ? nanstd(table, 0) : stddev(table, 0)))};
}

/// The Black-Scholes prices of a European call and put.
std::vector<Array> price(const Array& spot, const Array& strike, const Array& years, Step step) {
  const double rate = 0.02;
  const double sigma = 0.3;
  const auto cumulative = [&](const Array& x) {
    return step(0.5 + step(0.5 * step(erf(step(x * 0.7071067811865476)))));
  };
  const Array spread = step(sigma * step(sqrt(years)));
  const Array drift = step((rate + 0.5 * sigma * sigma) * years);
  const Array d1 = step(step(step(log(step(spot / strike))) + drift) / spread);
  const Array d2 = step(d1 - spread);
  const Array discounted = step(strike * step(exp(step(-rate * years))));
  const Array call = step(step(spot * cumulative(d1)) - step(discounted * cumulative(d2)));
  return {call, step(step(call - spot) + discounted)};
}

using Job = std::function<std::vector<Array>(Step)>;

/// Prints the best time of a few runs, which leaves out the one that compiles, and returns it.
double report_time(const std::string& label, const Job& job, Step step) {
  constexpr int runs = 5;
  const std::int64_t kernels_before = stats().kernels;
  auto best = std::chrono::duration<double, std::milli>::max();
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    eval(job(step));
    synchronize();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::cout << label << std::fixed << std::setprecision(3) << std::setw(9) << best.count()
            << " ms, kernels: " << (stats().kernels - kernels_before) / runs << '\n';
  return best.count();
}

void show(const std::string& title, const Job& job) {
  const std::vector<Array> results = job(fuse);
  std::cout << "\n== " << title << "\n\n" << explain(results).text() << '\n';
  eval(results);
  for (const Array& result : results) std::cout << result << '\n';
  std::cout << '\n';

  const double fused = report_time("Fused:                  ", job, fuse);
  const double unfused = report_time("One operation at a time:", job, run_at_once);
  std::cout << "Speed-up from fusion: " << std::setprecision(1) << unfused / fused << "x\n";
}

/// Columns that each have their own offset and scale.
Array built_in_table() {
  const Array row = arange(1 << 20, float32)(_, newaxis);
  const Array column = arange(1, 17, float32);
  return (10 * column + column * sin(0.001 * row * column)).eval();
}

/// Applies an argument such as "skiprows=2", or returns false.
bool set_option(LoadTextOptions& options, const std::string& argument) {
  std::istringstream text(argument);
  std::string name;
  std::getline(text, name, '=');
  if (name == "delimiter") {
    text.get(options.delimiter.emplace());
  } else if (name == "decimal") {
    text.get(options.decimal.emplace());
  } else if (name == "skiprows") {
    text >> options.skiprows.emplace();
  } else if (name == "max_rows") {
    text >> options.max_rows.emplace();
  } else if (name == "missing") {
    std::getline(text, options.missing.emplace_back());
  } else if (name == "usecols") {
    while (text >> options.usecols.emplace_back() && !text.eof() && text.peek() == ',') text.get();
  } else {
    return false;
  }
  return text && text.peek() == EOF;
}

Array load_any(const std::string& path, const LoadTextOptions& options) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension == ".npy") return load(path);
  if (extension != ".npz") return loadtxt(path, options);
  const auto arrays = load_npz(path);
  if (arrays.size() != 1) {
    throw ValueError(path + " holds " + std::to_string(arrays.size()) + " arrays, and not one");
  }
  return arrays.begin()->second;
}

Array load_table(const std::string& path, const LoadTextOptions& options) {
  Array table = load_any(path, options);
  if (table.ndim() == 0 || table.size() == 0) {
    throw ValueError(path + " has shape " + to_string(table.shape()) +
                     ", and a table needs at least one row and one column");
  }
  return table;
}

void run_demo(const Array& table) {
  std::cout << "Ingot " << version() << " on " << default_device() << '\n';
  const bool has_gaps = any(isnan(table)).item<bool>();
  show("Standardising the columns of a table of " + to_string(table.dtype()) + " " +
           to_string(table.shape()),
       [&](Step step) { return standardize(table, has_gaps, step); });

  const int count = 1 << 23;
  const Array spot = linspace(80, 120, count, float32);
  const Array strike = linspace(105, 95, count, float32);
  const Array years = linspace(0.25, 2, count, float32);
  eval(spot, strike, years);
  show("Pricing " + std::to_string(count) + " calls and puts",
       [&](Step step) { return price(spot, strike, years, step); });
}

}  // namespace

int main(int argc, char** argv) {
  LoadTextOptions options{.ndmin = 2};
  bool is_valid = argc < 2 || argv[1][0] != '-';
  for (int index = 2; index < argc; ++index) is_valid &= set_option(options, argv[index]);
  if (!is_valid) {
    std::cerr << usage;
    return 2;
  }
  try {
    run_demo(argc > 1 ? load_table(argv[1], options) : built_in_table());
  } catch (const std::exception& error) {
    std::cerr << "ingot-demo: " << error.what() << '\n';
    return 1;
  }
}
