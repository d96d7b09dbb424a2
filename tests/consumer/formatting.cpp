#include <ingot/fmt.hpp>
#include <ingot/ingot.hpp>

int main() {
  const ingot::Array a = ingot::array({1.0, 2.5});
  fmt::print("{:.2f} {:>6}\n", a, a.shape());
}
