#pragma once

// What the grouped GEMM's kernels share: their arguments and the widening of E4M3.

#include <cuda_fp8.h>

#include <cstdint>

enum Weights { bf16, fp8, fp4 };

struct Problem {
  const uint8_t* a;
  const float* sfa;
  const uint8_t* b;
  const uint8_t* sfb;
  const int* m_indices;  // Read only in the contiguous layout,
  const int* masked_m;   // and this only in the masked one.
  uint16_t* d;
  int rows;
  int expert_rows;  // 0 in the contiguous layout.
  int experts;
  int n;
  int k;
  int lda;

  __device__ int k_blocks() const { return (k + 127) / 128; }

  __device__ const float* fp8_scales(int expert, int column) const {
    return reinterpret_cast<const float*>(sfb) +
           (expert * ((n + 127) / 128) + column / 128) * k_blocks();
  }

  // A word for each block, where k is a multiple of 128.
  __device__ const uint32_t* fp4_scales(int expert, int column) const {
    return reinterpret_cast<const uint32_t*>(sfb) +
           static_cast<size_t>(expert * n + column) * k_blocks();
  }
};

// The low two bytes as two halves.
__device__ inline uint32_t widen_e4m3(uint32_t bytes) {
  const __half2_raw halves = __nv_cvt_fp8x2_to_halfraw2(bytes, __NV_E4M3);
  return halves.x | static_cast<uint32_t>(halves.y) << 16;
}
