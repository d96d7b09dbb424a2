// cuBLASLt as its manual defines it, in plain loops over column-major matrices.
#include <algorithm>
#include <complex>
#include <cstring>
#include <vector>

#include "core/convert.hpp"
#include "core/dtype.hpp"
#include "emulator/emulator.hpp"

namespace ingot::emulator {
namespace {

using routines::Cublas;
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
  int32_t batch = 1;
  int64_t batch_stride = 0;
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

// ---- The table.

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

Status set_layout_attribute(Cublas::Layout handle, Cublas::LayoutAttribute attribute,
                            const void* value, size_t bytes) {
  auto& layout = behind<Layout>(handle);
  return attribute == Cublas::LayoutAttribute::batch_count ? set(layout.batch, value, bytes)
                                                           : set(layout.batch_stride, value, bytes);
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
                     Cublas::Layout /*b*/, Cublas::Layout /*c*/, Cublas::Layout d,
                     Cublas::Preference preference, int /*wanted*/, Cublas::Heuristic* results,
                     int* found) {
  const auto& promised = behind<Preference>(preference);
  *results = {{promised.alignment_a, promised.alignment_b}, workspace_bytes, {}, {}, {}};
  const auto& c = behind<Layout>(d);
  const bool fits_a_grid = c.batch <= 65535 && std::max(c.rows, c.columns) <= int64_t{65535} * 64;
  *found = fits_a_grid ? 1 : 0;
  return Status::success;
}

Status lt_matmul(Cublas::Handle /*handle*/, Cublas::Matmul description, const void* alpha,
                 const void* a, Cublas::Layout layout_a, const void* b, Cublas::Layout layout_b,
                 const void* beta, const void* c, Cublas::Layout /*layout_c*/, void* d,
                 Cublas::Layout layout_d, const Cublas::Algorithm* algorithm, void* workspace,
                 size_t bytes, StreamHandle stream) {
  const auto& matmul = behind<Matmul>(description);
  const int32_t batch = behind<Layout>(layout_d).batch;
  if (behind<Layout>(layout_a).batch != batch || behind<Layout>(layout_b).batch != batch) {
    return Status::invalid_value;
  }
  const auto is_aligned = [](const void* address, uint64_t alignment) {
    return reinterpret_cast<uintptr_t>(address) % alignment == 0;
  };
  if (c != d || bytes < workspace_bytes || !is_aligned(matmul.bias, 16)) {
    return Status::not_supported;
  }
  for (int32_t index = 0; index < batch; ++index) {
    const auto matrix = [&](Cublas::Layout handle, const void* first, Operation form) {
      const auto& layout = behind<Layout>(handle);
      const int64_t offset = index * layout.batch_stride * info(layout.dtype).bytes;
      return Matrix{layout, static_cast<const std::byte*>(first) + offset, form};
    };
    const Matrix left = matrix(layout_a, a, matmul.form_a);
    const Matrix right = matrix(layout_b, b, matmul.form_b);
    if (!is_aligned(left.first, (*algorithm)[0]) || !is_aligned(right.first, (*algorithm)[1])) {
      return Status::not_supported;
    }
    const Status status =
        multiply(stream, matmul, alpha, left, right, beta, matrix(layout_d, d, Operation::none));
    if (status != Status::success) return status;
  }
  std::memset(workspace, 0, bytes);
  return Status::success;
}

}  // namespace

const Cublas* cublas() {
  static constexpr Cublas table{
      .lt_create = [](Cublas::Handle* /*handle*/) { return Status::success; },
      .lt_get_status_string =
          [](Status status) {
            return status == Status::not_supported ? "not supported" : "an invalid value";
          },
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
      .lt_matrix_layout_set_attribute = set_layout_attribute,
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
