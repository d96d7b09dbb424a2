#include "core/data_error.hpp"

#include "core/fail.hpp"

namespace ingot {
namespace {

[[noreturn]] void divided_by_zero(std::string_view operation) {
  fail<ZeroDivisionError>("{}: integer division by zero", operation);
}

[[noreturn]] void found_singular(std::string_view operation) {
  fail<LinAlgError>("linalg::{}: a matrix is singular", operation);
}

[[noreturn]] void did_not_converge(std::string_view sought) {
  fail<LinAlgError>("linalg: the {} of a matrix did not converge; it may hold NaN or an infinity",
                    sought);
}

[[noreturn]] void found_no_derivative(std::string_view operation, std::string_view reason) {
  fail<LinAlgError>("linalg::{}: there is no derivative, since {}", operation, reason);
}

[[noreturn]] void found_arbitrary_basis(std::string_view operation) {
  fail<LinAlgError>(
      "linalg::{}: there is no derivative, since the result depends on a vector's phase, or on "
      "vectors that are not unique",
      operation);
}

[[noreturn]] void indexed_out_of_range(std::string_view operation) {
  fail<IndexError>("{}: an index array holds an index that is out of range", operation);
}

[[noreturn]] void pointed_outside(std::string_view operation) {
  fail<ValueError>("{}: an index is negative, or too large for the shape", operation);
}

[[noreturn]] void found_falling_edges(std::string_view operation) {
  fail<ValueError>("{}: an edge is less than the one before it", operation);
}

[[noreturn]] void found_no_range(std::string_view operation) {
  fail<ValueError>("{}: the range of the elements is not finite, or too narrow for so many bins",
                   operation);
}

[[noreturn]] void found_only_nan(std::string_view operation) {
  fail<ValueError>("{}: a slice holds only NaN", operation);
}

}  // namespace

void throw_data_error(DataError error) {
  switch (error) {
    case DataError::floor_divide_by_zero: divided_by_zero("floor_divide");
    case DataError::remainder_by_zero: divided_by_zero("remainder");
    case DataError::fmod_by_zero: divided_by_zero("fmod");
    case DataError::reciprocal_of_zero: divided_by_zero("reciprocal");
    case DataError::negative_integer_power:
      fail<ValueError>("pow: an integer cannot be raised to a negative integer power");
    case DataError::singular_in_solve: found_singular("solve");
    case DataError::singular_in_solve_triangular: found_singular("solve_triangular");
    case DataError::singular_in_inv: found_singular("inv");
    case DataError::not_positive_definite:
      fail<LinAlgError>("linalg::cholesky: a matrix is not positive definite");
    case DataError::svd_did_not_converge: did_not_converge("singular values");
    case DataError::eigenvalues_did_not_converge: did_not_converge("eigenvalues");
    case DataError::zero_pivot_in_lu_gradient: found_no_derivative("lu", "a pivot is zero");
    case DataError::low_rank_in_qr_gradient:
      found_no_derivative("qr", "a matrix's first columns are not independent");
    case DataError::defective_in_eig_gradient:
      found_no_derivative("eig", "a matrix's eigenvectors are not independent");
    case DataError::arbitrary_basis_in_qr_gradient: found_arbitrary_basis("qr");
    case DataError::arbitrary_basis_in_svd_gradient: found_arbitrary_basis("svd");
    case DataError::arbitrary_basis_in_eigh_gradient: found_arbitrary_basis("eigh");
    case DataError::arbitrary_basis_in_eig_gradient: found_arbitrary_basis("eig");
    case DataError::bad_index: indexed_out_of_range("index");
    case DataError::bad_take_index: indexed_out_of_range("take");
    case DataError::bad_view_take_index: indexed_out_of_range("view::take");
    case DataError::bad_take_along_axis_index: indexed_out_of_range("take_along_axis");
    case DataError::bad_add_at_index: indexed_out_of_range("add_at");
    case DataError::bad_insert_place: indexed_out_of_range("insert");
    case DataError::bad_delete_place: indexed_out_of_range("delete_");
    case DataError::bad_put_place: indexed_out_of_range("put");
    case DataError::bad_put_along_axis_index: indexed_out_of_range("put_along_axis");
    case DataError::bad_sorter_index: indexed_out_of_range("searchsorted");
    case DataError::bad_unravel_index: pointed_outside("unravel_index");
    case DataError::bad_ravel_multi_index: pointed_outside("ravel_multi_index");
    case DataError::unordered_digitize_edges:
      fail<ValueError>("digitize: the edges both rise and fall");
    case DataError::falling_histogram_edges: found_falling_edges("histogram");
    case DataError::falling_histogram2d_edges: found_falling_edges("histogram2d");
    case DataError::bad_histogram_range: found_no_range("histogram");
    case DataError::bad_histogram2d_range: found_no_range("histogram2d");
    case DataError::weights_sum_to_zero:
      fail<ZeroDivisionError>("average: the weights sum to zero");
    case DataError::nanargmin_of_only_nan: found_only_nan("nanargmin");
    case DataError::nanargmax_of_only_nan: found_only_nan("nanargmax");
    case DataError::bad_exponential_scale:
      fail<ValueError>("random::exponential: the scale must be finite and not negative");
    case DataError::bad_gamma_parameter:
      fail<ValueError>(
          "random::gamma: the concentration and the scale must be finite and not negative");
    case DataError::bad_poisson_rate:
      fail<ValueError>("random::poisson: the rate must be from 0 to 9.2e18");
    case DataError::bad_binomial_parameter:
      fail<ValueError>(
          "random::binomial: the trials must be from 0 to 2^63 - 1, and the chance from 0 to 1");
    case DataError::bad_choice_weights:
      fail<ValueError>("random::choice: the weights must be finite, not negative and not all zero");
    case DataError::too_few_choice_weights:
      fail<ValueError>("random::choice: too few weights are positive to draw without replacement");
    case DataError::bad_logits:
      fail<ValueError>(
          "random::categorical: a row of logits holds NaN, or its greatest is infinite");
    case DataError::bad_embedding_id:
      fail<IndexError>("embedding: an id is negative, or past the last row of the table");
    case DataError::bad_class:
      fail<IndexError>("cross_entropy: a target is neither a class nor the index to ignore");
    case DataError::user_division_by_zero: divided_by_zero("a user's kernel");
    case DataError::none: break;
  }
  fail<std::logic_error>("Ingot has a bug: unknown data error {}", static_cast<int>(error));
}

}  // namespace ingot
