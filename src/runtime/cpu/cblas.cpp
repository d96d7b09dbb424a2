#include "runtime/cpu/cblas.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <optional>

#include "core/fail.hpp"
#include "runtime/cpu/parts.hpp"
#include "runtime/environment.hpp"
#include "runtime/exit_gate.hpp"
#include "runtime/fork_delay.hpp"
#include "runtime/thread_pool.hpp"

namespace ingot::runtime {
namespace {

using codegen::GemmArguments;

// The values of cblas.h.
constexpr int row_major = 101;
constexpr int no_transpose = 111;
constexpr int transpose = 112;

/// Real factors are passed by value, and complex ones by address.
template <class Factor>
using Gemm = void (*)(int order, int transpose_a, int transpose_b, int rows, int columns, int depth,
                      Factor alpha, const void* a, int leading_a, const void* b, int leading_b,
                      Factor beta, void* c, int leading_c);

struct Cblas {
  Gemm<float> sgemm;
  Gemm<double> dgemm;
  Gemm<const void*> cgemm;
  Gemm<const void*> zgemm;
};

/// The library stays loaded for ever.
std::optional<Cblas> load(const char* name) {
  const bool is_the_programs = dlopen(name, RTLD_NOW | RTLD_NOLOAD) != nullptr;
  void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {};
  const auto resolve = [&]<class Function>(Function*& function, const char* symbol) {
    function = reinterpret_cast<Function*>(dlsym(library, symbol));
    return function != nullptr;
  };
  Cblas cblas{};
  if (!resolve(cblas.sgemm, "cblas_sgemm") || !resolve(cblas.dgemm, "cblas_dgemm") ||
      !resolve(cblas.cgemm, "cblas_cgemm") || !resolve(cblas.zgemm, "cblas_zgemm")) {
    return {};
  }
  // OpenBLAS stops its threads at a fork, and hangs if they are in the middle of a product.
  ForkDelay::precede_other_handlers();
  void (*set_threads)(int) = nullptr;
  if (!is_the_programs && !environment_text("OPENBLAS_NUM_THREADS") &&
      resolve(set_threads, "openblas_set_num_threads")) {
    set_threads(thread_count());
  }
  return cblas;
}

std::optional<Cblas> find_cblas() {
  if (const auto chosen = environment_text("INGOT_CBLAS")) {
    if (*chosen == "none") return {};
    if (const auto cblas = load(chosen->c_str())) return cblas;
    fail<ValueError>("INGOT_CBLAS: '{}' is neither 'none' nor a library that has CBLAS", *chosen);
  }
  for (const char* name : {"libopenblas.so.0", "libmkl_rt.so.2", "libflexiblas.so.3",
                           "libblis.so.4", "libcblas.so.3", "libblas.so.3"}) {
    if (const auto cblas = load(name)) return cblas;
  }
  return {};
}

const std::optional<Cblas>& system_cblas() {
  static const std::optional<Cblas> cblas = find_cblas();
  return cblas;
}

constinit ExitGate cblas_gate;

/// OpenBLAS's own destructor hangs or crashes beside a product. This one comes before it, and after
/// those of the program's globals, which may wait for threads that multiply.
[[gnu::destructor(101)]] void end_products() { cblas_gate.close(); }

/// Calls `body(index)` for each index below `count`, with about `grain` of them in a task.
template <class Body>
void for_each_in_parallel(int64_t count, int64_t grain, const Body& body) {
  for_each_part(count, ceil_div(count, grain), [&](int64_t /*part*/, int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) body(index);
  });
}

void multiply_one(const Cblas& cblas, const GemmArguments& arguments, int64_t index) {
  const graph::Product& product = arguments.product;
  const int64_t step = index * info(arguments.result_dtype).bytes;
  const auto call = [&](auto gemm, auto alpha, auto beta) {
    const auto form = [](const graph::Matrices& x) {
      return x.is_transposed ? transpose : no_transpose;
    };
    gemm(row_major, form(product.a), form(product.b), static_cast<int>(product.rows),
         static_cast<int>(product.columns), static_cast<int>(product.depth), alpha,
         arguments.first_of_a() + step * product.a.batch_stride,
         static_cast<int>(product.a.leading),
         arguments.first_of_b() + step * product.b.batch_stride,
         static_cast<int>(product.b.leading), beta,
         arguments.c + step * product.rows * product.columns, static_cast<int>(product.columns));
  };
  const Constant alpha{arguments.result_dtype, arguments.alpha};
  const Constant beta{arguments.result_dtype, arguments.beta};
  const auto by_address = [&]<class Complex>(Gemm<const void*> gemm, Complex first, Complex last) {
    call(gemm, &first, &last);
  };
  using Single = std::complex<float>;
  using Double = std::complex<double>;
  switch (arguments.result_dtype) {
    case float32: return call(cblas.sgemm, alpha.as<float>(), beta.as<float>());
    case float64: return call(cblas.dgemm, alpha.as<double>(), beta.as<double>());
    case complex64: return by_address(cblas.cgemm, alpha.as<Single>(), beta.as<Single>());
    default: return by_address(cblas.zgemm, alpha.as<Double>(), beta.as<Double>());
  }
}

/// A library uses one thread for a small product, so a batch of those is shared out here.
void multiply(const Cblas& cblas, const GemmArguments& arguments) {
  constexpr int64_t most_terms_on_one_thread = int64_t{64} * 64 * 64;
  const graph::Product& product = arguments.product;
  const int64_t fitting = most_terms_on_one_thread / product.rows / product.columns / product.depth;
  for_each_in_parallel(product.batch, fitting > 0 ? 2 * fitting : product.batch,
                       [&](int64_t index) { multiply_one(cblas, arguments, index); });
}

/// Converts `lines` runs of `length` elements into consecutive ones. Run i is at `source(i)`.
void convert_lines(const auto& source, Dtype from, std::byte* destination, Dtype to, int64_t lines,
                   int64_t length) {
  constexpr int64_t elements_in_a_task = 1 << 15;
  for_each_in_parallel(lines, ceil_div(elements_in_a_task, length), [&](int64_t line) {
    convert(source(line), from, destination + line * length * info(to).bytes, to, length);
  });
}

/// A dense float32 copy of 16-bit matrices, which `matrices` then describes.
std::unique_ptr<Allocation> widen(const std::byte* first, Dtype dtype, graph::Matrices& matrices,
                                  int64_t batch, int64_t rows, int64_t columns, MemoryPool& pool) {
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

void multiply_halves(const Cblas& cblas, const GemmArguments& given, MemoryPool& pool) {
  GemmArguments wide{given.product, float32, float32, given.widened(given.alpha).bytes,
                     given.widened(given.beta).bytes};
  graph::Product& product = wide.product;
  const Dtype half = given.operand_dtype;
  const auto a =
      widen(given.first_of_a(), half, product.a, product.batch, product.rows, product.depth, pool);
  const auto b = widen(given.first_of_b(), half, product.b, product.batch, product.depth,
                       product.columns, pool);
  wide.a = a->address();
  wide.b = b->address();
  wide.c = given.c;
  if (given.result_dtype == float32) return multiply(cblas, wide);

  const int64_t lines = product.batch * product.rows;
  const auto sums = pool.allocate(lines * product.columns * info(float32).bytes);
  wide.c = sums->address();
  const auto convert_result = [&](const GemmArguments& from, const GemmArguments& to) {
    const int64_t line_bytes = product.columns * info(from.result_dtype).bytes;
    convert_lines([&](int64_t line) { return from.c + line * line_bytes; }, from.result_dtype, to.c,
                  to.result_dtype, lines, product.columns);
  };
  if (product.epilogue.addend == graph::Epilogue::Addend::matrix) convert_result(given, wide);
  multiply(cblas, wide);
  convert_result(wide, given);
}

}  // namespace

bool cblas_is_present() { return system_cblas().has_value(); }

std::string cblas_path() {
  const std::optional<Cblas>& cblas = system_cblas();
  Dl_info origin{};
  return cblas && dladdr(reinterpret_cast<void*>(cblas->sgemm), &origin) != 0 ? origin.dli_fname
                                                                              : "";
}

void cblas_gemm(const GemmArguments& arguments, MemoryPool& pool) {
  const Cblas& cblas = system_cblas().value();
  const ExitGate::Pass pass(cblas_gate);
  while (!pass.is_granted()) pause();  // The process is about to end.
  if (is_half(arguments.operand_dtype)) return multiply_halves(cblas, arguments, pool);
  multiply(cblas, arguments);
}

}  // namespace ingot::runtime
