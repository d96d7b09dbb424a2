// Globals that are evaluated before main, or while a plugin is being opened, and live until exit.
#include <cstdlib>
#include <ingot/ingot.hpp>
#include <vector>

namespace {

using ingot::Array;

const Array squares = ingot::square(ingot::arange(4));

std::vector<int> evaluate_totals() {
  const Array total = ingot::sum(squares);
  const Array other = ingot::arange(7) * 2;
  ingot::eval(total, other);
  return {total.item<int>(), other(6).item<int>()};
}

const std::vector<int> totals = evaluate_totals();
const Array never_evaluated = squares + 1;

}  // namespace

extern "C" bool globals_are_right() {
  return totals == std::vector{14, 12} && squares(3).item<int>() == 9;
}

int main() { return globals_are_right() ? EXIT_SUCCESS : EXIT_FAILURE; }
