// Matrix products on a GPU, by cuBLASLt. It takes its workspace from the caller, and so within the
// memory limit. Each handle of cuBLAS proper would keep 64 MiB of its own on an H100.
//
// cuBLAS is column-major, so it sees each of our matrices as its transpose. It is therefore asked
// for the transposed product: its A is our b, its m our columns, and so on.
#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "routines/library_call.hpp"
#include "routines/matmul/cublas_library.hpp"
#include "routines/matmul/matmul.hpp"
#include "runtime/cuda/room.hpp"

namespace ingot::routines {
namespace {

using Addend = Epilogue::Addend;
using Status = Cublas::Status;

/// What NVIDIA recommends for an H100. Only what the chosen kernel needs is allocated.
constexpr uint64_t most_workspace_bytes = uint64_t{32} << 20;
constexpr uint32_t widest_alignment = 256;
/// No preference states the alignment of a bias, and some GPUs' kernels take this for granted.
constexpr uint32_t bias_alignment = 16;
/// cuBLASLt counts matrices, and some kernels' tiles, along a grid dimension that ends at 65,535.
constexpr int64_t most_matrices = 65535;
constexpr int64_t longest_side = int64_t{65535} * 32;

Cublas::ComputeType compute_type(const GemmArguments& arguments) {
  if (real_dtype(arguments.operand_dtype) == float64) return Cublas::ComputeType::f64;
  return arguments.matmul.allows_tf32 ? Cublas::ComputeType::tf32 : Cublas::ComputeType::f32;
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
  Matmul& product = whole.matmul;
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

/// Asking the heuristic costs the host as much as a launch, so its answers are kept. They depend on
/// a product's description and on how its operands are aligned.
using Algorithms = std::map<std::vector<int64_t>, Cublas::Heuristic>;

/// One call of cublasLtMatmul, with its descriptors.
class MatmulCall {
 public:
  /// `results` is how `c` is laid out.
  MatmulCall(const Cublas& cublas, Cublas::Handle handle, Backend& gpu,
             const GemmArguments& arguments, const Matrices& results, Algorithms& known)
      : cublas_(cublas),
        handle_(handle),
        arguments_(arguments),
        a_(layout(arguments.matmul.a, arguments.operand_dtype, product().rows, product().depth)),
        b_(layout(arguments.matmul.b, arguments.operand_dtype, product().depth, product().columns)),
        c_(layout(results, arguments.result_dtype, product().rows, product().columns)),
        matmul_(create(cublas.lt_matmul_desc_create, cublas.lt_matmul_desc_destroy,
                       compute_type(arguments), data_type(arguments.wide_dtype()))) {
    describe(Cublas::MatmulAttribute::transpose_a, form(product().b));
    describe(Cublas::MatmulAttribute::transpose_b, form(product().a));
    describe_epilogue(gpu);
    has_algorithm_ = recall_or_choose_algorithm(results, known);
  }

  const GemmArguments& arguments() const { return arguments_; }
  bool has_algorithm() const { return has_algorithm_; }
  int64_t workspace_bytes() const { return static_cast<int64_t>(best_.workspace_bytes); }

  Status submit(std::byte* workspace, cuda::StreamHandle stream) const {
    const Factors factors(arguments_);
    return cublas_.lt_matmul(handle_, matmul_.get(), &factors.alpha, arguments_.first_of_b(),
                             b_.get(), arguments_.first_of_a(), a_.get(), &factors.beta,
                             arguments_.c, c_.get(), arguments_.c, c_.get(), &best_.algorithm,
                             workspace, best_.workspace_bytes, stream);
  }

 private:
  const Matmul& product() const { return arguments_.matmul; }

  template <class Handle>
  Owned<Handle> create(auto make, Status (*destroy)(Handle), auto... parameters) const {
    Handle handle = nullptr;
    cublas_.check(make(&handle, parameters...), "making a cuBLASLt descriptor");
    return Owned<Handle>(handle, destroy);
  }

  void set(auto setter, const auto& owned, auto attribute, auto value) const {
    cublas_.check(setter(owned.get(), attribute, &value, sizeof value),
                  "setting a cuBLASLt attribute");
  }

  void describe(Cublas::MatmulAttribute attribute, auto value) const {
    set(cublas_.lt_matmul_desc_set_attribute, matmul_, attribute, value);
  }

  Owned<Cublas::Layout> layout(const Matrices& matrices, Dtype dtype, int64_t rows,
                               int64_t columns) const {
    if (matrices.is_transposed) std::swap(rows, columns);
    auto made = create(cublas_.lt_matrix_layout_create, cublas_.lt_matrix_layout_destroy,
                       data_type(dtype), columns, rows, matrices.leading);
    if (product().batch > 1) {
      set(cublas_.lt_matrix_layout_set_attribute, made, Cublas::LayoutAttribute::batch_count,
          static_cast<int32_t>(product().batch));
      set(cublas_.lt_matrix_layout_set_attribute, made, Cublas::LayoutAttribute::batch_stride,
          matrices.batch_stride);
    }
    return made;
  }

  void describe_epilogue(Backend& gpu) {
    const Epilogue& wanted = product().epilogue;
    uint32_t epilogue = wanted.rectifies ? Cublas::epilogue_relu : 0;
    if (wanted.addend == Addend::bias) {
      epilogue |= Cublas::epilogue_bias;
      const int64_t item_bytes = info(arguments_.result_dtype).bytes;
      const std::byte* bias = arguments_.bias + wanted.bias_offset * item_bytes;
      if (alignment(bias) < bias_alignment) {
        aligned_bias_ = gpu.allocate(product().columns * item_bytes);
        gpu.copy(aligned_bias_->address(), bias, aligned_bias_->bytes());
        bias = aligned_bias_->address();
      }
      describe(Cublas::MatmulAttribute::bias, bias);
    }
    if (epilogue != 0) describe(Cublas::MatmulAttribute::epilogue, epilogue);
  }

  /// Of `b`, `a` and `c`, which is cuBLAS's order.
  std::array<uint32_t, 3> alignments(const Matrices& results) const {
    const int64_t item_bytes = info(arguments_.operand_dtype).bytes;
    return {alignment(arguments_.first_of_b(), product().b.batch_stride * item_bytes),
            alignment(arguments_.first_of_a(), product().a.batch_stride * item_bytes),
            alignment(arguments_.c, results.batch_stride * info(arguments_.result_dtype).bytes)};
  }

  bool recall_or_choose_algorithm(const Matrices& results, Algorithms& known) {
    constexpr size_t most_known = 1024;
    const std::array<uint32_t, 3> aligned = alignments(results);
    std::vector<int64_t> key{aligned[0],
                             aligned[1],
                             aligned[2],
                             results.batch_stride,
                             results.leading,
                             static_cast<int64_t>(arguments_.operand_dtype),
                             static_cast<int64_t>(arguments_.result_dtype)};
    Matmul anywhere = product();
    anywhere.a.offset = anywhere.b.offset = anywhere.epilogue.bias_offset = 0;
    Matmul::for_each_field(anywhere,
                           [&](auto field) { key.push_back(static_cast<int64_t>(field)); });
    if (const auto found = known.find(key); found != known.end()) {
      best_ = found->second;
      return true;
    }
    if (!choose_algorithm(aligned)) return false;
    if (known.size() == most_known) known.clear();
    known.emplace(std::move(key), best_);
    return true;
  }

  bool choose_algorithm(const std::array<uint32_t, 3>& aligned) {
    const auto preference =
        create(cublas_.lt_matmul_preference_create, cublas_.lt_matmul_preference_destroy);
    const auto prefer = [&](Cublas::PreferenceAttribute attribute, auto value) {
      set(cublas_.lt_matmul_preference_set_attribute, preference, attribute, value);
    };
    prefer(Cublas::PreferenceAttribute::workspace_bytes, most_workspace_bytes);
    prefer(Cublas::PreferenceAttribute::reduction_schemes, Cublas::reduce_in_compute_type);
    prefer(Cublas::PreferenceAttribute::alignment_a, aligned[0]);
    prefer(Cublas::PreferenceAttribute::alignment_b, aligned[1]);
    prefer(Cublas::PreferenceAttribute::alignment_c, aligned[2]);
    prefer(Cublas::PreferenceAttribute::alignment_d, aligned[2]);

    int found = 0;
    const Status search =
        cublas_.lt_matmul_algo_get_heuristic(handle_, matmul_.get(), b_.get(), a_.get(), c_.get(),
                                             c_.get(), preference.get(), 1, &best_, &found);
    // So that the choice of a kernel never depends on the memory that was free.
    if (search == Status::alloc_failed) cublas_.check(search, "cublasLtMatmulAlgoGetHeuristic");
    return search == Status::success && found > 0;
  }

  const Cublas& cublas_;
  Cublas::Handle handle_;
  GemmArguments arguments_;
  Owned<Cublas::Layout> a_;
  Owned<Cublas::Layout> b_;
  Owned<Cublas::Layout> c_;
  Owned<Cublas::Matmul> matmul_;
  std::unique_ptr<Allocation> aligned_bias_;
  Cublas::Heuristic best_{};
  bool has_algorithm_ = false;
};

/// Its context must be current whenever it is made or used, and it lasts as long as that does.
/// Kernels are chosen from a product's shape and alignment, never by timing, so results repeat.
class Multiplier {
 public:
  /// Throws OutOfMemory. If cuBLAS cannot start for another reason, it turns every product down.
  Multiplier(const Cublas& cublas, Backend& gpu);

  /// `stream` is this thread's, on which the workspace is allocated.
  [[nodiscard]] bool gemm(const GemmArguments& arguments, cuda::StreamHandle stream);

 private:
  const Cublas& cublas_;
  Backend& gpu_;
  Algorithms algorithms_;
  Cublas::Handle handle_ = nullptr;
  bool has_started_ = false;
};

Multiplier::Multiplier(const Cublas& cublas, Backend& gpu) : cublas_(cublas), gpu_(gpu) {
  Status created = cublas.lt_create(&handle_);
  if (created != Status::success) {
    // With no room, it may report either a failed allocation or a failed start.
    gpu.memory().release_pooled();
    created = cublas.lt_create(&handle_);
  }
  if (created == Status::alloc_failed) cublas.check(created, "cublasLtCreate");
  has_started_ = created == Status::success;
}

bool Multiplier::gemm(const GemmArguments& arguments, cuda::StreamHandle stream) {
  if (!has_started_) return false;
  const Matmul& product = arguments.matmul;
  const Matrices results{.batch_stride = product.batch > 1 ? product.rows * product.columns : 0,
                         .leading = product.columns};
  // Pieces may add to `c`, so all of them have an algorithm and memory before the first one runs.
  std::vector<MatmulCall> pieces;
  int64_t workspace_bytes = 0;
  for (int64_t matrix = 0; matrix < product.batch; matrix += most_matrices) {
    for (int64_t row = 0; row < product.rows; row += longest_side) {
      for (int64_t column = 0; column < product.columns; column += longest_side) {
        const GemmArguments piece = piece_of(arguments, matrix, row, column);
        cuda::with_room(gpu_.memory(), [&] {
          pieces.emplace_back(cublas_, handle_, gpu_, piece, results, algorithms_);
        });
        if (!pieces.back().has_algorithm()) return false;
        workspace_bytes = std::max(workspace_bytes, pieces.back().workspace_bytes());
      }
    }
  }

  const auto workspace = gpu_.allocate(workspace_bytes);
  const bool has_begun = cuda::with_room(gpu_.memory(), [&] {
    const Status status = pieces.front().submit(workspace->address(), stream);
    // The heuristic offers some kernels that the launch then refuses.
    if (status == Status::not_supported || status == Status::arch_mismatch) return false;
    cublas_.check(status, "cublasLtMatmul");
    return true;
  });
  if (!has_begun) return false;
  // After an error now, a second try would add the earlier pieces twice.
  for (const MatmulCall& piece : std::span(pieces).subspan(1)) {
    if (piece.submit(workspace->address(), stream) != Status::success) {
      multiply_by_tiles(piece.arguments(), results, gpu_);
    }
  }
  return true;
}

}  // namespace

bool cublas_gemm(const GemmArguments& arguments, Backend& gpu) {
  auto& multiplier = gpu.routine_state().get<std::optional<Multiplier>>();
  if (!multiplier) multiplier.emplace(*library_of(gpu, system_cublas), gpu);
  return multiplier->gemm(arguments, gpu.context()->stream());
}

}  // namespace ingot::routines
