// Ten years of monthly temperatures on a grid, with land that is never measured, a month's outage
// and random gaps. Finds each cell's seasons and warming, and checks them against plain loops and
// against what went into the data.
#include <algorithm>
#include <cmath>
#include <ingot/ma.hpp>
#include <iostream>
#include <numbers>
#include <optional>
#include <vector>

using namespace ingot;

constexpr int years = 10;
constexpr int months = 12 * years;
constexpr int rows = 36;
constexpr int columns = 72;
constexpr int outage = 40;
constexpr double warming = 0.03;  // Degrees a year.
constexpr double no_reading = -999;

/// As an instrument would record it, with a number that stands for a gap.
Array readings() {
  const Array month = arange(months, float64)(_, newaxis, newaxis);
  const Array latitude = linspace(-1.5, 1.5, rows)(_, newaxis);
  const Array season = 8 * sin(latitude) * cos(2 * std::numbers::pi / 12 * month);
  const Array noise = 0.2 * random::normal({months, rows, columns}, float64);
  const Array degrees = 28 * cos(latitude) + season + warming / 12 * month + noise;
  const Array is_land = square(latitude) + square(linspace(-3, 3, columns) - 1) < 0.5;
  const Array is_lost = (random::uniform({months, rows, columns}) < 0.2) | (month == outage);
  return where(is_land | is_lost, no_reading, degrees);
}

/// The median of one cell's readings, by a loop that knows nothing of masks.
std::optional<double> plain_median(const Array& series) {
  std::vector<double> kept = series.to_vector<double>();
  std::erase(kept, no_reading);
  if (kept.empty()) return std::nullopt;
  std::sort(kept.begin(), kept.end());
  return (kept[kept.size() / 2] + kept[(kept.size() - 1) / 2]) / 2;
}

int main() try {
  random::seed(1);
  const Array raw = readings().eval();
  const ma::MaskedArray degrees = ma::masked_equal(raw, no_reading);

  // Each month's departure from that month's usual value.
  const ma::MaskedArray by_year = degrees.reshape({years, 12, rows, columns});
  const ma::MaskedArray anomaly = (by_year - ma::mean(by_year, 0)).reshape({months, rows, columns});

  // A least-squares slope for each cell, over the months that the cell has.
  const Array year = arange(years, float64)(_, newaxis, newaxis, newaxis);
  const ma::MaskedArray when =
      ma::masked_array(broadcast_to(year, by_year.shape()), by_year.mask());
  const ma::MaskedArray apart = (when - ma::mean(when, 0)).reshape({months, rows, columns});
  const ma::MaskedArray slope = ma::sum(apart * anomaly, 0) / ma::sum(apart * apart, 0);

  // Cells near the poles are smaller, and count for less.
  const Array area = broadcast_to(cos(linspace(-1.5, 1.5, rows))(_, newaxis), {rows, columns});
  const ma::MaskedArray global = ma::average(anomaly, {1, 2}, area);
  const double trend = ma::average(slope, area).item<double>().value();

  // Close each gap with the mean of the months before and after, where either is known.
  const ma::MaskedArray around = ma::stack({view::shift(global, {1}), view::shift(global, {-1})});
  const ma::MaskedArray mended = ma::where(global.mask(), ma::mean(around, 0), global);

  const ma::MaskedArray median = ma::median(degrees, 0);
  int wrong_cells = 0;
  int land_cells = 0;
  ma::for_each_indexed<double>(median, [&](std::optional<double> value, Position at) {
    wrong_cells += value != plain_median(raw(_, at[0], at[1])) ? 1 : 0;
    land_cells += value ? 0 : 1;
  });

  const bool is_right = wrong_cells == 0 && land_cells > 0 && std::abs(trend - warming) < 1e-3 &&
                        ma::count_masked(slope).item<int>() == land_cells &&
                        ma::count_masked(global).item<int>() == 1 &&
                        !global(outage).item<double>() && mended.count().item<int>() == months;
  const Slice nearby = slice(outage - 2, outage + 3);
  std::cout << (is_right ? "" : "WRONG: ") << degrees.count() << " of " << degrees.size()
            << " readings, and " << land_cells << " cells of land.\n"
            << "Warming: " << trend << " degrees a year, of " << warming << " put in.\n"
            << "Anomalies around the outage: " << ma::round(global(nearby), 3) << '\n'
            << "With the gap closed:         " << ma::round(mended(nearby), 3) << '\n';
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
