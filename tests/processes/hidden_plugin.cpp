// A plugin that exports this function and nothing else, so that nothing keeps it from unloading.
#include <ingot/ingot.hpp>

extern "C" bool add_up() {
  constexpr std::int64_t count = 1 << 22;
  return ingot::sum(ingot::arange(count)).item<std::int64_t>() == count * (count - 1) / 2;
}
