// Values and gradients against PyTorch's. A row has an expression in Python, and the same in C++.
#include <ingot/attention.hpp>
#include <ingot/autodiff.hpp>
#include <ingot/fft.hpp>
#include <ingot/ingot.hpp>
#include <ingot/linalg.hpp>
#include <ingot/nn.hpp>

#include "core/shape.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"

namespace ingot::test::against_torch {
namespace {

/// Views of one differentiated vector. interop/torch_gradients.py has the same, by the same names.
struct Operands {
  Array next(const Shape& shape) {
    const int64_t start = taken;
    taken += element_count(shape);
    return flat(slice(start, taken)).reshape(shape);
  }

  Array flat;
  int64_t taken = 0;
  Array x = next({4, 6});
  Array y = next({4, 6});
  Array v = next({6});
  Array w = next({6});
  Array a = next({2, 5, 5});
  Array b = next({5, 3});
  Array tiny = next({32, 2, 2});
  Array large = next({40, 40});
  Array images = next({2, 6, 7, 7});
  Array filters = next({4, 6, 3, 3});
  /// Only -1, 0 and 1, with the gradient of `x`.
  Array tied = x - stop_gradient(x) + rint(real(stop_gradient(x)));
  Array ids = array({2, 0, 2, 3}, int64);
};

struct Row {
  std::string_view in_python;
  Array (*in_ingot)(const Operands&);
};

#define ROW(python, ...)                                                                         \
  Row {                                                                                          \
    python, [](const Operands& operands) -> Array {                                              \
      [[maybe_unused]] const auto& [flat, taken, x, y, v, w, a, b, tiny, large, images, filters, \
                                    tied, ids] = operands;                                       \
      return __VA_ARGS__;                                                                        \
    }                                                                                            \
  }

/// A copy of `x`, after a statement that calls it `t`.
#define WRITE_ROW(python, ...)                                          \
  ROW("written(x, '" python "')", [&, x = x, y = y, v = v, ids = ids] { \
    Array t = x.copy();                                                 \
    __VA_ARGS__;                                                        \
    return t;                                                           \
  }())

Array joined(const std::vector<Array>& parts) { return concatenate(parts, _); }
Array adjoint(const Array& a) { return linalg::matrix_transpose(conj(a)); }
Array positive(const Array& a) { return matmul(a, adjoint(a)) + eye(a.shape(-1), a.dtype()); }

Array joined_results(const linalg::SlogdetResult& parts) {
  return joined({parts.sign, parts.logabsdet});
}
Array joined_results(const linalg::QrResult& parts) { return joined({parts.q, parts.r}); }
Array joined_results(const linalg::LuResult& parts) { return joined({parts.p, parts.l, parts.u}); }

// These two depend neither on the vectors' phases nor on their order.

Array spectral_sum(const linalg::EigResult& pairs) {
  const auto& [values, vectors] = pairs;
  return matmul(vectors * sin(values)(ellipsis, newaxis, _), adjoint(vectors));
}

Array polar_parts(const Array& a) {
  const auto [u, s, vh] = linalg::svd(a, {.full_matrices = false});
  return joined({matmul(u, vh), spectral_sum({s, u})});
}

/// By norms, and on the host, so that the comparison compiles no kernel.
void expect_close(const Array& actual, const Array& expected, double tolerance, const char* what) {
  ASSERT_EQ(actual.shape(), expected.shape()) << what;
  const auto mine = actual.to_vector<std::complex<double>>();
  const auto theirs = expected.to_vector<std::complex<double>>();
  double error = 0;
  double size = 0;
  for (size_t index = 0; index < mine.size(); ++index) {
    error += std::norm(mine[index] - theirs[index]);
    size += std::norm(theirs[index]);
  }
  EXPECT_LT(std::sqrt(error / size), tolerance) << what;
}

void expect_as_in_torch(Dtype dtype, const std::vector<Row>& rows) {
  const double tolerance = dtype == bfloat16 ? 2e-2 : dtype == float32 ? 2e-5 : 1e-10;
  const ScratchDirectory scratch;
  std::string lines;
  for (const Row& row : rows) lines += std::string(row.in_python) + '\n';
  write_contents(scratch / "cases", lines);
  const std::string refusal =
      run_python("interop/torch_gradients.py", {scratch.path(), to_string(dtype)});
  if (!refusal.empty()) GTEST_SKIP() << refusal;

  const std::map<std::string, Array> answers = load_npz(scratch / "answers.npz");
  const Array flat = answers.at("flat").astype(dtype).eval();
  for (size_t number = 0; number < rows.size(); ++number) {
    SCOPED_TRACE(rows[number].in_python);
    const auto answer = [&](const std::string& name) {
      return answers.at(name + std::to_string(number));
    };
    const auto [value, pullback] =
        vjp([&](const Array& all) { return rows[number].in_ingot({all}); }, flat);
    expect_close(value, answer("value"), tolerance, "the value");
    expect_close(pullback(answer("weights")), answer("gradient"), tolerance, "the gradient");
  }
}

class ComposedAsInTorch : public testing::TestWithParam<Dtype> {};

INSTANTIATE_TEST_SUITE_P(, ComposedAsInTorch, testing::Values(float64, complex128));

TEST_P(ComposedAsInTorch, Elementwise) {
  expect_as_in_torch(
      GetParam(),
      {
          ROW("x * y - x / (v + 2)", x * y - x / (v + 2)),
          ROW("exp(x) + log(y + 2) + sqrt(v + 2) + rsqrt(w + 2)",
              exp(x) + log(y + 2) + sqrt(v + 2) + rsqrt(w + 2)),
          ROW("sin(x) + cos(y) + tan(v) + tanh(w)", sin(x) + cos(y) + tan(v) + tanh(w)),
          ROW("asin(x) + acos(y) + atan(v) + asinh(w)", asin(x) + acos(y) + atan(v) + asinh(w)),
          ROW("expm1(x) + log1p(y) + sinh(v) + atanh(w)", expm1(x) + log1p(y) + sinh(v) + atanh(w)),
          ROW("(x + 2) ** y + v ** 3", pow(x + 2, y) + pow(v, 3)),
          ROW("abs(x) + abs(tied) + angle(y) + sgn(v)", abs(x) + abs(tied) + angle(y) + sign(v)),
          ROW("conj(x) * y.real + complex(v.real, abs(w))",
              conj(x) * real(y) + make_complex(real(v), abs(w))),
          ROW("where(x.real > 0, y, v * v)", where(real(x) > 0, y, v * v)),
      });
}

TEST_P(ComposedAsInTorch, ReductionsAndScans) {
  expect_as_in_torch(
      GetParam(),
      {
          ROW("x.sum(0) + y.mean(0) + v.prod()", sum(x, 0) + mean(y, 0) + prod(v)),
          ROW("(tied + 1).prod(0)", prod(tied + 1, 0)),
          ROW("x.var(1) + y.std(1, correction=0)", var(x, 1, {.ddof = 1}) + stddev(y, 1)),
          ROW("x.cumsum(0) + y.cumprod(1)", cumsum(x, 0) + cumprod(y, 1)),
          ROW("tied.cumprod(1)", cumprod(tied, 1)),
          ROW("joined(*(linalg.vector_norm(tied, p) for p in (0.5, 1, 3, inf)))",
              joined({linalg::vector_norm(tied, 0.5), linalg::vector_norm(tied, 1),
                      linalg::vector_norm(tied, 3), linalg::vector_norm(tied, infinity)})),
      });
}

TEST_P(ComposedAsInTorch, IndexingAndWrites) {
  expect_as_in_torch(
      GetParam(),
      {
          ROW("x[1:, ::2] * y.T[:3, 1:].flip(0)",
              x(slice(1, _), slice(_, _, 2)) * flip(y.T()(slice(_, 3), slice(1, _)), 0)),
          ROW("x[ids] * y[ids, ids][:, None]", x(ids) * y(ids, ids)(_, newaxis)),
          ROW("x[y.real > 0]", x(real(y) > 0)),
          ROW("cat([x.roll(2, 1), y.tril(), v.tile(2, 1)])",
              concatenate({roll(x, 2, 1), tril(y), tile(v, {2, 1})})),
          ROW("large.diagonal(3).unfold(0, 4, 1)", sliding_window_view(diagonal(large, 3), {4})),
          WRITE_ROW("t[1:] = x[:-1] * v", t(slice(1, _)) = t(slice(_, -1)) * v),
          WRITE_ROW("t[ids[1:]] = y[:3]", t(ids(slice(1, _))) = y(slice(_, 3))),
          WRITE_ROW("t[y.real > 0] = v[0]", t(real(y) > 0) = v(0)),
          WRITE_ROW("t.index_add_(0, ids, y)", add_at(t, ids, y)),
      });
}

TEST_P(ComposedAsInTorch, Products) {
  expect_as_in_torch(
      GetParam(),
      {
          ROW("a @ b", matmul(a, b)),
          ROW("large @ large.mH", matmul(large, adjoint(large))),
          ROW("einsum('bij,jk,bli->kl', a, b, a)", einsum("bij,jk,bli->kl", {a, b, a})),
          ROW("joined(linalg.vecdot(x, y), outer(v, w), kron(b, v))",
              joined({vecdot(x, y), outer(v, w), kron(b, v)})),
          ROW("linalg.cross(x[:, :3], y[:, 3:])", cross(x(_, slice(_, 3)), y(_, slice(3, _)))),
          ROW("cov(x)", cov(x)),
      });
}

TEST_P(ComposedAsInTorch, Systems) {
  expect_as_in_torch(
      GetParam(),
      {
          ROW("linalg.solve(a, b)", linalg::solve(a, b)),
          ROW("linalg.solve(large, large[0])", linalg::solve(large, large(0))),
          ROW("linalg.solve_triangular(a, b, upper=True)", linalg::solve_triangular(a, b)),
          ROW("linalg.inv(tiny)", linalg::inv(tiny)),
          ROW("linalg.matrix_power(a, -2)", linalg::matrix_power(a, -2)),
          ROW("joined(linalg.det(tiny), linalg.det(a))",
              joined({linalg::det(tiny), linalg::det(a)})),
          ROW("joined(*linalg.slogdet(large))", joined_results(linalg::slogdet(large))),
      });
}

TEST_P(ComposedAsInTorch, Factors) {
  expect_as_in_torch(
      GetParam(), {
                      ROW("linalg.cholesky(positive(large))", linalg::cholesky(positive(large))),
                      ROW("abs(linalg.cholesky(a + 9 * eye(5) - diag_embed(a.diagonal(0, 1, 2))))",
                          abs(linalg::cholesky(where(eye(5) == 1, 9, a)))),
                      ROW("joined(*linalg.lu(x))", joined_results(linalg::lu(x))),
                      ROW("joined(*linalg.lu(b))", joined_results(linalg::lu(b))),
                      ROW("joined(*linalg.qr(x))", joined_results(linalg::qr(x))),
                      ROW("joined(*linalg.qr(b))", joined_results(linalg::qr(b))),
                  });
}

TEST_P(ComposedAsInTorch, Spectra) {
  expect_as_in_torch(
      GetParam(),
      {
          ROW("spectral_sum(*linalg.eigh(a))", spectral_sum(linalg::eigh(a))),
          ROW("linalg.eigvalsh(tiny, 'U')", linalg::eigvalsh(tiny, linalg::Triangle::upper)),
          ROW("spectral_sum(*linalg.eig(a))", spectral_sum(linalg::eig(a))),
          ROW("polar_parts(*linalg.svd(x, False))", polar_parts(x)),
          ROW("polar_parts(*linalg.svd(b, False))", polar_parts(b)),
          ROW("linalg.svdvals(large)", linalg::svdvals(large)),
      });
}

TEST_P(ComposedAsInTorch, BySingularValues) {
  expect_as_in_torch(
      GetParam(),
      {
          ROW("linalg.pinv(x)", linalg::pinv(x)),
          ROW("linalg.lstsq(b, a[0], driver='gelsd').solution", linalg::lstsq(b, a(0)).solution),
          ROW("linalg.cond(a)", linalg::cond(a)),
          ROW("joined(*(linalg.matrix_norm(x, p) for p in (2, -2, 'nuc')))",
              joined({norm(x, 2), norm(x, -2), norm(x, "nuc")})),
      });
}

TEST_P(ComposedAsInTorch, Transforms) {
  expect_as_in_torch(
      GetParam(),
      {
          ROW("fft.fft(x, 7) + fft.ifft(y, 7, norm='ortho')",
              fft::fft(x, 7) + fft::ifft(y, 7, -1, fft::Norm::ortho)),
          ROW("fft.fftshift(fft.fftn(images))", fft::fftshift(fft::fftn(images))),
          ROW("joined(fft.rfft(x.real), fft.rfftn(a.real))",
              joined({fft::rfft(real(x)), fft::rfftn(real(a))})),
          ROW("joined(fft.irfft(x, 9), fft.irfft2(a))", joined({fft::irfft(x, 9), fft::irfft2(a)})),
          ROW("joined(fft.hfft(x, dim=0), fft.ihfft(y.real))",
              joined({fft::hfft(x, _, 0), fft::ihfft(real(y))})),
      });
}

TEST(ComposedAsInTorchForReals, Elementwise) {
  expect_as_in_torch(float64, {
                                  ROW("erf(x) + erfc(y) + lgamma(v + 2) + i0(w)",
                                      erf(x) + erfc(y) + lgamma(v + 2) + i0(w)),
                                  ROW("atan2(x, y) + hypot(x, v) + logaddexp(y, w)",
                                      atan2(x, y) + hypot(x, v) + logaddexp(y, w)),
                                  ROW("remainder(5 * x, v) + fmod(5 * y, w) + copysign(x, y)",
                                      remainder(5 * x, v) + fmod(5 * y, w) + copysign(x, y)),
                                  ROW("sinc(tied / 3) + floor(y)", sinc(tied / 3) + floor(y)),
                                  ROW("maximum(tied, tied.flip(1)) + minimum(tied[0], tied)",
                                      maximum(tied, flip(tied, 1)) + minimum(tied(0), tied)),
                                  ROW("clip(x, -0.5, 0.25)", clip(x, -0.5, 0.25)),
                              });
}

TEST(ComposedAsInTorchForReals, TiesAndOrder) {
  expect_as_in_torch(
      float64,
      {
          ROW("joined(tied.amax(1), tied.amin(0), tied.max())",
              joined({max(tied, 1), min(tied, 0), max(tied)})),
          ROW("tied.logsumexp(1)", logsumexp(tied, 1)),
          ROW("tied.sort(dim=1, stable=True).values", sort(tied)),
          ROW("x.sort(dim=0, descending=True).values", sort(x, 0, {.descending = true})),
          ROW("large.topk(3).values", top_k(large, 3).values),
          ROW("x.quantile(0.3, 1) + y.quantile(0.5, 1)", quantile(x, 0.3, 1) + median(y, 1)),
          ROW("x.take_along_dim(y.argsort(), 1)", take_along_axis(x, argsort(y))),
          ROW("where(y > 0.5, nan, x).nanmean(1)", nanmean(where(y > 0.5, not_a_number, x), 1)),
      });
}

class ComposedLayersAsInTorch : public testing::TestWithParam<Dtype> {};

INSTANTIATE_TEST_SUITE_P(, ComposedLayersAsInTorch, testing::Values(float64, float32, bfloat16));

TEST_P(ComposedLayersAsInTorch, Rows) {
  expect_as_in_torch(
      GetParam(),
      {
          ROW("F.relu(tied)", nn::relu(tied)),
          ROW("F.gelu(3 * x)", nn::gelu(3 * x)),
          ROW("F.gelu(3 * x, approximate='tanh')", nn::gelu(3 * x, {.approximate = true})),
          ROW("F.sigmoid(3 * x)", nn::sigmoid(3 * x)),
          ROW("F.silu(3 * x)", nn::silu(3 * x)),
          ROW("F.softplus(x, beta=2)", nn::softplus(x, {.beta = 2})),
          ROW("F.softmax(large, 0)", nn::softmax(large, 0)),
          ROW("F.log_softmax(large, -1)", nn::log_softmax(large)),
          ROW("F.layer_norm(x, (6,), v, w)", nn::layer_norm(x, v, w)),
          ROW("F.rms_norm(x, (6,), v, 1e-5)", nn::rms_norm(x, v, {.eps = 1e-5})),
          ROW("F.linear(x, y, v[:4])", nn::linear(x, y, v(slice(_, 4)))),
          ROW("F.embedding(ids, x)", nn::embedding(ids, x)),
          ROW("F.cross_entropy(x, ids, label_smoothing=0.1)",
              nn::cross_entropy(x, ids, {.label_smoothing = 0.1})),
          ROW("F.scaled_dot_product_attention(images, images.mT, images.flip(0), is_causal=True)",
              nn::attention(images, swapaxes(images, -1, -2), flip(images, 0), {.causal = true})),
          ROW("(large @ large).tanh().mean(0)", mean(tanh(matmul(large, large)), 0)),
      });
}

TEST_P(ComposedLayersAsInTorch, Images) {
  expect_as_in_torch(
      GetParam(), {
                      ROW("F.conv2d(images, filters, v[:4], 2, 1)",
                          nn::conv(images, filters, v(slice(_, 4)), {.stride = 2, .padding = 1})),
                      ROW("F.conv_transpose2d(images[:, :4], filters, v, 2)",
                          nn::conv_transpose(images(_, slice(_, 4)), filters, v, {.stride = 2})),
                      ROW("F.batch_norm(images, None, None, v, w, training=True)",
                          nn::batch_norm(images, v, w)),
                      ROW("F.max_pool2d(images, 3, 2, 1)",
                          nn::max_pool(images, 3, {.stride = 2, .padding = 1})),
                      ROW("F.avg_pool2d(images, 3, 2, 1)",
                          nn::avg_pool(images, 3, {.stride = 2, .padding = 1})),
                  });
}

TEST(ComposedAsInTorchForReals, SinglePrecision) {
  expect_as_in_torch(
      float32,
      {
          ROW("linalg.solve(positive(large), large)", linalg::solve(positive(large), large)),
          ROW("linalg.det(positive(a))", linalg::det(positive(a))),
          ROW("polar_parts(*linalg.svd(x, False))", polar_parts(x)),
          ROW("fft.irfft2(fft.rfft2(large) ** 2)", fft::irfft2(square(fft::rfft2(large)))),
      });
}

#undef WRITE_ROW
#undef ROW

}  // namespace
}  // namespace ingot::test::against_torch
