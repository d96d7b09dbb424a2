// Errors that depend on data. A kernel writes the code to a flag, and a read of its result throws.
#pragma once

#include <cstdint>

namespace ingot {

// g++ takes even a scoped enumerator to shadow ingot::none.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
enum class DataError : int32_t {
  none,
  floor_divide_by_zero,
  remainder_by_zero,
  fmod_by_zero,
  reciprocal_of_zero,
  negative_integer_power,
  singular_in_solve,
  singular_in_solve_triangular,
  singular_in_inv,
  not_positive_definite,
  svd_did_not_converge,
  eigenvalues_did_not_converge,
  zero_pivot_in_lu_gradient,
  low_rank_in_qr_gradient,
  defective_in_eig_gradient,
  arbitrary_basis_in_qr_gradient,
  arbitrary_basis_in_svd_gradient,
  arbitrary_basis_in_eigh_gradient,
  arbitrary_basis_in_eig_gradient,
  bad_index,
  bad_take_index,
  bad_view_take_index,
  bad_take_along_axis_index,
  bad_add_at_index,
  bad_insert_place,
  bad_delete_place,
  bad_put_place,
  bad_put_along_axis_index,
  bad_sorter_index,
  bad_unravel_index,
  bad_ravel_multi_index,
  unordered_digitize_edges,
  falling_histogram_edges,
  falling_histogram2d_edges,
  bad_histogram_range,
  bad_histogram2d_range,
  weights_sum_to_zero,
  nanargmin_of_only_nan,
  nanargmax_of_only_nan,
  bad_exponential_scale,
  bad_gamma_parameter,
  bad_poisson_rate,
  bad_binomial_parameter,
  bad_choice_weights,
  too_few_choice_weights,
  bad_logits,
  bad_embedding_id,
  bad_class,
  user_division_by_zero,
};
#pragma GCC diagnostic pop

/// Throws the exception for `error`, which is not `none`.
[[noreturn]] void throw_data_error(DataError error);

}  // namespace ingot
