// Ingot inside CUDA code: it works on that code's memory and stream, between that code's kernels,
// with no copy and no wait until the answer is read.
#include <ingot/ingot.hpp>
#include <iostream>

__global__ void fill_with_squares(float* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = static_cast<float>(i) * i;
}

__global__ void count_above(const float* in, int count, float threshold, int* tally) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count && in[i] > threshold) atomicAdd(tally, 1);
}

int main() try {
  constexpr int count = 1000;
  constexpr int threads = 256;
  constexpr int blocks = (count + threads - 1) / threads;
  float* memory = nullptr;
  cudaStream_t stream = nullptr;
  if (cudaMalloc(&memory, count * sizeof(float)) != cudaSuccess ||
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) != cudaSuccess) {
    std::cout << "Skipped, since there is no GPU\n";
    return 77;
  }

  const ingot::Device gpu = ingot::Device::cuda();
  int above_mean = 0;
  {
    const ingot::StreamScope scope(ingot::Stream::adopt(stream, gpu));
    const ingot::Array tally = ingot::zeros({}, ingot::int32);
    int* tally_address = tally.data<int>();
    const ingot::Array x =
        ingot::wrap(memory, {count}, ingot::float32, gpu, [=] { cudaFree(memory); });

    fill_with_squares<<<blocks, threads, 0, stream>>>(memory, count);
    x.assign(sqrt(x) - mean(sqrt(x)));  // A write to shared memory is submitted at once.
    count_above<<<blocks, threads, 0, stream>>>(memory, count, 0, tally_address);
    above_mean = tally.item<int>();
  }
  cudaStreamDestroy(stream);

  const bool is_right = above_mean == count / 2;
  std::cout << (is_right ? "" : "WRONG: ") << above_mean << " of " << count
            << " roots are above their mean.\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
