#include "eval/symbols.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

namespace ingot::evaluation {

Symbols::Symbols(std::span<const int64_t> numbers) : hints_(numbers.begin(), numbers.end()) {}

/// Partition refinement: numbers keep one symbol only if they have again moved in proportion.
void Symbols::widen(std::span<const int64_t> numbers) {
  std::map<std::tuple<int, int64_t, int64_t>, int> symbols;
  std::vector<int64_t> factors;
  const std::vector<Mover> earlier = std::exchange(movers_, {});
  auto next = earlier.begin();
  pivots_.clear();
  for (size_t place = 0; place < numbers.size(); ++place) {
    const int64_t shift = numbers[place] - std::exchange(hints_[place], numbers[place]);
    Mover mover = next != earlier.end() && next->place == place ? *next++ : Mover{place, shift, 0};
    if (mover.coefficient == 0) continue;

    const int64_t unit = std::gcd(shift, mover.coefficient) * (mover.coefficient < 0 ? -1 : 1);
    const auto [entry, is_new] =
        symbols.try_emplace({mover.symbol, shift / unit, mover.coefficient / unit}, count() + 1);
    mover.symbol = entry->second;
    if (is_new) {
      pivots_.push_back(movers_.size());
      factors.push_back(0);
    }
    movers_.push_back(mover);
    size_t& pivot = pivots_[mover.symbol - 1];
    if (std::abs(mover.coefficient) < std::abs(movers_[pivot].coefficient)) {
      pivot = movers_.size() - 1;
    }
    factors[mover.symbol - 1] = std::gcd(factors[mover.symbol - 1], mover.coefficient);
  }
  for (Mover& mover : movers_) mover.coefficient /= factors[mover.symbol - 1];
}

std::vector<SymInt> Symbols::on(Tape& tape) const {
  std::vector<SymInt> numbers(hints_.begin(), hints_.end());
  for (const auto& [place, coefficient, symbol] : movers_) {
    numbers[place] = tape.linear(hints_[place], symbol, coefficient);
  }
  return numbers;
}

bool Symbols::solve(std::span<const int64_t> numbers, Guards::Shifts& shifts) const {
  for (int symbol = 1; symbol <= count(); ++symbol) {
    const Mover& pivot = movers_[pivots_[symbol - 1]];
    shifts[symbol] = (numbers[pivot.place] - hints_[pivot.place]) / pivot.coefficient;
  }
  size_t moved = 0;
  for (const auto& [place, coefficient, symbol] : movers_) {
    int64_t shift = 0;
    if (__builtin_mul_overflow(coefficient, shifts[symbol], &shift) ||
        numbers[place] - hints_[place] != shift) {
      return false;
    }
    moved += shift != 0 ? 1 : 0;
  }
  if (moved == 0) return std::ranges::equal(numbers, hints_);
  return moved == std::transform_reduce(numbers.begin(), numbers.end(), hints_.begin(), size_t{0},
                                        std::plus(), std::not_equal_to());
}

}  // namespace ingot::evaluation
