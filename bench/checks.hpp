// What each workload must give, as plain loops in double precision. Each check throws Mismatch.
#pragma once

#include "inputs.hpp"

namespace ingot::bench::check {

void chain(const Arrays& inputs, const Arrays& results);
void black_scholes(const Arrays& inputs, const Arrays& results);
void bias_gelu(const Arrays& inputs, const Arrays& results);
void adam(const Arrays& inputs, const Arrays& results);
void complex_real(const Arrays& inputs, const Arrays& results);
void transpose_add(const Arrays& inputs, const Arrays& results);
void rms_error(const Arrays& inputs, const Arrays& results);
void summary(const Arrays& inputs, const Arrays& results);
void short_row_norm(const Arrays& inputs, const Arrays& results);
void standardize_columns(const Arrays& inputs, const Arrays& results);
void softmax(const Arrays& inputs, const Arrays& results);
void residual_layernorm(const Arrays& inputs, const Arrays& results);
void logsumexp(const Arrays& inputs, const Arrays& results);
void kmeans_assign(const Arrays& inputs, const Arrays& results);
void nbody(const Arrays& inputs, const Arrays& results);
void cumsum(const Arrays& inputs, const Arrays& results);
void sort(const Arrays& inputs, const Arrays& results);
void median_rows(const Arrays& inputs, const Arrays& results);
void monte_carlo_pi(const Arrays& inputs, const Arrays& results);
void jacobi_2d(const Arrays& inputs, const Arrays& results);
void laplace_3d(const Arrays& inputs, const Arrays& results);
void life(const Arrays& inputs, const Arrays& results);
void embedding_bag(const Arrays& inputs, const Arrays& results);
void small_chain(const Arrays& inputs, const Arrays& results);
void small_cg_step(const Arrays& inputs, const Arrays& results);

}  // namespace ingot::bench::check
