#include "routines/linalg/small_matrices.hpp"

#include <algorithm>
#include <complex>

namespace ingot::routines {
namespace {

template <class T>
void factor_small_matrix(T* a, int32_t* pivots, int64_t rows, int64_t columns) {
  const auto is_smaller = [](T x, T y) {
    return std::abs(std::real(x)) + std::abs(std::imag(x)) <
           std::abs(std::real(y)) + std::abs(std::imag(y));
  };
  for (int64_t step = 0; step < std::min(rows, columns); ++step) {
    T* const multipliers = a + step * rows;
    const int64_t pivot =
        std::max_element(multipliers + step, multipliers + rows, is_smaller) - multipliers;
    pivots[step] = static_cast<int32_t>(pivot + 1);
    for (T* column = a; column < a + columns * rows; column += rows)
      std::swap(column[step], column[pivot]);
    if (multipliers[step] == T{0}) continue;
    for (int64_t row = step + 1; row < rows; ++row) multipliers[row] /= multipliers[step];
    for (T* column = multipliers + rows; column < a + columns * rows; column += rows) {
      const T top = column[step];
      for (int64_t row = step + 1; row < rows; ++row) column[row] -= multipliers[row] * top;
    }
  }
}

template <class T>
void substitute_small_matrix(const SolverProblem& problem, const T* triangle, T* x) {
  const int64_t side = problem.rows;
  const int64_t down = problem.is_transposed ? side : 1;
  const int64_t across = problem.is_transposed ? 1 : side;
  const bool is_forward = problem.is_lower != problem.is_transposed;
  for (const T* end = x + side * problem.columns; x < end; x += side) {
    for (int64_t turn = 0; turn < side; ++turn) {
      const int64_t known = is_forward ? turn : side - 1 - turn;
      const T* column = triangle + known * across;
      if (!problem.has_unit_diagonal) x[known] /= column[known * down];
      const T value = x[known];
      for (int64_t row = is_forward ? known + 1 : 0; row < (is_forward ? side : known); ++row) {
        x[row] -= column[row * down] * value;
      }
    }
  }
}

template <class T>
void solve_small_matrix(const SolverArguments& one) {
  T* const factors = reinterpret_cast<T*>(one.factors);
  if (one.problem.job == SolverProblem::Job::trsm) {
    return substitute_small_matrix(one.problem, reinterpret_cast<const T*>(one.given), factors);
  }
  factor_small_matrix(factors, reinterpret_cast<int32_t*>(one.values), one.problem.rows,
                      one.problem.columns);
}

}  // namespace

bool has_plain_loops(const SolverProblem& problem) {
  constexpr int64_t most_elements = 100;
  const bool is_system =
      problem.job == SolverProblem::Job::getrf || problem.job == SolverProblem::Job::trsm;
  return is_system && problem.batch > 1 &&
         problem.rows * std::max(problem.rows, problem.columns) <= most_elements;
}

void solve_by_plain_loops(const SolverArguments& one) {
  constexpr std::array family{solve_small_matrix<float>, solve_small_matrix<double>,
                              solve_small_matrix<std::complex<float>>,
                              solve_small_matrix<std::complex<double>>};
  family[one.family_member()](one);
}

}  // namespace ingot::routines
