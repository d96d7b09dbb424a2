// Runs one kernel, and says where it came from. The argument is a comment for the kernel's text.
#include <cstdio>
#include <ingot/ingot.hpp>

int main(int count, char** arguments) try {
  using namespace ingot;
  const std::string comment = count > 1 ? arguments[1] : "";
  const ElementwiseKernel triple("triple", {"x"}, "return 3 * x;  // " + comment + "\n");
  if (triple(array({1, 2})).to_vector<int>() != std::vector{3, 6}) return 1;
  std::puts(stats().compiles == 0 && stats().disk_hits == 1   ? "cached"
            : stats().compiles == 1 && stats().disk_hits == 0 ? "compiled"
                                                              : "miscounted");
} catch (const ingot::CompileError& error) {
  std::printf("CompileError: %s\n", error.what());
}
