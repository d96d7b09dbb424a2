// Routines that the library knows nothing of, with several results and an input to overwrite.
#include "routines/library_call.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

/// Negates int32 elements in place. It may also give each one's half, and whether it was odd.
struct NegationArguments {
  int64_t size;
  std::byte* elements;
  std::byte* are_odd;
  std::byte* halves;
};

bool run(const NegationArguments& arguments, runtime::Backend& device) {
  std::vector<int32_t> elements(arguments.size);
  device.download(elements.data(), arguments.elements, arguments.size * 4);
  std::vector<uint8_t> are_odd;
  std::vector<double> halves;
  for (int32_t& element : elements) {
    are_odd.push_back(element % 2 != 0 ? 1 : 0);
    halves.push_back(element / 2.0);
    element = -element;
  }
  device.upload(arguments.elements, elements.data(), arguments.size * 4);
  if (arguments.halves == nullptr) return true;
  device.upload(arguments.are_odd, are_odd.data(), arguments.size);
  device.upload(arguments.halves, halves.data(), arguments.size * 8);
  return true;
}

std::vector<codegen::Launchable> write_negation(const codegen::Call& call) {
  routines::LibraryCall launch(NegationArguments{call.input(0).size});
  launch.buffer(&NegationArguments::elements, call.out());
  if (call.parameters()[0] == 3) {
    launch.buffer(&NegationArguments::are_odd, call.out(1))
        .buffer(&NegationArguments::halves, call.out(2));
  }
  return {launch.finish("negation", "in place")};
}

/// Its parameter is the number of results.
constexpr graph::Routine negation_routine{
    .name = "negation",
    .launches = write_negation,
    .derivative = graph::no_derivative,
    .overwritten_input = [](graph::Words /*parameters*/) { return std::optional(0); }};

Array negation_of(std::initializer_list<Array> inputs) {
  return record::call(negation_routine, inputs, inputs.begin()->shape(), int32,
                      std::array<int64_t, 1>{1});
}

std::vector<Array> three_results_of(const Array& a) {
  const std::vector<record::ResultType> types{
      {a.shape(), int32}, {a.shape(), bool_}, {a.shape(), float64}};
  return record::call(negation_routine, {a}, types, std::array<int64_t, 1>{3});
}

Array stored_integers() { return array({1, 2, 3, 4, 5}).astype(int32).eval(); }

bool plans_a_copy(const Array& a) {
  return explain({a}).text().find("into a copy of") != std::string::npos;
}

TEST(Routines, GiveSeveralResultsFromOneCall) {
  const Array a = stored_integers();
  const std::vector<Array> results = three_results_of(a);
  EXPECT_EQ(results[1].dtype(), bool_);
  const int64_t before = stats().library_calls;
  expect_values(results[2] + results[0], {-0.5, -1, -1.5, -2, -2.5});
  expect_values(results[1], {1, 0, 1, 0, 1});
  expect_values(results[0], {-1, -2, -3, -4, -5});
  EXPECT_EQ(stats().library_calls, before + 1);
  expect_values(a, {1, 2, 3, 4, 5});
}

TEST(Routines, GiveResultsThatAreArraysOfTheirOwn) {
  std::vector<Array> results = three_results_of(stored_integers());
  results[0](1) = 7;
  expect_values(results[0], {-1, 7, -3, -4, -5});
  const Array halves = results[2];
  results.clear();
  expect_values(halves, {0.5, 1, 1.5, 2, 2.5});
}

TEST(Routines, GiveEmptyResultsWithNoCall) {
  const std::vector<Array> results = three_results_of(empty({0, 2}, int32));
  EXPECT_EQ(explain(results).library_calls(), 0);
  EXPECT_EQ(results[2].shape(), (Shape{0, 2}));
  EXPECT_EQ(results[2].dtype(), float64);
}

TEST(Routines, PassADataErrorToEveryResult) {
  const Array spoilt = floor_divide(stored_integers(), stored_integers() - 1);
  for (const Array& result : three_results_of(spoilt)) {
    EXPECT_THROW(result(0).item<double>(), Error);
  }
}

TEST(Routines, OverwriteAnInputThatNothingElseNeeds) {
  const Array negated = negation_of({stored_integers()});
  EXPECT_FALSE(plans_a_copy(negated));
  expect_values(negated, {-1, -2, -3, -4, -5});
}

TEST(Routines, OverwriteACopyOfAnInputThatIsStillNeeded) {
  const Array a = stored_integers();
  const Array negated = negation_of({a});
  EXPECT_TRUE(plans_a_copy(negated));
  expect_values(negated, {-1, -2, -3, -4, -5});
  expect_values(a, {1, 2, 3, 4, 5});
}

TEST(Routines, OverwriteACopyOfAnInputThatTheyAlsoRead) {
  const Array negated = [] {
    const Array a = stored_integers();
    return negation_of({a, a});
  }();
  EXPECT_TRUE(plans_a_copy(negated));
}

}  // namespace
}  // namespace ingot::test
