#include "eval/symbols.hpp"

#include <map>
#include <numeric>
#include <tuple>

namespace ingot::evaluation {

Symbols::Symbols(std::span<const int64_t> numbers) {
  numbers_.reserve(numbers.size());
  for (const int64_t number : numbers) numbers_.push_back({number});
}

/// Partition refinement: numbers keep one symbol only if they have again moved in proportion.
void Symbols::widen(std::span<const int64_t> numbers) {
  std::map<std::tuple<int, int64_t, int64_t>, int> symbols;
  std::vector<int64_t> factors;
  pivots_.clear();
  for (size_t place = 0; place < numbers.size(); ++place) {
    Number& number = numbers_[place];
    const int64_t shift = numbers[place] - number.hint;
    number.hint = numbers[place];
    if (number.symbol == 0) number.coefficient = shift;
    if (number.coefficient == 0) continue;

    const int64_t unit = std::gcd(shift, number.coefficient) * (number.coefficient < 0 ? -1 : 1);
    const auto [entry, is_new] =
        symbols.try_emplace({number.symbol, shift / unit, number.coefficient / unit}, count() + 1);
    number.symbol = entry->second;
    if (is_new) {
      pivots_.push_back(place);
      factors.push_back(0);
    }
    size_t& pivot = pivots_[number.symbol - 1];
    if (std::abs(number.coefficient) < std::abs(numbers_[pivot].coefficient)) pivot = place;
    factors[number.symbol - 1] = std::gcd(factors[number.symbol - 1], number.coefficient);
  }
  for (Number& number : numbers_) {
    if (number.symbol != 0) number.coefficient /= factors[number.symbol - 1];
  }
}

std::vector<SymInt> Symbols::on(Tape& tape) const {
  std::vector<SymInt> numbers;
  numbers.reserve(numbers_.size());
  for (const auto& [hint, coefficient, symbol] : numbers_) {
    numbers.push_back(symbol == 0 ? hint : tape.linear(hint, symbol, coefficient));
  }
  return numbers;
}

bool Symbols::solve(std::span<const int64_t> numbers, Guards::Shifts& shifts) const {
  for (int symbol = 1; symbol <= count(); ++symbol) {
    const size_t place = pivots_[symbol - 1];
    shifts[symbol] = (numbers[place] - numbers_[place].hint) / numbers_[place].coefficient;
  }
  for (size_t place = 0; place < numbers.size(); ++place) {
    const auto& [hint, coefficient, symbol] = numbers_[place];
    int64_t shift = 0;
    if (__builtin_mul_overflow(coefficient, shifts[symbol], &shift) ||
        numbers[place] - hint != shift) {
      return false;
    }
  }
  return true;
}

}  // namespace ingot::evaluation
