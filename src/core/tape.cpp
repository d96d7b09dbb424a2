#include "core/tape.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/fail.hpp"

namespace ingot {
namespace {

constinit thread_local Tape* innermost_tape = nullptr;

}  // namespace

[[gnu::always_inline]] inline bool Guards::compute(const Term& term, const Shifts& shifts,
                                                   int64_t& shift) {
  if (term.op == Op::symbol) return true;
  if (term.op == Op::sum) {
    shift = 0;
    return std::ranges::none_of(term.summands, [&](const Summand& summand) {
      int64_t product = 0;
      return __builtin_mul_overflow(shifts[summand.first], summand.second, &product) ||
             __builtin_add_overflow(shift, product, &shift);
    });
  }
  int64_t left = 0;
  int64_t right = 0;
  int64_t result = 0;
  if (__builtin_add_overflow(term.left.hint_, shifts[term.left.term_], &left) ||
      __builtin_add_overflow(term.right.hint_, shifts[term.right.term_], &right)) {
    return false;
  }
  if (term.op == Op::product) {
    if (__builtin_mul_overflow(left, right, &result)) return false;
  } else if (term.op == Op::gcd) {
    result = std::gcd(left, right);
  } else {
    if (right == 0) return false;
    result = term.op == Op::quotient ? left / right : left % right;
  }
  return !__builtin_sub_overflow(result, term.hint, &shift);
}

bool Guards::hold(Shifts& shifts) const {
  return std::ranges::all_of(live_, [&](int32_t number) {
    const Term& term = terms_[number];
    int64_t& shift = shifts[number];
    return compute(term, shifts, shift) && term.least_shift <= shift &&
           shift <= term.greatest_shift;
  });
}

Tape::Tape(int symbols) : outer_(std::exchange(innermost_tape, this)) {
  guards_.terms_.resize(symbols + 1);
}

Tape::~Tape() { innermost_tape = outer_; }

Tape& Tape::current() {
  ensure(innermost_tape != nullptr, "symbolic numbers are computed with only during planning");
  return *innermost_tape;
}

SymInt Tape::linear(int64_t hint, int symbol, int64_t coefficient) {
  return {hint, sum({{symbol, coefficient}})};
}

Guards Tape::finish(std::span<const SymInt> kept) && {
  const std::vector<Guards::Term>& terms = guards_.terms_;
  const Guards::Term unguarded;
  std::vector<bool> is_live(terms.size());
  for (const SymInt number : kept) is_live[number.term_] = true;
  for (auto number = static_cast<int32_t>(terms.size()) - 1; number > 0; --number) {
    const Guards::Term& term = terms[number];
    if (!is_live[number] && term.least_shift == unguarded.least_shift &&
        term.greatest_shift == unguarded.greatest_shift) {
      continue;
    }
    guards_.live_.push_back(number);
    is_live[term.left.term_] = true;
    is_live[term.right.term_] = true;
    for (const Summand& summand : term.summands) is_live[summand.first] = true;
  }
  std::ranges::reverse(guards_.live_);
  return std::move(guards_);
}

std::vector<Tape::Summand> Tape::summands_of(int32_t term) const {
  if (term == 0) return {};
  const Guards::Term& found = guards_.terms_[term];
  return found.op == Op::sum ? found.summands : std::vector<Summand>{{term, 1}};
}

int32_t Tape::sum(std::vector<Summand> summands) {
  std::ranges::sort(summands);
  for (size_t index = 1; index < summands.size(); ++index) {
    if (summands[index].first != summands[index - 1].first) continue;
    summands[index].second += std::exchange(summands[index - 1].second, 0);
  }
  std::erase_if(summands, [](const Summand& summand) { return summand.second == 0; });
  if (summands.empty()) return 0;
  if (summands.size() == 1 && summands.front().second == 1) return summands.front().first;
  const auto [entry, is_new] = sums_.try_emplace(summands, guards_.terms_.size());
  if (is_new) guards_.terms_.push_back({.op = Op::sum, .summands = std::move(summands)});
  return entry->second;
}

SymInt Tape::apply(Op op, SymInt left, SymInt right, int64_t hint) {
  const auto [entry, is_new] = operations_.try_emplace(
      {op, left.term_, left.hint_, right.term_, right.hint_}, guards_.terms_.size());
  if (is_new) guards_.terms_.push_back({.op = op, .left = left, .right = right, .hint = hint});
  return {hint, entry->second};
}

void Tape::guard_side(SymInt number, int64_t bound) {
  if (number.is_constant()) return;
  bool may_fall = number.hint_ >= bound;
  int64_t room = may_fall ? number.hint_ - bound : bound - 1 - number.hint_;
  Guards::Term* term = &guards_.terms_[number.term_];
  if (term->summands.size() == 1) {
    const auto [only, coefficient] = term->summands.front();
    term = &guards_.terms_[only];
    room /= std::abs(coefficient);
    may_fall ^= coefficient < 0;
  }
  if (may_fall) {
    term->least_shift = std::max(term->least_shift, -room);
  } else {
    term->greatest_shift = std::min(term->greatest_shift, room);
  }
}

}  // namespace ingot
