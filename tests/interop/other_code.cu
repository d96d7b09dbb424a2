#include <stdexcept>

#include "other_code.hpp"

namespace other {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__device__ void spin(long long cycles, const volatile int* gate) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
    if (gate != nullptr && *gate != 0) return;
  }
}

__global__ void saxpy_kernel(float a, const float* x, float* y, int count, int stride) {
  spin(20'000'000, nullptr);
  for (int i = threadIdx.x; i < count; i += blockDim.x) y[i * stride] += a * x[i];
}

__global__ void blocking_kernel(const volatile int* gate) { spin(4'000'000'000, gate); }

}  // namespace

float* allocate(const std::vector<float>& values) {
  float* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(float)));
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return memory;
}

float* allocate_managed(int count) {
  float* memory = nullptr;
  check(cudaMallocManaged(&memory, count * sizeof(float)));
  return memory;
}

std::vector<float> read(const float* memory, int count) {
  std::vector<float> values(count);
  check(cudaMemcpy(values.data(), memory, count * sizeof(float), cudaMemcpyDeviceToHost));
  return values;
}

void deallocate(float* memory) { check(cudaFree(memory)); }

CUstream_st* create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void destroy_stream(CUstream_st* stream) { check(cudaStreamDestroy(stream)); }

void slow_saxpy(float a, const float* x, float* y, int count, int stride, CUstream_st* stream) {
  saxpy_kernel<<<1, 256, 0, stream>>>(a, x, y, count, stride);
  check(cudaGetLastError());
}

void block_until(const volatile int* gate, CUstream_st* stream) {
  blocking_kernel<<<1, 1, 0, stream>>>(gate);
  check(cudaGetLastError());
}

}  // namespace other
