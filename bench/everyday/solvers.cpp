#include <ingot/fft.hpp>
#include <ingot/linalg.hpp>

#include "inputs.hpp"

namespace ingot::bench::everyday {
namespace {

Input square_matrix(std::int64_t side, Dtype dtype, bool is_positive = false) {
  return {{12, 12}, {side, side}, dtype, 0, false, is_positive};
}

Input many(std::int64_t rows, std::int64_t columns, bool is_positive = false) {
  return {{20, rows, columns}, {1'000'000, rows, columns}, float64, 0, false, is_positive};
}

Array solve_for_diagonal(In a) { return linalg::solve(a, diagonal(a)); }
Array eigenvectors_of(In a) { return linalg::eigh(a).eigenvectors; }

/// A vector's sign is arbitrary.
Array magnitudes(In result) { return abs(result); }

}  // namespace

std::vector<Case> solvers_and_transforms() {
  const Input signals{{6, 64}, {8192, 4096}, float32};
  const Input gains{{33}, {2049}, float32, 0, false};
  const Input waves{{6, 10}, {4096, 4096}, complex64};
  return {
      {"solve_float32", of(solve_for_diagonal, square_matrix(4096, float32))},
      {"solve_float64", of(solve_for_diagonal, square_matrix(4096, float64))},
      {"cholesky",
       of([](In a) { return linalg::cholesky(a); }, square_matrix(4096, float64, true))},
      {"qr", of([](In a) { return linalg::qr(a).q; }, square_matrix(2048, float64)), magnitudes},
      {"eigh", of(eigenvectors_of, square_matrix(2048, float64, true)), magnitudes},
      {"svd", of([](In a) { return linalg::svd(a).u; }, square_matrix(1024, float64)), magnitudes},
      {"eigvals", of(linalg::eigvals, square_matrix(512, float64)),
       [](In w) { return sort(abs(w)); }},
      {"solve_3x3", of(linalg::solve, many(3, 3, true), many(3, 1))},
      {"inv_3x3", of(linalg::inv, many(3, 3, true))},
      {"eigh_3x3", of(eigenvectors_of, many(3, 3, true)), magnitudes},
      {"solve_8x8", of(linalg::solve, many(8, 8, true), many(8, 1))},
      {"fft_rows", of([](In z) { return fft::fft(z); }, waves), magnitudes},
      {"fft2", of([](In z) { return fft::fft2(z); }, waves), magnitudes},
      {"rfft_long", of([](In x) { return fft::rfft(x.reshape({-1})); }, signals), magnitudes},
      {"spectral_filter",
       of([](In x, In h) { return fft::irfft(fft::rfft(x) * h); }, signals, gains)},
  };
}

}  // namespace ingot::bench::everyday
