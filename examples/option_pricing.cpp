// Prices European calls by the Black-Scholes formula, and checks them by Monte Carlo.
#include <cmath>
#include <ingot/ingot.hpp>
#include <iostream>

using namespace ingot;

constexpr double spot = 100;
constexpr double rate = 0.05;
constexpr double volatility = 0.2;
constexpr double years = 1;

Array normal_cdf(const Array& x) { return 0.5 * erfc(-x / std::sqrt(2.0)); }

int main() try {
  const Array strike = linspace(80, 120, 5);
  const double discount = std::exp(-rate * years);
  const double spread = volatility * std::sqrt(years);

  const Array d1 = (log(spot / strike) + rate * years) / spread + spread / 2;
  const Array formula = spot * normal_cdf(d1) - discount * strike * normal_cdf(d1 - spread);

  // The table of payoffs, a million for each strike, is summed as it is computed.
  const int paths = 1'000'000;
  const Array shock = random::Generator(1).normal(paths);
  const Array final_price = spot * exp(rate * years - spread * spread / 2 + spread * shock);
  const Array payoff = discount * maximum(final_price - strike(_, newaxis), 0);
  const Array simulated = mean(payoff, 1);
  const Array standard_error = stddev(payoff, 1) / std::sqrt(paths);
  eval(formula, simulated, standard_error);

  std::cout << "Strike:         " << strike << "\nFormula:        " << formula
            << "\nMonte Carlo:    " << simulated << "\nStandard error: " << standard_error << '\n';
  const bool is_right = all(abs(simulated - formula) < 4 * standard_error).item<bool>();
  std::cout << (is_right ? "They agree.\n" : "WRONG: they disagree.\n");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
