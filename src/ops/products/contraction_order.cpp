#include "ops/products/contraction_order.hpp"

#include <bit>
#include <limits>
#include <utility>

#include "core/float_mode.hpp"
#include "ingot/shape.hpp"

namespace ingot::ops {
namespace {

/// Six factors have 2,700 orders, and seven 56,700.
constexpr size_t most_searched = 6;
constexpr double infinity = std::numeric_limits<double>::infinity();

class Search {
 public:
  Search(LabelSet result, std::span<const int64_t> extents) : result_(result), extents_(extents) {}

  /// With the multiplications that it and all later steps take.
  std::pair<double, Pairing> optimal(const std::vector<LabelSet>& factors) const {
    return least(factors, [&](const Pairing& pair) {
      const double own = size(factors[pair.first] | factors[pair.second]);
      if (factors.size() == 2) return own;
      std::vector<LabelSet> rest = factors;
      rest[pair.first] = pair.kept;
      rest.erase(rest.begin() + pair.second);
      return own + optimal(rest).first;
    });
  }

  /// Outer products come last, since they only add to what is left.
  Pairing greedy(const std::vector<LabelSet>& factors) const {
    constexpr double outer_product = 1e100;
    return least(factors,
                 [&](const Pairing& pair) {
                   const LabelSet a = factors[pair.first];
                   const LabelSet b = factors[pair.second];
                   return (size(a | b) + size(pair.kept)) * ((a & b) == 0 ? outer_product : 1);
                 })
        .second;
  }

 private:
  double size(LabelSet labels) const {
    double elements = 1;
    for (; labels != 0; labels &= labels - 1) {
      elements *= static_cast<double>(extents_[std::countr_zero(labels)]);
    }
    return elements;
  }

  /// A pair that gives more axes than an array may have is the last resort.
  template <class Cost>
  std::pair<double, Pairing> least(const std::vector<LabelSet>& factors, const Cost& cost) const {
    LabelSet once = 0;
    LabelSet twice = 0;
    LabelSet thrice = 0;
    for (const LabelSet labels : factors) {
      thrice |= twice & labels;
      twice |= once & labels;
      once |= labels;
    }
    std::pair<double, Pairing> best;
    for (int second = 1; second < std::ssize(factors); ++second) {
      for (int first = 0; first < second; ++first) {
        const LabelSet either = factors[first] | factors[second];
        const LabelSet both = factors[first] & factors[second];
        const Pairing pair{first, second, either & (result_ | thrice | (twice & ~both))};
        const double price =
            std::popcount(pair.kept) > Shape::max_dimensions ? infinity : cost(pair);
        if (second == 1 || price < best.first) best = {price, pair};
      }
    }
    return best;
  }

  LabelSet result_;
  std::span<const int64_t> extents_;
};

}  // namespace

Pairing cheapest_pairing(const std::vector<LabelSet>& factors, LabelSet result,
                         std::span<const int64_t> extents) {
  const DefaultFloatMode float_mode;
  const Search search(result, extents);
  return factors.size() <= most_searched ? search.optimal(factors).second : search.greedy(factors);
}

}  // namespace ingot::ops
