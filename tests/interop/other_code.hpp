// CUDA code that knows nothing of Ingot. Each function throws if the CUDA runtime reports an error.
#pragma once

#include <vector>

struct CUstream_st;

namespace other {

float* allocate(const std::vector<float>& values);
float* allocate_managed(int count);
/// With cudaMemcpy, which waits for no non-blocking stream.
std::vector<float> read(const float* memory, int count);
void deallocate(float* memory);

/// A non-blocking stream.
CUstream_st* create_stream();
void destroy_stream(CUstream_st* stream);

/// Launches y[i * stride] += a * x[i], which dawdles first so that a missing wait shows.
void slow_saxpy(float a, const float* x, float* y, int count, int stride = 1,
                CUstream_st* stream = nullptr);

/// Launches a kernel that ends when the pinned `*gate` is not 0, or after two seconds or so.
void block_until(const volatile int* gate, CUstream_st* stream);

}  // namespace other
