// Matrix products on the CPU, cut into tasks for the system's CBLAS or for loops of our own.
#include <algorithm>
#include <complex>
#include <numeric>

#include "routines/matmul/blas_library.hpp"
#include "routines/matmul/host_thin_products.hpp"
#include "routines/matmul/matmul.hpp"
#include "runtime/cpu/parts.hpp"
#include "runtime/memory/memory_pool.hpp"

namespace ingot::routines {
namespace {

/// Fewer multiplications do not repay a task of their own.
constexpr int64_t terms_in_a_task = int64_t{1} << 19;
/// The same for elements that are only converted or added.
constexpr int64_t elements_in_a_task = 1 << 15;

int64_t result_bytes(const GemmArguments& arguments) {
  const Matmul& product = arguments.matmul;
  return product.batch * product.rows * product.columns * info(arguments.result_dtype).bytes;
}

/// A rectangle of one product's result.
struct ProductTile {
  int64_t product;
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
};

/// Cuts each product of a batch into equal tiles.
class ProductTiling {
 public:
  /// Into at most `tiles`, as square as may be, since each packs its rows of a and columns of b.
  ProductTiling(const Matmul& product, int64_t tiles)
      : all_rows_(product.rows), all_columns_(product.columns) {
    // A multiple of the register blocks of the libraries' kernels.
    const auto side = [](int64_t extent, int64_t parts) {
      return std::min(extent, ceil_div(extent, 16 * parts) * 16);
    };
    // Packing an element takes about as long as this many multiplications.
    const auto cost = [](int64_t rows, int64_t columns) {
      return rows * columns + 16 * (rows + columns);
    };
    for (int64_t down = tiles; down > 0; --down) {
      const int64_t rows = side(all_rows_, down);
      const int64_t columns = side(all_columns_, tiles / down);
      if (cost(rows, columns) >= cost(rows_, columns_)) continue;
      rows_ = rows;
      columns_ = columns;
    }
  }

  int64_t tiles_in_a_product() const { return ceil_div(all_rows_, rows_) * across(); }

  ProductTile operator[](int64_t index) const {
    const int64_t row = index % tiles_in_a_product() / across() * rows_;
    const int64_t column = index % across() * columns_;
    return {index / tiles_in_a_product(), row, std::min(rows_, all_rows_ - row), column,
            std::min(columns_, all_columns_ - column)};
  }

 private:
  int64_t across() const { return ceil_div(all_columns_, columns_); }

  int64_t all_rows_;
  int64_t all_columns_;
  int64_t rows_ = all_rows_;
  int64_t columns_ = all_columns_;
};

void multiply_tile(const BlasLibrary& blas, const GemmArguments& arguments,
                   const ProductTile& tile) {
  const Matmul& product = arguments.matmul;
  const bool is_whole = tile.rows == product.rows && tile.columns == product.columns;
  if (is_whole && try_to_multiply_thin(arguments, tile.product)) return;
  const int64_t item_bytes = info(arguments.result_dtype).bytes;
  const auto offset = [&](const Matrices& x, int64_t row, int64_t column) {
    if (x.is_transposed) std::swap(row, column);
    return (tile.product * x.batch_stride + row * x.leading + column) * item_bytes;
  };
  const auto form = [](const Matrices& x) {
    return x.is_transposed ? BlasLibrary::transpose : BlasLibrary::no_transpose;
  };
  const Matrices result{0, product.rows * product.columns, product.columns};
  const auto call = [&](auto gemm, auto alpha, auto beta) {
    gemm(BlasLibrary::row_major, form(product.a), form(product.b), tile.rows, tile.columns,
         product.depth, alpha, arguments.first_of_a() + offset(product.a, tile.first_row, 0),
         product.a.leading, arguments.first_of_b() + offset(product.b, 0, tile.first_column),
         product.b.leading, beta, arguments.c + offset(result, tile.first_row, tile.first_column),
         result.leading);
  };
  const Constant alpha{arguments.result_dtype, arguments.alpha};
  const Constant beta{arguments.result_dtype, arguments.beta};
  const auto by_address = [&](auto gemm, auto first, auto last) { call(gemm, &first, &last); };
  using Single = std::complex<float>;
  using Double = std::complex<double>;
  switch (arguments.result_dtype) {
    case float32: return call(blas.sgemm, alpha.as<float>(), beta.as<float>());
    case float64: return call(blas.dgemm, alpha.as<double>(), beta.as<double>());
    case complex64: return by_address(blas.cgemm, alpha.as<Single>(), beta.as<Single>());
    default: return by_address(blas.zgemm, alpha.as<Double>(), beta.as<Double>());
  }
}

/// The same products over one of `count` slices of their inner dimension. Each but the first goes
/// to its own place in `partials`, and adds to nothing.
GemmArguments depth_slice(GemmArguments whole, int64_t index, int64_t count, std::byte* partials) {
  Matmul& product = whole.matmul;
  const int64_t first = product.depth * index / count;
  product.depth = product.depth * (index + 1) / count - first;
  product.a.offset += first * (product.a.is_transposed ? product.a.leading : 1);
  product.b.offset += first * (product.b.is_transposed ? 1 : product.b.leading);
  if (index > 0) {
    whole.c = partials + (index - 1) * result_bytes(whole);
    whole.beta = {};
  }
  return whole;
}

/// Adds `count` arrays, which follow one another in `partials`, to the result, in order.
template <class Real>
void add_partials(const GemmArguments& arguments, const std::byte* partials, int64_t count) {
  const int64_t size = result_bytes(arguments) / int64_t{sizeof(Real)};
  auto* totals = reinterpret_cast<Real*>(arguments.c);
  const auto add = [&](int64_t /*part*/, int64_t begin, int64_t end) {
    for (int64_t index = 0; index < count; ++index) {
      const Real* terms = reinterpret_cast<const Real*>(partials) + index * size;
      for (int64_t i = begin; i < end; ++i) totals[i] += terms[i];
    }
  };
  runtime::for_each_part(size, ceil_div(size * count, elements_in_a_task), add);
}

/// Into how many slices to cut the inner dimension, to share a product among `ways` threads. Tiles
/// of a small result would be too few, and would each read much of the factors. Slices read them
/// once, but their sums must be added, so they stay far longer than the result is wide.
int64_t depth_slices(const Matmul& product, int64_t ways) {
  const int64_t most = product.depth / (4 * std::max({product.rows, product.columns, int64_t{64}}));
  int64_t slices = std::clamp<int64_t>(most, 1, ways);
  while (ways % slices != 0) --slices;
  return slices;
}

/// Small products share a task. Large ones are cut so that each thread has as many pieces.
void multiply(BlasLibrary& blas, const GemmArguments& arguments, runtime::MemoryPool& pool) {
  const Matmul& product = arguments.matmul;
  const int64_t area = product.rows * product.columns;
  const int64_t in_a_task = terms_in_a_task / area / product.depth;
  const int64_t threads = blas.most_callers();
  const int64_t worthwhile = std::max(product.depth / ceil_div(terms_in_a_task, area),
                                      area / ceil_div(terms_in_a_task, product.depth));
  const int64_t even = threads / std::gcd(threads, product.batch);
  const bool is_cut = !blas.has_own_threads() && product.batch < 4 * threads;
  const int64_t ways = is_cut ? std::clamp<int64_t>(worthwhile, 1, even) : 1;
  const int64_t slices = depth_slices(product, ways);
  const ProductTiling tiling(product, ways / slices);
  const auto partials =
      slices > 1 ? pool.allocate((slices - 1) * result_bytes(arguments)) : nullptr;

  const int64_t pieces = product.batch * tiling.tiles_in_a_product() * slices;
  const int64_t grain = in_a_task > 0 ? in_a_task : blas.has_own_threads() ? pieces : 1;
  blas.run(ceil_div(pieces, grain), [&](int64_t task) {
    for (int64_t index = task * grain; index < std::min(pieces, (task + 1) * grain); ++index) {
      multiply_tile(blas,
                    partials ? depth_slice(arguments, index % slices, slices, partials->address())
                             : arguments,
                    tiling[index / slices]);
    }
  });
  if (!partials) return;
  const bool is_single = real_dtype(arguments.result_dtype) == float32;
  (is_single ? add_partials<float> : add_partials<double>)(arguments, partials->address(),
                                                           slices - 1);
}

/// Converts `lines` runs of `length` elements into consecutive ones. Run i is at `source(i)`.
void convert_lines(const auto& source, Dtype from, std::byte* destination, Dtype to, int64_t lines,
                   int64_t length) {
  const int64_t parts = ceil_div(lines, ceil_div(elements_in_a_task, length));
  runtime::for_each_part(lines, parts, [&](int64_t /*part*/, int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      convert(source(line), from, destination + line * length * info(to).bytes, to, length);
    }
  });
}

/// A dense float32 copy of 16-bit matrices, which `matrices` then describes.
std::unique_ptr<Allocation> widen(const std::byte* first, Dtype dtype, Matrices& matrices,
                                  int64_t batch, int64_t rows, int64_t columns,
                                  runtime::MemoryPool& pool) {
  if (matrices.is_transposed) std::swap(rows, columns);
  if (matrices.batch_stride == 0) batch = 1;
  auto wide = pool.allocate(batch * rows * columns * info(float32).bytes);
  const auto source = [&](int64_t line) {
    return first + (line / rows * matrices.batch_stride + line % rows * matrices.leading) *
                       info(dtype).bytes;
  };
  convert_lines(source, dtype, wide->address(), float32, batch * rows, columns);
  matrices = {0, batch == 1 ? 0 : rows * columns, columns, matrices.is_transposed};
  return wide;
}

void multiply_halves(BlasLibrary& blas, const GemmArguments& given, runtime::MemoryPool& pool) {
  GemmArguments wide{given.matmul, float32, float32, given.widened(given.alpha).bytes,
                     given.widened(given.beta).bytes};
  Matmul& product = wide.matmul;
  const Dtype half = given.operand_dtype;
  const auto a =
      widen(given.first_of_a(), half, product.a, product.batch, product.rows, product.depth, pool);
  const auto b = widen(given.first_of_b(), half, product.b, product.batch, product.depth,
                       product.columns, pool);
  wide.a = a->address();
  wide.b = b->address();
  wide.c = given.c;
  if (given.result_dtype == float32) return multiply(blas, wide, pool);

  const int64_t lines = product.batch * product.rows;
  const auto sums = pool.allocate(lines * product.columns * info(float32).bytes);
  wide.c = sums->address();
  const auto convert_result = [&](const GemmArguments& from, const GemmArguments& to) {
    const int64_t line_bytes = product.columns * info(from.result_dtype).bytes;
    convert_lines([&](int64_t line) { return from.c + line * line_bytes; }, from.result_dtype, to.c,
                  to.result_dtype, lines, product.columns);
  };
  if (product.epilogue.addend == Epilogue::Addend::matrix) convert_result(given, wide);
  multiply(blas, wide, pool);
  convert_result(wide, given);
}

}  // namespace

void cblas_gemm(const GemmArguments& arguments, runtime::MemoryPool& pool) {
  BlasLibrary& blas = *BlasLibrary::instance();
  if (is_half(arguments.operand_dtype)) return multiply_halves(blas, arguments, pool);
  multiply(blas, arguments, pool);
}

}  // namespace ingot::routines
