// cuBLAS is column-major, so it sees each of our matrices as its transpose. It is therefore asked
// for the transposed product: its A is our b, its m our columns, and so on.
#include "runtime/cuda/cublas.hpp"

#include <algorithm>
#include <memory>

#include "core/fail.hpp"
#include "runtime/cuda/room.hpp"

namespace ingot::runtime::cuda {
namespace {

using codegen::GemmArguments;
using graph::Matrices;
using Addend = graph::Epilogue::Addend;
using Status = Cublas::Status;

/// What NVIDIA recommends for an H100. Only what the chosen kernel needs is allocated.
constexpr uint64_t most_workspace_bytes = uint64_t{32} << 20;
constexpr uint32_t widest_alignment = 256;
/// No preference states the alignment of a bias, and some GPUs' kernels take this for granted.
constexpr uint32_t bias_alignment = 16;
/// cuBLASLt counts matrices, and some kernels' tiles, along a grid dimension that ends at 65,535.
constexpr int64_t most_matrices = 65535;
constexpr int64_t longest_side = int64_t{65535} * 32;

Cublas::DataType data_type(Dtype dtype) {
  switch (dtype) {
    case float16: return Cublas::DataType::f16;
    case bfloat16: return Cublas::DataType::bf16;
    case float32: return Cublas::DataType::f32;
    case float64: return Cublas::DataType::f64;
    case complex64: return Cublas::DataType::c64;
    default: return Cublas::DataType::c128;
  }
}

Cublas::ComputeType compute_type(const GemmArguments& arguments) {
  if (real_dtype(arguments.operand_dtype) == float64) return Cublas::ComputeType::f64;
  return arguments.product.allows_tf32 ? Cublas::ComputeType::tf32 : Cublas::ComputeType::f32;
}

Cublas::Operation form(const Matrices& matrices) {
  return matrices.is_transposed ? Cublas::Operation::transpose : Cublas::Operation::none;
}

/// Of every one of the addresses that are `step` bytes apart.
uint32_t alignment(const std::byte* first, int64_t step = 0) {
  const auto bits = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(first)) |
                    static_cast<uint32_t>(step) | widest_alignment;
  return bits & -bits;
}

/// cuBLAS reads a complex factor with aligned loads.
struct Factors {
  explicit Factors(const GemmArguments& arguments)
      : alpha(arguments.widened(arguments.alpha).bytes),
        beta(arguments.widened(arguments.beta).bytes) {}

  alignas(16) GemmArguments::Number alpha;
  alignas(16) GemmArguments::Number beta;
};

/// The largest part of a product that one call takes, from this matrix, row and column on.
GemmArguments piece_of(GemmArguments whole, int64_t matrix, int64_t row, int64_t column) {
  graph::Product& product = whole.product;
  Matrices& a = product.a;
  Matrices& b = product.b;
  a.offset += matrix * a.batch_stride + row * (a.is_transposed ? 1 : a.leading);
  b.offset += matrix * b.batch_stride + column * (b.is_transposed ? b.leading : 1);
  whole.c +=
      ((matrix * product.rows + row) * product.columns + column) * info(whole.result_dtype).bytes;
  product.epilogue.bias_offset += column;
  product.batch = std::min(product.batch - matrix, most_matrices);
  product.rows = std::min(product.rows - row, longest_side);
  product.columns = std::min(product.columns - column, longest_side);
  return whole;
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Status (*)(Handle)>;

}  // namespace

Multiplier::Multiplier(const Cublas& cublas, Backend& gpu) : cublas_(cublas), gpu_(gpu) {
  Status created = cublas.lt_create(&handle_);
  if (created != Status::success) {
    // With no room, it may report either a failed allocation or a failed start.
    gpu.memory().release_pooled();
    created = cublas.lt_create(&handle_);
  }
  check(created, "cublasLtCreate");
}

void Multiplier::gemm(const GemmArguments& arguments, StreamHandle stream) const {
  const graph::Product& product = arguments.product;
  const Matrices results{.batch_stride = product.batch > 1 ? product.rows * product.columns : 0,
                         .leading = product.columns};
  // Pieces may add to `c`, so none must find the pool empty once the first has run.
  const bool has_pieces =
      product.batch > most_matrices || std::max(product.rows, product.columns) > longest_side;
  const auto workspace = has_pieces ? gpu_.allocate(most_workspace_bytes) : nullptr;
  for (int64_t matrix = 0; matrix < product.batch; matrix += most_matrices) {
    for (int64_t row = 0; row < product.rows; row += longest_side) {
      for (int64_t column = 0; column < product.columns; column += longest_side) {
        const GemmArguments piece = piece_of(arguments, matrix, row, column);
        with_room(gpu_.memory(), [&] { submit(piece, results, workspace.get(), stream); });
      }
    }
  }
}

void Multiplier::submit(const GemmArguments& arguments, const Matrices& results,
                        const Allocation* workspace, StreamHandle stream) const {
  const graph::Product& product = arguments.product;
  const Dtype dtype = arguments.result_dtype;
  const auto create = [&]<class Handle>(auto make, Status (*destroy)(Handle), auto... parameters) {
    Handle handle = nullptr;
    check(make(&handle, parameters...), "making a cuBLASLt descriptor");
    return Owned<Handle>(handle, destroy);
  };
  const auto set = [&](auto setter, const auto& owned, auto attribute, auto value) {
    check(setter(owned.get(), attribute, &value, sizeof value), "setting a cuBLASLt attribute");
  };
  const auto layout_of = [&](const Matrices& matrices, Dtype of, int64_t rows, int64_t columns) {
    if (matrices.is_transposed) std::swap(rows, columns);
    auto layout = create(cublas_.lt_matrix_layout_create, cublas_.lt_matrix_layout_destroy,
                         data_type(of), columns, rows, matrices.leading);
    if (product.batch > 1) {
      set(cublas_.lt_matrix_layout_set_attribute, layout, Cublas::LayoutAttribute::batch_count,
          static_cast<int32_t>(product.batch));
      set(cublas_.lt_matrix_layout_set_attribute, layout, Cublas::LayoutAttribute::batch_stride,
          matrices.batch_stride);
    }
    return layout;
  };
  const Dtype operands = arguments.operand_dtype;
  const auto a = layout_of(product.a, operands, product.rows, product.depth);
  const auto b = layout_of(product.b, operands, product.depth, product.columns);
  const auto c = layout_of(results, dtype, product.rows, product.columns);

  const auto matmul = create(cublas_.lt_matmul_desc_create, cublas_.lt_matmul_desc_destroy,
                             compute_type(arguments), data_type(arguments.wide_dtype()));
  const auto describe = [&](Cublas::MatmulAttribute attribute, auto value) {
    set(cublas_.lt_matmul_desc_set_attribute, matmul, attribute, value);
  };
  describe(Cublas::MatmulAttribute::transpose_a, form(product.b));
  describe(Cublas::MatmulAttribute::transpose_b, form(product.a));
  uint32_t epilogue = product.epilogue.rectifies ? Cublas::epilogue_relu : 0;
  std::unique_ptr<Allocation> aligned_bias;
  if (product.epilogue.addend == Addend::bias) {
    epilogue |= Cublas::epilogue_bias;
    const std::byte* bias = arguments.bias + product.epilogue.bias_offset * info(dtype).bytes;
    if (alignment(bias) < bias_alignment) {
      aligned_bias = gpu_.allocate(product.columns * info(dtype).bytes);
      gpu_.copy(aligned_bias->address(), bias, aligned_bias->bytes());
      bias = aligned_bias->address();
    }
    describe(Cublas::MatmulAttribute::bias, bias);
  }
  if (epilogue != 0) describe(Cublas::MatmulAttribute::epilogue, epilogue);

  const auto preference =
      create(cublas_.lt_matmul_preference_create, cublas_.lt_matmul_preference_destroy);
  const auto prefer = [&](Cublas::PreferenceAttribute attribute, auto value) {
    set(cublas_.lt_matmul_preference_set_attribute, preference, attribute, value);
  };
  prefer(Cublas::PreferenceAttribute::workspace_bytes, most_workspace_bytes);
  prefer(Cublas::PreferenceAttribute::reduction_schemes, Cublas::reduce_in_compute_type);
  const int64_t item_bytes = info(operands).bytes;
  prefer(Cublas::PreferenceAttribute::alignment_a,
         alignment(arguments.first_of_b(), product.b.batch_stride * item_bytes));
  prefer(Cublas::PreferenceAttribute::alignment_b,
         alignment(arguments.first_of_a(), product.a.batch_stride * item_bytes));
  const uint32_t of_results = alignment(arguments.c, results.batch_stride * info(dtype).bytes);
  prefer(Cublas::PreferenceAttribute::alignment_c, of_results);
  prefer(Cublas::PreferenceAttribute::alignment_d, of_results);

  Cublas::Heuristic best{};
  int found = 0;
  const Status search =
      cublas_.lt_matmul_algo_get_heuristic(handle_, matmul.get(), b.get(), a.get(), c.get(),
                                           c.get(), preference.get(), 1, &best, &found);
  check(search == Status::success && found == 0 ? Status::not_supported : search,
        "cublasLtMatmulAlgoGetHeuristic");
  const auto own_workspace =
      workspace == nullptr ? gpu_.allocate(static_cast<int64_t>(best.workspace_bytes)) : nullptr;
  if (workspace == nullptr) workspace = own_workspace.get();
  const Factors factors(arguments);
  check(cublas_.lt_matmul(handle_, matmul.get(), &factors.alpha, arguments.first_of_b(), b.get(),
                          arguments.first_of_a(), a.get(), &factors.beta, arguments.c, c.get(),
                          arguments.c, c.get(), &best.algorithm, workspace->address(),
                          best.workspace_bytes, stream),
        "cublasLtMatmul");
}

void Multiplier::check(Status status, std::string_view call) const {
  if (status == Status::success) return;
  const char* reason = cublas_.lt_get_status_string(status);
  if (status == Status::alloc_failed) fail<OutOfMemory>("{}: cuBLAS has no room: {}", call, reason);
  fail<DeviceError>("{}: cuBLAS failed: {}", call, reason);
}

}  // namespace ingot::runtime::cuda
