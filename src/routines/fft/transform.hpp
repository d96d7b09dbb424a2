// Fourier transforms that do not normalise: by cuFFT on a GPU, and by FFTW's interface on the CPU.
#pragma once

#include <vector>

#include "routines/routine.hpp"

namespace ingot::routines {

/// Transforms along neighbouring axes of an array whose shape is (outer, lengths..., inner).
struct Transform {
  enum class Kind : uint8_t {
    forward,
    backward,
    from_real,  ///< Forward. The result keeps the first half of the last axis.
    to_real,    ///< Backward, from such a half. Its first and middle planes must be Hermitian.
  };

  /// Of one transform's complex side.
  Shape spectrum() const;
  /// The elements of one transform, on each side.
  int64_t input_size() const { return element_count(kind == Kind::to_real ? spectrum() : lengths); }
  int64_t result_size() const {
    return element_count(kind == Kind::from_real ? spectrum() : lengths);
  }
  Dtype input_dtype() const { return kind == Kind::from_real ? real_dtype(dtype) : dtype; }
  Dtype result_dtype() const { return kind == Kind::to_real ? real_dtype(dtype) : dtype; }
  /// What tells its plan from others.
  std::vector<int64_t> key() const;

  static void for_each_field(auto& self, auto visit) {
    visit(self.kind), visit(self.dtype), visit(self.outer), visit(self.lengths), visit(self.inner);
  }

  Kind kind;
  /// Of the complex side.
  Dtype dtype;
  int64_t outer;
  /// Each is at least 2.
  Shape lengths;
  int64_t inner;
};

/// What a device's library takes in one call.
struct TransformLimits {
  /// 0 if there is no library.
  int axes;
  /// Whether `inner` may exceed 1, where `outer` does not.
  bool has_strides;
};
TransformLimits transform_limits(Device device);

/// A transform to real numbers destroys `a`, so that must be a fresh value with no other reader.
/// No pass merges equal nodes, so it stays one.
Array record_transform(const Transform& transform, const Array& a, const Shape& result_shape);

void pull_back_transform(Backward& pass, graph::Words parameters);

struct TransformArguments {
  Transform transform;
  std::byte* input = nullptr;
  std::byte* result = nullptr;
};

bool run(const TransformArguments& arguments, Backend& device);
void transform_by_fftw(const TransformArguments& arguments, Backend& cpu);
void transform_by_cufft(const TransformArguments& arguments, Backend& gpu);

}  // namespace ingot::routines
