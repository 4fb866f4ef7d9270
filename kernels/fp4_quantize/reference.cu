// The quantisation's inputs and its reference on the GPU.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "../common/random.cuh"
#include "reference_block.h"

using bf16 = __nv_bfloat16;
using f16 = __half;
using e4m3 = __nv_fp8_e4m3;
using namespace fp4_reference;

// Runs of 32 values that sit on the format's edges, under a global scale of 1.
__device__ float edge_value(uint64_t seed, long long index, float largest) {
  const Random run(stream_of(seed, 1), index / 32);
  const Random own(seed, index);
  const float sign = own.below(2) == 0 ? 1 : -1;
  const float ties[] = {0.25F, 0.75F, 1.25F, 1.75F, 2.5F, 3.5F, 5, 0};
  switch (run.below(6)) {
    case 0:
      return sign * 0.0F;
    case 1:  // A 6 in each block makes the multiplier 1.
      return sign * (index % 16 == 0 ? 6 : ties[own.bits % 8]);
    case 2:  // The scale saturates.
      return sign * largest * own.share();
    case 3:  // The scale underflows.
      return own.normal() * 0x1p-12F;
    case 4:  // Around the least power of two that a scale can be.
      return ldexpf(own.normal(), static_cast<int>(run.bits % 16) - 130);
    default:
      return fminf(fmaxf(ldexpf(own.normal(), static_cast<int>(run.bits % 32) - 16), -largest),
                   largest);
  }
}

template <typename T>
__global__ void fill_activations(T* x, long long count, int has_edges, float largest,
                                 uint64_t seed) {
  const long long i = blockIdx.x * 256LL + threadIdx.x;
  if (i < count)
    x[i] = static_cast<T>(has_edges ? edge_value(seed, i, largest) : Random(seed, i).normal());
}

// One thread per scale byte, padding included.
template <typename T, Format FORMAT>
__global__ void quantize_reference(const T* x, const float* global_scale, unsigned char* y,
                                   unsigned char* scales, int rows, int columns, int tile_rows,
                                   long long scale_count) {
  const long long i = blockIdx.x * 256LL + threadIdx.x;
  if (i >= scale_count) return;
  const int size = block_size(FORMAT);
  const int blocks = (columns + size - 1) / size;
  const int padded_blocks = tile_rows == 1 ? blocks : (blocks + 3) / 4 * 4;
  const long long r = i / padded_blocks;
  const int c = i % padded_blocks;
  const auto value = [&](int j) {
    return c * size + j < columns ? static_cast<float>(x[r * columns + c * size + j]) : 0.0F;
  };
  scales[scale_offset(tile_rows, r, c, blocks)] =
      r < rows && c < blocks
          ? quantize_block(FORMAT, value, *global_scale, y + (r * blocks + c) * block_bytes(FORMAT))
          : 0;
}
