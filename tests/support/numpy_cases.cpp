#include "support/numpy_cases.hpp"

#include <cstdlib>
#include <span>
#include <sstream>

#include "core/dtype.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

using Complex = std::complex<double>;

Array flat_operand(Dtype dtype) {
  std::vector<Complex> numbers;
  for (int index = 0; index < 24; ++index) {
    const int whole = index * 7 % 11;
    const int integer = dtype == bool_ ? whole % 3 : whole - (is_signed(dtype) ? 3 : 0);
    numbers.emplace_back(is_inexact(dtype) ? whole / 2.0 - 1.5 : integer,
                         is_complex(dtype) ? index % 5 - 2 : 0);
  }
  return array(numbers, dtype);
}

/// NumPy lacks bfloat16, which behaves as float16 does.
Dtype stand_in(Dtype dtype) { return dtype == bfloat16 ? float16 : dtype; }

std::string answers_of_numpy(const std::vector<NumpyCase>& cases) {
  const ScratchDirectory scratch;
  std::string lines;
  for (const NumpyCase& each : cases) lines += std::string(each.in_python) + '\n';
  write_contents(scratch / "cases", lines);
  std::vector<std::filesystem::path> arguments{scratch / "cases"};
  for (const Dtype dtype : all_dtypes) arguments.emplace_back(to_string(stand_in(dtype)));
  return run_python("numpy_side/expressions.py", arguments);
}

/// A result of Ingot's, and NumPy's parts of each element.
struct Comparison {
  std::string label;
  Array actual;
  std::vector<double> expected;
};

/// Compares all but the values with a line of NumPy's answers. There are none if both refuse.
std::optional<Comparison> compare_form(const NumpyCase& each, const Operands& operands,
                                       const std::string& answer) {
  Comparison comparison{std::string(each.in_python) + " of " + to_string(operands.flat.dtype())};
  try {
    comparison.actual = each.in_ingot(operands);
  } catch (const Error& error) {
    EXPECT_EQ(answer, "error") << comparison.label << ": " << error.what();
    return std::nullopt;
  }
  std::string form = to_string(stand_in(comparison.actual.dtype()));
  form += ' ' + std::to_string(comparison.actual.ndim());
  for (const int64_t extent : comparison.actual.shape()) form += ' ' + std::to_string(extent);
  if (!(answer + ' ').starts_with(form + ' ')) {
    ADD_FAILURE() << comparison.label << " gives " << form << ", not " << answer;
    return std::nullopt;
  }
  std::istringstream parts(answer.substr(form.size()));
  for (std::string part; parts >> part;) comparison.expected.push_back(std::stod(part));
  return comparison;
}

double tolerance_for(Dtype dtype) {
  if (is_half(dtype)) return dtype == float16 ? 2e-3 : 2e-2;
  return real_dtype(dtype) == float32 ? 1e-6 : 1e-14;
}

/// As one joined array, so that they share a kernel.
void compare_values(std::span<const Comparison> comparisons) {
  std::vector<Array> parts;
  for (const Comparison& each : comparisons) parts.push_back(each.actual.reshape(-1));
  for (Array& part : parts) part = part.astype(complex128);
  const std::vector<Complex> joined = concatenate(parts).to_vector<Complex>();
  auto next = joined.begin();
  for (const auto& [label, actual, expected] : comparisons) {
    std::vector<double> values;
    for (int64_t left = actual.size(); left > 0; --left, ++next) {
      values.insert(values.end(), {next->real(), next->imag()});
    }
    const double tolerance = tolerance_for(actual.dtype());
    const auto near = [=](double a, double b) { return is_near(a, b, tolerance); };
    EXPECT_TRUE(std::ranges::equal(values, expected, near))
        << label << "\n  actual:   " << testing::PrintToString(values)
        << "\n  expected: " << testing::PrintToString(expected);
  }
}

}  // namespace

Operands::Operands(Dtype dtype)
    : flat(flat_operand(dtype)),
      cube(flat.reshape({2, 3, 4})),
      matrix(flat.reshape({4, 6})(_, slice(_, _, 2)).T()),
      vector(flat(slice(5, 9))),
      triple(flat(slice(3, 0, -1))),
      single(flat(1)),
      nothing(flat(slice(_, 0)).reshape({0, 4})) {}

void expect_as_in_numpy(const std::vector<NumpyCase>& cases, std::optional<Dtype> only) {
  constexpr size_t per_kernel = 8;
  const bool compares_all = std::getenv("INGOT_TEST_EVERY_DTYPE") != nullptr;
  const std::vector<Operands> operands(all_dtypes.begin(), all_dtypes.end());
  std::istringstream answers(answers_of_numpy(cases));
  std::vector<Comparison> chosen;
  for (size_t number = 0; number < cases.size(); ++number) {
    std::vector<Comparison> accepted;
    for (const Operands& each : operands) {
      std::string answer;
      std::getline(answers, answer);
      const std::optional<Comparison> comparison = compare_form(cases[number], each, answer);
      if (!comparison || comparison->expected.empty()) continue;
      if (compares_all || !only || each.flat.dtype() == only) accepted.push_back(*comparison);
    }
    for (size_t index = 0; index < accepted.size(); ++index) {
      // A step of 4 among 15 dtypes reaches each, and reaches all kinds soon.
      if (compares_all || index == (4 * number + 1) % accepted.size()) {
        chosen.push_back(accepted[index]);
      }
    }
  }
  for (size_t first = 0; first < chosen.size(); first += per_kernel) {
    compare_values(std::span(chosen).subspan(first, std::min(per_kernel, chosen.size() - first)));
  }
}

}  // namespace ingot::test
