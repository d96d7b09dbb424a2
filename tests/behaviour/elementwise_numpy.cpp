// Dtypes, values and TypeErrors of every elementwise operation, against NumPy's.
// numpy_side/elementwise.py makes the cases, and describes their format.
#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "core/dtype.hpp"
#include "support/data.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/ulps.hpp"

namespace ingot::test {
namespace {

using Given = const Array&;
using Complex = std::complex<double>;

const std::map<std::string, Array (*)(Given)> unary_operations{
    {"logical_not", ingot::logical_not},
    {"abs", ingot::abs},
    {"sign", ingot::sign},
    {"signbit", ingot::signbit},
    {"square", ingot::square},
    {"reciprocal", ingot::reciprocal},
    {"sqrt", ingot::sqrt},
    {"rsqrt", ingot::rsqrt},
    {"cbrt", ingot::cbrt},
    {"exp", ingot::exp},
    {"exp2", ingot::exp2},
    {"exp10", ingot::exp10},
    {"expm1", ingot::expm1},
    {"log", ingot::log},
    {"log2", ingot::log2},
    {"log10", ingot::log10},
    {"log1p", ingot::log1p},
    {"sin", ingot::sin},
    {"cos", ingot::cos},
    {"tan", ingot::tan},
    {"asin", ingot::asin},
    {"acos", ingot::acos},
    {"atan", ingot::atan},
    {"sinh", ingot::sinh},
    {"cosh", ingot::cosh},
    {"tanh", ingot::tanh},
    {"asinh", ingot::asinh},
    {"acosh", ingot::acosh},
    {"atanh", ingot::atanh},
    {"sinc", ingot::sinc},
    {"erf", ingot::erf},
    {"erfc", ingot::erfc},
    {"lgamma", ingot::lgamma},
    {"i0", ingot::i0},
    {"nan_to_num", [](Given x) { return nan_to_num(x); }},
    {"floor", ingot::floor},
    {"ceil", ingot::ceil},
    {"trunc", ingot::trunc},
    {"rint", ingot::rint},
    {"isnan", ingot::isnan},
    {"isinf", ingot::isinf},
    {"isposinf", ingot::isposinf},
    {"isneginf", ingot::isneginf},
    {"isfinite", ingot::isfinite},
    {"conj", ingot::conj},
    {"angle", ingot::angle},
    {"deg2rad", ingot::deg2rad},
    {"rad2deg", ingot::rad2deg},
    {"negative", [](Given x) { return -x; }},
    {"positive", [](Given x) { return +x; }},
    {"invert", [](Given x) { return ~x; }},
    {"round", [](Given x) { return round(x); }},
    {"round_to_hundredths", [](Given x) { return round(x, 2); }},
    {"round_to_tens", [](Given x) { return round(x, -1); }},
    {"frexp_mantissa", [](Given x) { return frexp(x).first; }},
    {"frexp_exponent", [](Given x) { return frexp(x).second; }},
    {"modf_fraction", [](Given x) { return modf(x).first; }},
    {"modf_whole", [](Given x) { return modf(x).second; }},
};

const std::map<std::string, Array (*)(Given, Given)> binary_operations{
    {"pow", ingot::pow},
    {"floor_divide", ingot::floor_divide},
    {"fmod", ingot::fmod},
    {"atan2", ingot::atan2},
    {"hypot", ingot::hypot},
    {"copysign", ingot::copysign},
    {"nextafter", ingot::nextafter},
    {"gcd", ingot::gcd},
    {"lcm", ingot::lcm},
    {"ldexp", ingot::ldexp},
    {"logaddexp", ingot::logaddexp},
    {"maximum", ingot::maximum},
    {"minimum", ingot::minimum},
    {"fmax", ingot::fmax},
    {"fmin", ingot::fmin},
    {"logical_xor", ingot::logical_xor},
    {"make_complex", ingot::make_complex},
    {"add", [](Given a, Given b) { return a + b; }},
    {"subtract", [](Given a, Given b) { return a - b; }},
    {"multiply", [](Given a, Given b) { return a * b; }},
    {"divide", [](Given a, Given b) { return a / b; }},
    {"remainder", [](Given a, Given b) { return a % b; }},
    {"bitwise_and", [](Given a, Given b) { return a & b; }},
    {"bitwise_or", [](Given a, Given b) { return a | b; }},
    {"bitwise_xor", [](Given a, Given b) { return a ^ b; }},
    {"left_shift", [](Given a, Given b) { return a << b; }},
    {"right_shift", [](Given a, Given b) { return a >> b; }},
    {"equal", [](Given a, Given b) { return a == b; }},
    {"not_equal", [](Given a, Given b) { return a != b; }},
    {"less", [](Given a, Given b) { return a < b; }},
    {"less_equal", [](Given a, Given b) { return a <= b; }},
    {"greater", [](Given a, Given b) { return a > b; }},
    {"greater_equal", [](Given a, Given b) { return a >= b; }},
    {"logical_and", [](Given a, Given b) { return a && b; }},
    {"logical_or", [](Given a, Given b) { return a || b; }},
    {"isclose", [](Given a, Given b) { return isclose(a, b); }},
    {"where_positive", [](Given a, Given b) { return where(a > 0, a, b); }},
};

Dtype dtype_named(const std::string& name) {
  for (const Dtype dtype : all_dtypes) {
    if (to_string(dtype) == name) return dtype;
  }
  throw std::invalid_argument("no dtype is named " + name);
}

bool is_exact(Dtype dtype) { return dtype < float16; }

bool matches(uint64_t actual, uint64_t expected, Dtype /*dtype*/, int /*ulps*/) {
  return actual == expected;
}

bool matches(double actual, double expected, Dtype dtype, int ulps) {
  // 16-bit floats are computed as float32, so only their last rounding can differ.
  const int allowed = itemsize(dtype) == 2 ? std::min(ulps, 1) : ulps;
  return is_within(actual, expected, allowed * spacing(dtype, expected));
}

/// The error of each part counts against the larger one.
bool matches(Complex actual, Complex expected, Dtype dtype, int ulps) {
  const auto finite = [](double part) { return std::isfinite(part) ? std::abs(part) : 0; };
  const double error =
      ulps * spacing(dtype, std::max(finite(expected.real()), finite(expected.imag())));
  if (ulps > 0 && (std::isnan(expected.real()) || std::isnan(expected.imag()))) {
    // C leaves open the sign of the part beside a NaN.
    actual = {std::abs(actual.real()), std::abs(actual.imag())};
    expected = {std::abs(expected.real()), std::abs(expected.imag())};
  }
  return is_within(actual.real(), expected.real(), error) &&
         is_within(actual.imag(), expected.imag(), error);
}

class AgainstNumpy : public testing::TestWithParam<std::string> {
 protected:
  void run_suite() {
    const ScratchDirectory scratch;
    std::istringstream lines(run_python("numpy_side/elementwise.py", {GetParam(), scratch / "a"}));
    words_ = file_contents(scratch / "a");
    int count = 0;
    for (std::string kind, line; lines >> kind && std::getline(lines, line); ++count) {
      kind == "operand" ? add_operand(line) : add_case(line);
      if (pending_.size() == batch_size) check_pending();
    }
    check_pending();
    EXPECT_GT(count, 200);
  }

 private:
  static constexpr size_t length = 576;
  /// Results to a kernel. Beyond this, the compiler takes longer for each than a new kernel costs.
  static constexpr size_t batch_size = 12;

  struct Case {
    std::string line;
    std::vector<Array> operands;
    Array result;
    int ulps = 0;
    int64_t offset = 0;
  };

  template <class T>
  std::vector<T> stored(int64_t offset) const {
    std::vector<T> values(length);
    std::memcpy(static_cast<void*>(values.data()), words_.data() + 8 * offset, length * sizeof(T));
    return values;
  }

  /// Calls `action` with a value of the type that the file holds this dtype in.
  static void with_stored_type(Dtype dtype, const auto& action) {
    if (is_exact(dtype)) return action(uint64_t{});
    is_complex(dtype) ? action(Complex{}) : action(double{});
  }

  void add_operand(const std::string& line) {
    std::string name;
    std::string dtype_name;
    int64_t offset = 0;
    std::istringstream(line) >> name >> dtype_name >> offset;
    const Dtype dtype = dtype_named(dtype_name);
    with_stored_type(dtype, [&]<class T>(T) { operands_[name] = array(stored<T>(offset), dtype); });
  }

  void add_case(const std::string& line) {
    Case next{.line = line};
    std::string operation;
    std::string expected;
    std::istringstream fields(line);
    fields >> operation >> expected >> next.ulps >> next.offset;
    for (std::string name; fields >> name;) next.operands.push_back(operands_.at(name));

    std::string outcome = "TypeError";
    try {
      next.result = call(operation, next.operands, expected);
      outcome = to_string(next.result.dtype());
    } catch (const TypeError& error) {
      EXPECT_EQ(expected, outcome) << error.what();
    }
    EXPECT_EQ(outcome, expected) << line;
    if (outcome == expected && next.offset >= 0) pending_.push_back(std::move(next));
  }

  static Array call(const std::string& operation, const std::vector<Array>& operands,
                    const std::string& result) {
    if (operation == "astype") return operands[0].astype(dtype_named(result));
    if (operands.size() == 1) return unary_operations.at(operation)(operands[0]);
    return binary_operations.at(operation)(operands[0], operands[1]);
  }

  void check_pending() {
    std::vector<Array> results;
    for (const Case& pending : pending_) results.push_back(pending.result);
    eval(results);
    for (const Case& pending : std::exchange(pending_, {})) {
      with_stored_type(pending.result.dtype(), [&]<class T>(T) { check<T>(pending); });
    }
  }

  template <class T>
  void check(const Case& checked) const {
    const std::vector<T> actual = checked.result.to_vector<T>();
    const std::vector<T> expected = stored<T>(checked.offset);
    ASSERT_EQ(actual.size(), length) << checked.line;
    for (size_t index = 0; index < length; ++index) {
      if (matches(actual[index], expected[index], checked.result.dtype(), checked.ulps)) continue;
      std::ostringstream message;
      message.precision(17);
      for (const Array& operand : checked.operands) {
        message << operand.to_vector<Complex>()[operand.ndim() == 0 ? 0 : index] << " ";
      }
      message << "gives " << actual[index] << ", not " << expected[index];
      FAIL() << checked.line << ": " << message.str();
    }
  }

  std::string words_;
  std::map<std::string, Array> operands_{
      {"true", true}, {"3", 3}, {"2.5", 2.5}, {"1.5+2j", Complex(1.5, 2)}};
  std::vector<Case> pending_;
};

TEST_P(AgainstNumpy, DtypesAndValuesMatch) { run_suite(); }

/// The pairs are split by their first dtype, so that processes can share their many kernels.
std::vector<std::string> suites() {
  std::vector<std::string> names{"unary", "binary", "casts", "numbers"};
  for (const Dtype dtype : all_dtypes) names.push_back("pairs_" + to_string(dtype));
  return names;
}

INSTANTIATE_TEST_SUITE_P(Elementwise, AgainstNumpy, testing::ValuesIn(suites()),
                         [](const auto& suite) { return suite.param; });

/// The rows of one dtype in one of NumPy's validation sets: dtype, input bits, output bits, ulps.
template <class Real>
struct ValidationSet {
  explicit ValidationSet(const std::filesystem::path& path) {
    const std::string prefix = "np." + to_string(dtype_of<Real>()) + ",";
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with(prefix)) continue;
      std::istringstream fields(line.substr(prefix.size()));
      std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t> input = 0;
      auto output = input;
      char comma = 0;
      int allowed = 0;
      fields >> std::hex >> input >> comma >> output >> comma >> std::dec >> allowed;
      inputs.push_back(std::bit_cast<Real>(input));
      outputs.push_back(std::bit_cast<Real>(output));
      ulps.push_back(std::max(allowed, 4));
    }
  }

  std::vector<Real> inputs;
  std::vector<Real> outputs;
  std::vector<int> ulps;
};

template <class Real>
void expect_validation_sets_hold(const std::vector<std::filesystem::path>& files) {
  constexpr size_t common_length = 2048;  // Results of one length share a kernel.
  std::vector<ValidationSet<Real>> sets;
  std::vector<Array> results;
  for (const std::filesystem::path& file : files) {
    std::string name = file.stem();
    if (name.starts_with("arc")) name.replace(0, 3, "a");
    std::vector<Real> inputs = sets.emplace_back(file).inputs;
    ASSERT_TRUE(!inputs.empty() && inputs.size() <= common_length) << file;
    inputs.resize(common_length);
    results.push_back(unary_operations.at(name)(array(inputs)));
  }
  eval(results);
  for (size_t index = 0; index < sets.size(); ++index) {
    const ValidationSet<Real>& set = sets[index];
    const std::vector<Real> actual = results[index].to_vector<Real>();
    for (size_t row = 0; row < set.inputs.size(); ++row) {
      EXPECT_TRUE(matches(actual[row], set.outputs[row], dtype_of<Real>(), set.ulps[row]))
          << fmt::format("{}({}) gives {}, not {}", files[index].stem().string(), set.inputs[row],
                         actual[row], set.outputs[row]);
    }
  }
}

TEST(Elementwise, MeetsNumpysValidationSets) {
  const std::filesystem::path directory = shared_data_directory() / "umath";
  if (!exists(directory)) GTEST_SKIP() << directory << " is absent";
  const std::vector<std::filesystem::path> files = files_in(directory, ".csv");
  ASSERT_FALSE(files.empty());
  expect_validation_sets_hold<float>(files);
  expect_validation_sets_hold<double>(files);
}

}  // namespace
}  // namespace ingot::test
