#include "support/numpy_claims.hpp"

#include <fmt/format.h>

#include <random>

#include "core/shape.hpp"
#include "support/files.hpp"

namespace ingot::test {

void NumpyClaims::add(const std::string& claim, const std::map<std::string, Array>& arrays,
                      Caller caller) {
  lines_ += fmt::format("{}:{}\t{}\n", caller.file, caller.line, claim);
  std::vector<Array> together;
  for (const auto& [name, values] : arrays) {
    arrays_[fmt::format("{} {}", count_, name)] = together.emplace_back(values.copy());
  }
  eval(together);
  ++count_;
}

NumpyClaims::~NumpyClaims() {
  try {
    const ScratchDirectory folder;
    write_contents(folder / "claims", lines_);
    save_npz(folder / "arrays.npz", arrays_);
    EXPECT_EQ(run_python("numpy_side/claims.py", {folder.path()}),
              fmt::format("{} claims hold\n", std::max(count_, 1)));
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

Array patternless(const Shape& shape, Dtype dtype, unsigned seed) {
  std::mt19937_64 bits(seed);
  const auto draw = [&] { return static_cast<double>(bits() >> 11) * 0x1p-52 - 1; };
  std::vector<std::complex<double>> values(element_count(shape));
  for (auto& value : values) value = {draw(), draw()};
  return array(values, dtype).reshape(shape);
}

}  // namespace ingot::test
