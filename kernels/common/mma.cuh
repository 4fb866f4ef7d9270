#pragma once

// Warp-wide matrix products: 16 x 16 by 16 x 8, summed in float. With g = lane / 4 and t = lane %
// 4,
//   a holds (row g, columns 2t and 2t + 1), the same of row g + 8, and both again 8 columns on;
//   b holds (rows 2t and 2t + 1, column g), and the same 8 rows on;
//   c holds (row g, columns 2t and 2t + 1), and the same of row g + 8.

#include <cstdint>

#define KERNELS_MMA(NAME, SHAPE, TYPE)                                                  \
  __device__ inline void NAME(float(&c)[4], const uint4& a, uint32_t b0, uint32_t b1) { \
    asm("mma.sync.aligned." SHAPE ".row.col.f32." TYPE "." TYPE                         \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"          \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                \
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));                    \
  }

KERNELS_MMA(mma_f16, "m16n8k16", "f16")
KERNELS_MMA(mma_bf16, "m16n8k16", "bf16")

// The first goes in the low half.
__device__ inline uint32_t pack_f16(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline uint32_t pack_bf16(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline float2 unpack_bf16(uint32_t pair) {
  return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xFFFF0000)};
}

// Four 8 x 8 matrices of 16-bit values; lane l gives the shared memory offset of matrix l / 8's row
// l % 8. Of each, a lane receives (row g, columns 2t and 2t + 1), or that of its transpose.
template <bool TRANSPOSED = false>
__device__ inline uint4 load_matrices(uint32_t row) {
  uint4 m;
  if constexpr (TRANSPOSED) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(row)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(row)
                 : "memory");
  }
  return m;
}

// The reverse, from sm_90 on.
template <bool TRANSPOSED = false>
__device__ inline void store_matrices(uint32_t row, const uint4& m) {
  if constexpr (TRANSPOSED) {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
        "r"(m.x), "r"(m.y), "r"(m.z), "r"(m.w)
        : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                 "r"(m.x), "r"(m.y), "r"(m.z), "r"(m.w)
                 : "memory");
  }
}

__device__ inline uint32_t transpose_matrix(uint32_t pair) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
  return pair;
}
