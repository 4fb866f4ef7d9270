#pragma once

// Matrix products of a warpgroup, which is four warps. They need sm_90a.
// Each warp has 16 rows. In E4M3, 64 x 32 by 32 x N, with g = lane / 4 and t = lane % 4,
//   a holds (row g, columns 4t to 4t + 3), the same of row g + 8, and both again 16 columns on;
//   c[4j] to c[4j + 3] hold (row g, columns 8j + 2t and 8j + 2t + 1), and the same of row g + 8.
// The sums keep about 14 bits, so long ones must be carried on in float.

#include <cstdint>

// The right operand: rows of 128 bytes, one for each column of the product, swizzled as TMA does
// it. `offset` is a multiple of 1,024, plus the byte at which the product starts in each row.
__device__ inline uint64_t swizzled_operand(uint32_t offset) {
  constexpr uint64_t swizzle_128 = 1ULL << 62;
  constexpr uint64_t between_eight_rows = 1024ULL / 16 << 32;
  return swizzle_128 | between_eight_rows | 1 << 16 | (offset & 0x3FFFF) / 16;
}

#define KERNELS_FOUR(c, i) "+f"(c[i]), "+f"(c[i + 1]), "+f"(c[i + 2]), "+f"(c[i + 3])
#define KERNELS_SIXTEEN(c, i) \
  KERNELS_FOUR(c, i), KERNELS_FOUR(c, i + 4), KERNELS_FOUR(c, i + 8), KERNELS_FOUR(c, i + 12)

// Starts c = a b, or c += a b. Neither c nor a may be touched until `finish_products`.
__device__ inline void wgmma_e4m3(float (&c)[8], const uint4& a, uint64_t b, bool adds) {
  asm volatile(
      "{.reg .pred adds; setp.ne.b32 adds, %13, 0;"
      "wgmma.mma_async.sync.aligned.m64n16k32.f32.e4m3.e4m3"
      " {%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9, %10, %11}, %12, adds, 1, 1;}"
      : KERNELS_FOUR(c, 0), KERNELS_FOUR(c, 4)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "r"(int{adds}));
}

__device__ inline void wgmma_e4m3(float (&c)[16], const uint4& a, uint64_t b, bool adds) {
  asm volatile(
      "{.reg .pred adds; setp.ne.b32 adds, %21, 0;"
      "wgmma.mma_async.sync.aligned.m64n32k32.f32.e4m3.e4m3"
      " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15},"
      " {%16, %17, %18, %19}, %20, adds, 1, 1;}"
      : KERNELS_SIXTEEN(c, 0)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "r"(int{adds}));
}

__device__ inline void wgmma_e4m3(float (&c)[32], const uint4& a, uint64_t b, bool adds) {
  asm volatile(
      "{.reg .pred adds; setp.ne.b32 adds, %37, 0;"
      "wgmma.mma_async.sync.aligned.m64n64k32.f32.e4m3.e4m3"
      " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15,"
      " %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31},"
      " {%32, %33, %34, %35}, %36, adds, 1, 1;}"
      : KERNELS_SIXTEEN(c, 0), KERNELS_SIXTEEN(c, 16)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "r"(int{adds}));
}

#define KERNELS_WGMMA_BF16                                                  \
  "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16"                    \
  " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15," \
  " %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31},"

// 64 x 16 by 16 x 64, with `a` as in mma.cuh, and sums in full float. With TRANSPOSED, the rows in
// shared memory are b's rows, not its columns.
template <bool TRANSPOSED = false>
__device__ inline void wgmma_bf16(float (&c)[32], const uint4& a, uint64_t b, bool adds) {
  asm volatile("{.reg .pred adds; setp.ne.b32 adds, %37, 0;" KERNELS_WGMMA_BF16
               " {%32, %33, %34, %35}, %36, adds, 1, 1, %38;}"
               : KERNELS_SIXTEEN(c, 0), KERNELS_SIXTEEN(c, 16)
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "r"(int{adds}),
                 "n"(int{TRANSPOSED}));
}

// The same with the rows of `a` in shared memory.
__device__ inline void wgmma_bf16(float (&c)[32], uint64_t a, uint64_t b, bool adds) {
  asm volatile("{.reg .pred adds; setp.ne.b32 adds, %34, 0;" KERNELS_WGMMA_BF16
               " %32, %33, adds, 1, 1, 0, 0;}"
               : KERNELS_SIXTEEN(c, 0), KERNELS_SIXTEEN(c, 16)
               : "l"(a), "l"(b), "r"(int{adds}));
}

// A group of products stands between these two.
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for all groups but the last PENDING.
template <int PENDING = 0>
__device__ inline void finish_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// The compiler does not know that products run late. This keeps it from moving a write of their
// operands down past `begin_products`, or a read of their sums up past `finish_products`.
template <int COUNT>
__device__ inline void pin(float (&sums)[COUNT]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

__device__ inline void pin(uint4& a) {
  asm volatile("" : "+r"(a.x), "+r"(a.y), "+r"(a.z), "+r"(a.w)::"memory");
}

template <int COUNT>
__device__ inline void pin(uint4 (&operands)[COUNT]) {
#pragma unroll
  for (uint4& a : operands) pin(a);
}

__device__ inline void sync_warpgroup() {
  asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
}

// A producer's warpgroup hands registers to the consumers'. All of a warpgroup's threads call.
template <int COUNT>
__device__ inline void shrink_registers_to() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT>
__device__ inline void grow_registers_to() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}
