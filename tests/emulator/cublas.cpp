// cuBLAS and cuBLASLt as their manual defines them, in plain loops over column-major matrices.
#include <algorithm>
#include <complex>
#include <cstring>
#include <vector>

#include "core/convert.hpp"
#include "core/dtype.hpp"
#include "emulator/emulator.hpp"

namespace ingot::emulator {
namespace {

using runtime::cuda::Cublas;
using runtime::cuda::StreamHandle;
using DataType = Cublas::DataType;
using Operation = Cublas::Operation;
using Status = Cublas::Status;

constexpr size_t workspace_bytes = 256;

Dtype dtype_named(DataType type) {
  switch (type) {
    case DataType::f16: return float16;
    case DataType::bf16: return bfloat16;
    case DataType::f32: return float32;
    case DataType::f64: return float64;
    case DataType::c64: return complex64;
    case DataType::c128: break;
  }
  return complex128;
}

/// As it is stored.
struct Layout {
  Dtype dtype;
  int64_t rows;
  int64_t columns;
  int64_t leading;
};

struct Matrix {
  Layout stored;
  const void* first;
  Operation form = Operation::none;

  int64_t rows() const { return form == Operation::none ? stored.rows : stored.columns; }
  int64_t columns() const { return form == Operation::none ? stored.columns : stored.rows; }

  std::byte* at(int64_t row, int64_t column) const {
    if (form == Operation::transpose) std::swap(row, column);
    auto* start = static_cast<std::byte*>(const_cast<void*>(first));
    return start + (row + column * stored.leading) * info(stored.dtype).bytes;
  }
};

struct Matmul {
  Cublas::ComputeType compute;
  Dtype scale;
  Operation form_a = Operation::none;
  Operation form_b = Operation::none;
  uint32_t epilogue = 0;
  const std::byte* bias = nullptr;
};

struct Preference {
  uint32_t alignment_a = 256;
  uint32_t alignment_b = 256;
};

template <class Number>
Number load(const void* address, Dtype dtype) {
  Number number{};
  convert(address, dtype, &number, dtype_of<Number>(), 1);
  return number;
}

/// Row by row.
template <class Number>
std::vector<Number> elements(const Matrix& matrix) {
  std::vector<Number> all;
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    for (int64_t column = 0; column < matrix.columns(); ++column) {
      all.push_back(load<Number>(matrix.at(row, column), matrix.stored.dtype));
    }
  }
  return all;
}

template <class Number>
void multiply_as(const Matmul& matmul, const void* alpha, const Matrix& a, const Matrix& b,
                 const void* beta, const Matrix& c) {
  const std::vector<Number> left = elements<Number>(a);
  const std::vector<Number> right = elements<Number>(b);
  const auto scale = load<Number>(alpha, matmul.scale);
  const auto kept = load<Number>(beta, matmul.scale);
  const Dtype dtype = c.stored.dtype;
  const int64_t depth = a.columns();
  const int64_t columns = c.columns();
  for (int64_t row = 0; row < c.rows(); ++row) {
    std::vector<Number> sums(columns);
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t column = 0; column < columns; ++column) {
        sums[column] += left[row * depth + k] * right[k * columns + column];
      }
    }
    for (int64_t column = 0; column < columns; ++column) {
      Number value = scale * sums[column];
      if (kept != 0.0) value += kept * load<Number>(c.at(row, column), dtype);
      if ((matmul.epilogue & Cublas::epilogue_bias) != 0) {
        value += load<Number>(matmul.bias + row * info(dtype).bytes, dtype);
      }
      if ((matmul.epilogue & Cublas::epilogue_relu) != 0) value = std::max(std::real(value), 0.0);
      convert(&value, dtype_of<Number>(), c.at(row, column), dtype, 1);
    }
  }
}

bool supports(const Matmul& matmul, Dtype a, Dtype b, Dtype c) {
  const bool is_double = real_dtype(a) == float64;
  return a == b && (c == a || (is_half(a) && c == float32)) &&
         matmul.scale == (is_half(a) ? float32 : a) &&
         is_double == (matmul.compute == Cublas::ComputeType::f64) &&
         (matmul.compute != Cublas::ComputeType::tf32 || real_dtype(a) == float32);
}

Status multiply(StreamHandle stream, const Matmul& matmul, const void* alpha, const Matrix& a,
                const Matrix& b, const void* beta, const Matrix& c) {
  const auto is_valid = [](const Matrix& x) { return x.stored.leading >= x.stored.rows; };
  if (!is_valid(a) || !is_valid(b) || !is_valid(c) || a.rows() != c.rows() ||
      a.columns() != b.rows() || b.columns() != c.columns() || stream == nullptr ||
      driver().stream_synchronize(stream) != runtime::cuda::Result::success) {
    return Status::invalid_value;
  }
  if (!supports(matmul, a.stored.dtype, b.stored.dtype, c.stored.dtype)) {
    return Status::not_supported;
  }
  const auto loops =
      is_complex(matmul.scale) ? multiply_as<std::complex<double>> : multiply_as<double>;
  loops(matmul, alpha, a, b, beta, c);
  return Status::success;
}

// ---- The table. A handle is the stream that it was given.

template <class Object>
Object& behind(void* handle) {
  return *static_cast<Object*>(handle);
}

template <class Handle, class Object>
Status create(Handle* handle, const Object& object) {
  *handle = static_cast<Handle>(static_cast<void*>(new Object(object)));
  return Status::success;
}

template <class Object, class Handle>
Status destroy(Handle handle) {
  delete &behind<Object>(handle);
  return Status::success;
}

template <class Field>
Status set(Field& field, const void* value, size_t bytes) {
  if (bytes != sizeof field) return Status::invalid_value;
  std::memcpy(&field, value, bytes);
  return Status::success;
}

Status gemm_strided_batched_ex(Cublas::Handle handle, Operation form_a, Operation form_b, int m,
                               int n, int k, const void* alpha, const void* a, DataType type_a,
                               int leading_a, long long stride_a, const void* b, DataType type_b,
                               int leading_b, long long stride_b, const void* beta, void* c,
                               DataType type_c, int leading_c, long long stride_c, int batch,
                               Cublas::ComputeType compute, int /*algorithm*/) {
  const Matmul matmul{compute, result_type(dtype_named(type_c), float32)};
  Status status = Status::success;
  for (int index = 0; index < batch && status == Status::success; ++index) {
    const auto matrix = [&](const void* first, long long stride, Layout layout, Operation form) {
      if (form == Operation::transpose) std::swap(layout.rows, layout.columns);
      const int64_t offset = index * stride * info(layout.dtype).bytes;
      return Matrix{layout, static_cast<const std::byte*>(first) + offset, form};
    };
    status = multiply(behind<StreamHandle>(handle), matmul, alpha,
                      matrix(a, stride_a, {dtype_named(type_a), m, k, leading_a}, form_a),
                      matrix(b, stride_b, {dtype_named(type_b), k, n, leading_b}, form_b), beta,
                      matrix(c, stride_c, {dtype_named(type_c), m, n, leading_c}, Operation::none));
  }
  return status;
}

Status set_matmul_attribute(Cublas::Matmul handle, Cublas::MatmulAttribute attribute,
                            const void* value, size_t bytes) {
  auto& matmul = behind<Matmul>(handle);
  switch (attribute) {
    case Cublas::MatmulAttribute::transpose_a: return set(matmul.form_a, value, bytes);
    case Cublas::MatmulAttribute::transpose_b: return set(matmul.form_b, value, bytes);
    case Cublas::MatmulAttribute::epilogue: return set(matmul.epilogue, value, bytes);
    case Cublas::MatmulAttribute::bias: break;
  }
  return set(matmul.bias, value, bytes);
}

Status set_preference_attribute(Cublas::Preference handle, Cublas::PreferenceAttribute attribute,
                                const void* value, size_t bytes) {
  using enum Cublas::PreferenceAttribute;
  auto& preference = behind<Preference>(handle);
  if (attribute == alignment_a) return set(preference.alignment_a, value, bytes);
  if (attribute == alignment_b) return set(preference.alignment_b, value, bytes);
  return bytes == (attribute == workspace_bytes ? 8 : 4) ? Status::success : Status::invalid_value;
}

/// The algorithm relies on the alignments that it was promised.
Status get_heuristic(Cublas::Handle /*handle*/, Cublas::Matmul /*matmul*/, Cublas::Layout /*a*/,
                     Cublas::Layout /*b*/, Cublas::Layout /*c*/, Cublas::Layout /*d*/,
                     Cublas::Preference preference, int /*wanted*/, Cublas::Heuristic* results,
                     int* found) {
  const auto& promised = behind<Preference>(preference);
  *results = {{promised.alignment_a, promised.alignment_b}, workspace_bytes, {}, {}, {}};
  *found = 1;
  return Status::success;
}

Status lt_matmul(Cublas::Handle /*handle*/, Cublas::Matmul description, const void* alpha,
                 const void* a, Cublas::Layout layout_a, const void* b, Cublas::Layout layout_b,
                 const void* beta, const void* c, Cublas::Layout /*layout_c*/, void* d,
                 Cublas::Layout layout_d, const Cublas::Algorithm* algorithm, void* workspace,
                 size_t bytes, StreamHandle stream) {
  if (c != d || bytes < workspace_bytes || reinterpret_cast<uintptr_t>(a) % (*algorithm)[0] != 0 ||
      reinterpret_cast<uintptr_t>(b) % (*algorithm)[1] != 0) {
    return Status::not_supported;
  }
  const auto& matmul = behind<Matmul>(description);
  if (reinterpret_cast<uintptr_t>(matmul.bias) % 16 != 0) return Status::not_supported;
  const Status status =
      multiply(stream, matmul, alpha, {behind<Layout>(layout_a), a, matmul.form_a},
               {behind<Layout>(layout_b), b, matmul.form_b}, beta, {behind<Layout>(layout_d), d});
  std::memset(workspace, 0, bytes);
  return status;
}

}  // namespace

const Cublas* cublas() {
  static constexpr Cublas table{
      .create = [](Cublas::Handle* handle) { return create(handle, StreamHandle()); },
      .set_stream =
          [](Cublas::Handle handle, StreamHandle stream) {
            behind<StreamHandle>(handle) = stream;
            return Status::success;
          },
      .set_math_mode = [](Cublas::Handle /*handle*/, int /*mode*/) { return Status::success; },
      .get_status_string =
          [](Status status) {
            return status == Status::not_supported ? "not supported" : "an invalid value";
          },
      .gemm_strided_batched_ex = gemm_strided_batched_ex,
      .lt_matmul_desc_create =
          [](Cublas::Matmul* matmul, Cublas::ComputeType compute, DataType scale) {
            return create(matmul, Matmul{compute, dtype_named(scale)});
          },
      .lt_matmul_desc_set_attribute = set_matmul_attribute,
      .lt_matmul_desc_destroy = destroy<Matmul>,
      .lt_matrix_layout_create =
          [](Cublas::Layout* layout, DataType type, uint64_t rows, uint64_t columns,
             int64_t leading) {
            return create(layout, Layout{dtype_named(type), static_cast<int64_t>(rows),
                                         static_cast<int64_t>(columns), leading});
          },
      .lt_matrix_layout_destroy = destroy<Layout>,
      .lt_matmul_preference_create =
          [](Cublas::Preference* preference) { return create(preference, Preference()); },
      .lt_matmul_preference_set_attribute = set_preference_attribute,
      .lt_matmul_preference_destroy = destroy<Preference>,
      .lt_matmul_algo_get_heuristic = get_heuristic,
      .lt_matmul = lt_matmul,
  };
  return &table;
}

}  // namespace ingot::emulator
