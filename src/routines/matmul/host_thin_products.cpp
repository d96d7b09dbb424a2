#include "routines/matmul/host_thin_products.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>

#include "core/processor.hpp"

namespace ingot::routines {
namespace {

/// The most rows or columns of a result. With more, a BLAS is as fast. Each row's vector of sums
/// stays in a register.
constexpr int thin_side = 8;
/// Each vector's worth of columns takes these steps in turn, while they are in the L1 cache.
constexpr int64_t cached_steps = 128;
/// Fewer steps do not repay clearing and storing the totals.
constexpr int64_t fewest_steps = 128;

/// A mask of the first `count` elements, so that no load passes the end of an array.
template <class Real>
[[gnu::target("avx2")]] __m256i first_lanes(int64_t count) {
  const auto words = static_cast<int>(count * sizeof(Real) / 4);
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

[[gnu::target("avx2,fma")]] __m256 multiply_add(float a, __m256 b, __m256 sum) {
  return _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum);
}

[[gnu::target("avx2,fma")]] __m256d multiply_add(double a, __m256d b, __m256d sum) {
  return _mm256_fmadd_pd(_mm256_set1_pd(a), b, sum);
}

template <class Real>
[[gnu::target("avx2,fma")]] void multiply_in_registers(const GemmArguments& arguments,
                                                       int64_t index) {
  using Vector [[gnu::vector_size(32)]] = Real;
  constexpr int64_t lanes = sizeof(Vector) / sizeof(Real);
  const Matmul& product = arguments.matmul;
  const Real* a =
      reinterpret_cast<const Real*>(arguments.first_of_a()) + index * product.a.batch_stride;
  const Real* b =
      reinterpret_cast<const Real*>(arguments.first_of_b()) + index * product.b.batch_stride;
  const int64_t row_stride = product.a.is_transposed ? 1 : product.a.leading;
  const int64_t depth_stride = product.a.is_transposed ? product.a.leading : 1;

  // Rows past the last repeat it, and are dropped.
  int64_t offsets[thin_side];
  for (int64_t row = 0; row < thin_side; ++row) {
    offsets[row] = std::min(row, product.rows - 1) * row_stride;
  }

  // Wider than the sums, so that rounding does not grow with the depth.
  using Totals [[gnu::vector_size(lanes * sizeof(double))]] = double;
  Totals totals[thin_side][thin_side / lanes] = {};
  for (int64_t begin = 0; begin < product.depth; begin += cached_steps) {
    const int64_t end = std::min(begin + cached_steps, product.depth);
    for (int64_t left = 0; left < product.columns; left += lanes) {
      const __m256i mask = first_lanes<Real>(product.columns - left);
      Vector sums[thin_side] = {};
      for (int64_t step = begin; step < end; ++step) {
        const Real* column = a + step * depth_stride;
        const auto* words = reinterpret_cast<const float*>(b + step * product.b.leading + left);
        const auto factors = reinterpret_cast<Vector>(_mm256_maskload_ps(words, mask));
#pragma GCC unroll thin_side
        for (int row = 0; row < thin_side; ++row) {
          sums[row] = multiply_add(column[offsets[row]], factors, sums[row]);
        }
      }
#pragma GCC unroll thin_side
      for (int row = 0; row < thin_side; ++row) {
        totals[row][left / lanes] += __builtin_convertvector(sums[row], Totals);
      }
    }
  }

  const auto alpha = Constant{arguments.result_dtype, arguments.alpha}.as<Real>();
  const auto beta = Constant{arguments.result_dtype, arguments.beta}.as<Real>();
  Real* c = reinterpret_cast<Real*>(arguments.c) + index * product.rows * product.columns;
  for (int64_t row = 0; row < product.rows; ++row) {
    for (int64_t column = 0; column < product.columns; ++column, ++c) {
      // As in BLAS, a factor of zero means that its term is not read.
      const auto total = static_cast<Real>(totals[row][column / lanes][column % lanes]);
      const Real scaled = alpha == 0 ? 0 : alpha * total;
      *c = beta == 0 ? scaled : scaled + beta * *c;
    }
  }
}

}  // namespace

bool try_to_multiply_thin(const GemmArguments& arguments, int64_t index) {
  const Matmul& product = arguments.matmul;
  const Dtype dtype = arguments.result_dtype;
  if (std::max(product.rows, product.columns) > thin_side || product.depth < fewest_steps ||
      product.b.is_transposed || is_complex(dtype) || processor_level() < 3) {
    return false;
  }
  // Two passes over mostly repeated rows lose to a BLAS.
  const bool takes_two_passes = product.columns * info(dtype).bytes > int64_t{sizeof(__m256)};
  if (takes_two_passes && product.rows <= thin_side / 2) return false;
  (dtype == float32 ? multiply_in_registers<float> : multiply_in_registers<double>)(arguments,
                                                                                    index);
  return true;
}

}  // namespace ingot::routines

#else
bool ingot::routines::try_to_multiply_thin(const GemmArguments&, int64_t) { return false; }
#endif
