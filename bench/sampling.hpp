// Comparing samples of a large result with expected values, without bringing it all to the host.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <ingot/ingot.hpp>
#include <stdexcept>
#include <vector>

namespace ingot::bench {

struct Mismatch : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Random access to an array's elements by row-major position, through a cache of pages.
template <class Element = double>
class Reader {
 public:
  explicit Reader(const Array& array) : flat_(array.reshape(-1)) {}

  Element operator[](std::int64_t position) const {
    const std::int64_t number = position / page_size;
    Page& page = pages_[number % pages_.size()];
    if (page.number != number) {
      const Slice range = slice(number * page_size, (number + 1) * page_size);
      page = {number, flat_(range).template to_vector<Element>()};
    }
    return page.elements[position % page_size];
  }

 private:
  static constexpr std::int64_t page_size = 1 << 14;

  struct Page {
    std::int64_t number = -1;
    std::vector<Element> elements;
  };

  Array flat_;
  mutable std::array<Page, 32> pages_;
};

/// Every position below `size` if there are at most `limit`, else both ends and a spread between.
/// They come in rising order.
std::vector<std::int64_t> sample_positions(std::int64_t size, std::int64_t limit = 256);

/// A result may be off by `relative * max(magnitude, |expected|)`.
struct Tolerance {
  double relative = 0;
  double magnitude = 1;
};

void expect_layout(const Array& result, const Shape& shape, Dtype dtype);

void expect_near(double actual, double expected, Tolerance tolerance, std::int64_t position);

/// Compares `result` with `expected` at sampled row-major positions.
void expect_samples(const Array& result, const Shape& shape, Dtype dtype, Tolerance tolerance,
                    const std::function<double(std::int64_t)>& expected);

}  // namespace ingot::bench
