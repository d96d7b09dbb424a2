// Fourier transforms. The same tests also run with no library.
#include <fmt/format.h>

#include <ingot/fft.hpp>

#include "support/backend.hpp"
#include "support/numpy_cases.hpp"
#include "support/numpy_claims.hpp"

namespace ingot::test {
namespace {

using fft::Norm;

TEST(Fft, TakesAnyLength) {
  NumpyClaims claims;
  const bool is_emulated = runs_on("emulator");
  for (const Dtype dtype :
       is_emulated ? std::vector{complex64} : std::vector{complex64, complex128}) {
    for (const int n :
         is_emulated ? std::vector{6, 7} : std::vector{1, 2, 3, 8, 30, 37, 74, 1009, 4096}) {
      // So many rows of the longer ones make several tasks, of which the last is short.
      const Array z = patternless({19, n}, dtype), x = real(z);
      claims.add(
          "same(f, fft.fft(z)), same(i, fft.ifft(z)), same(r, fft.rfft(z.real)), "
          "same(c, fft.irfft(z, z.shape[1]))",
          {{"z", z},
           {"f", fft::fft(z)},
           {"i", fft::ifft(z)},
           {"r", fft::rfft(x)},
           {"c", fft::irfft(z, n)}});
    }
  }
}

TEST(Fft, TakesAnyAxesAndLengths) {
  struct Choice {
    std::string in_python;
    fft::Lengths lengths;
    Axes axes;
  };
  NumpyClaims claims;
  const Array z = flip(transpose(patternless({3, 4, 2, 5}, complex128), {1, 0, 3, 2}), 1);
  for (const auto& [text, s, axes] : std::vector<Choice>{
           {"None, (0, 1)", _, {0, 1}},
           {"(6, 3, 4), (2, 3, 0)", {6, 3, 4}, {2, 3, 0}},
           {"None, None", _, _},
           {"(7,), (0,)", {7}, 0},
           {"(-1, 4), (1, 2)", {-1, 4}, {1, 2}},
           {"(3, 5), (2, 3)", {3, 5}, _},
           {"(4, 1), (0, 2)", {4, 1}, {0, 2}},
           {"(1, 6), (0, 2)", {1, 6}, {0, 2}},
           {"(3, 6, 4), (1, 1, 2)", {3, 6, 4}, {1, 1, 2}},
       }) {
    claims.add(fmt::format("same(f, fft.fftn(z, {0})), same(i, fft.ifftn(z, {0})), "
                           "same(r, fft.rfftn(z.real, {0})), same(c, fft.irfftn(z, {0}))",
                           text),
               {{"z", z},
                {"f", fft::fftn(z, s, axes)},
                {"i", fft::ifftn(z, s, axes)},
                {"r", fft::rfftn(real(z), s, axes)},
                {"c", fft::irfftn(z, s, axes)}});
    if (runs_on("emulator") && text == "None, None") break;
  }
}

TEST(Fft, ScalesByEachNorm) {
  NumpyClaims claims;
  const Array z = patternless({4, 6}, complex128), x = real(z);
  for (const auto& [norm, name] : {std::pair(Norm::backward, "backward"),
                                   {Norm::ortho, "ortho"},
                                   {Norm::forward, "forward"}}) {
    claims.add(fmt::format("same(f, fft.fft2(z, {0})), same(c, fft.irfft2(z, {0})), "
                           "same(h, fft.hfft(z, {0})), same(ih, fft.ihfft(z.real, {0}))",
                           fmt::format("norm='{}'", name)),
               {{"z", z},
                {"f", fft::fft2(z, _, {-2, -1}, norm)},
                {"c", fft::irfft2(z, _, {-2, -1}, norm)},
                {"h", fft::hfft(z, _, -1, norm)},
                {"ih", fft::ihfft(x, _, -1, norm)}});
  }
  expect_near(fft::ifft(full(4, 1e308)) / 1e308, {1, 0, 0, 0}, 1e-15);
}

#define INGOT_CASE(python, ...)                                                                 \
  {                                                                                             \
    "fft." python, []([[maybe_unused]] const Operands& x) -> Array { return fft::__VA_ARGS__; } \
  }

TEST(Fft, HasTheShapesAndDtypesOfNumpy) {
  if (runs_on("emulator")) GTEST_SKIP() << "They do not depend on the device.";
  expect_as_in_numpy(
      {
          INGOT_CASE("fft(matrix)", fft(x.matrix)),
          INGOT_CASE("ifft(cube, 5, 1)", ifft(x.cube, 5, 1)),
          INGOT_CASE("rfft(triple)", rfft(x.triple)),
          INGOT_CASE("irfft(vector)", irfft(x.vector)),
          INGOT_CASE("irfft(vector[:1])", irfft(x.vector(slice(_, 1)))),
          INGOT_CASE("irfft2(matrix)", irfft2(x.matrix)),
          INGOT_CASE("rfft2(cube)", rfft2(x.cube)),
          INGOT_CASE("ifft2(vector)", ifft2(x.vector)),
          INGOT_CASE("hfft(triple, 5)", hfft(x.triple, 5)),
          INGOT_CASE("fft(single)", fft(x.single)),
          INGOT_CASE("fft(nothing)", fft(x.nothing)),
          INGOT_CASE("rfft(nothing)", rfft(x.nothing)),
          INGOT_CASE("fft(nothing, axis=0)", fft(x.nothing, _, 0)),
          INGOT_CASE("fft(nothing, 3, 0)", fft(x.nothing, 3, 0)),
          INGOT_CASE("fftshift(cube)", fftshift(x.cube)),
          INGOT_CASE("ifftshift(cube, (0, 1))", ifftshift(x.cube, {0, 1})),
          INGOT_CASE("fftshift(nothing, 1)", fftshift(x.nothing, 1)),
          INGOT_CASE("fftfreq(5, 0.1)", fftfreq(5, 0.1)),
          INGOT_CASE("fftfreq(4)", fftfreq(4)),
          INGOT_CASE("rfftfreq(7, 2)", rfftfreq(7, 2)),
      },
      float64);
}

#undef INGOT_CASE

TEST(Fft, ATransformToRealNumbersLeavesItsInputAlone) {
  const auto expect_kept = [](const Array& spectrum, const std::function<Array()>& transform) {
    const auto first = transform().to_vector<double>();
    EXPECT_EQ(transform().to_vector<double>(), first);
    EXPECT_FALSE(any(isnan(spectrum)).item<bool>());
  };
  for (const int columns : {2, 33}) {
    const Array stored = patternless({4, columns}, complex128);
    const Array pending = stored * 2;
    for (const Array& z : {stored, pending}) {
      expect_kept(z, [&] { return fft::irfft(z, _, -1, Norm::forward); });
      expect_kept(z, [&] { return fft::irfftn(z, _, _, Norm::forward); });
    }
  }
}

TEST(Fft, RunsInALoop) {
  const Array start = patternless({8, 6}, float64);
  Array x = start;
  for (int step = 0; step < 150; ++step) x = -fft::irfft2(fft::rfft2(x));
  expect_near(x, start.to_vector<double>(), 1e-12);
}

TEST(Fft, RefusesBadArgumentsAtTheCall) {
  const Array a = ones({2, 3});
  expect_error<ValueError>([&] { fft::fft(a, -1); }, "fft::fft: a transform cannot have length -1");
  expect_error<ValueError>([&] { fft::fft2(a, {2}); },
                           "fft::fft2: lengths (2,) do not match axes (-2, -1)");
  expect_error<IndexError>([] { fft::rfftn(1.0); },
                           "fft::rfftn: needs an axis, and has none of shape ()");
  expect_error<TypeError>([] { fft::rfft(ones(2, complex64)); },
                          "fft::rfft: takes real numbers, not complex64");
  expect_error<ValueError>([] { fft::fftfreq(0); },
                           "fft::fftfreq: 0 samples that are 1 apart have no frequencies");
  expect_error<TypeError>([] { fft::rfftfreq(4, 1, int32); },
                          "fft::rfftfreq: frequencies are real floats, not int32");
}

}  // namespace
}  // namespace ingot::test
