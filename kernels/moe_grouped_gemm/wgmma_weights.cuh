#pragma once

// Takes weights from a stage into registers, as the E4M3 operands of wgmma.cu.
//
// A warp has 32 weight rows, as two products' 16. A thread has four neighbouring ones, so it stores
// a token's outputs as one piece. Its slot s is row 4g + (s ^ g / 2): in plain order, the eight
// rows that a warp reads together would share two banks.

#include "../common/mma.cuh"
#include "stage.cuh"

__device__ inline int row_of(int g, int slot) {
  return threadIdx.x / 32 * 32 + 4 * g + (slot ^ g / 2);
}

// A block of 128 columns, by product and run of 32 columns, with a scale for each slot.
struct BlockWeights {
  uint4 runs[2][4];
  float scales[4];
};

template <typename S>
__device__ inline BlockWeights load_fp8_weights(const typename S::Operands& operands,
                                                const typename S::Control& control, int block) {
  const int lane = threadIdx.x % 32;
  BlockWeights weights;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int row = row_of(lane % 8, i / 4 * 2 + lane / 8 % 2);
    weights.runs[i / 4][i % 4] =
        load_matrices(shared_offset(operands.weights) +
                      chunk_offset<S::n>(row, block * 8 + i % 4 * 2 + lane / 16));
  }
  const float scale = __uint_as_float(control.weight_scales[block][threadIdx.x / 128]);
#pragma unroll
  for (float& own : weights.scales) own = scale;
  return weights;
}

// FP4 has a scale for each run, but E4M3 has room for their ratios, so that a block needs only its
// largest. Entry d holds E2M1's eight sizes times 2^(headroom - d), which is exact up to d = 13:
// in x and y as they are, and in z and w with the sign set and shifted down by a bit.
struct SizeTable {
  static constexpr int headroom = 6;
  uint4 entries[256];

  __device__ void fill() {
    for (int d = threadIdx.x; d < 256; d += blockDim.x) {
      const float unit = ldexpf(1, headroom - d);
      const auto bytes = [](const float4& sizes) {
        return __nv_fp8x4_e4m3(sizes).__x & 0xFEFEFEFE;
      };
      const uint32_t low = bytes({0, unit / 2, unit, 1.5F * unit});
      const uint32_t high = bytes({2 * unit, 3 * unit, 4 * unit, 6 * unit});
      entries[d] = {low, high, low / 2 + 0x40404040, high / 2 + 0x40404040};
    }
    __syncthreads();
  }
};

// A code's size picks one of eight bytes. If its sign is set, prmt gives that byte's sign instead,
// which is zero. So each code gets a byte from only one of the two.
__device__ inline uint32_t e2m1_to_e4m3(uint32_t four_codes, const uint4& sizes) {
  uint32_t positive, negative;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(positive) : "r"(sizes.x), "r"(sizes.y), "r"(four_codes));
  asm("prmt.b32 %0, %1, %2, %3;"
      : "=r"(negative)
      : "r"(sizes.z), "r"(sizes.w), "r"(four_codes ^ 0x8888));
  return positive + 2 * negative;
}

template <typename Value>
__device__ inline const Value& at_offset(uint32_t offset) {
  return *static_cast<const Value*>(__cvta_shared_to_generic(offset));
}

// A stage has two blocks. Their scales come to be in x and y of each slot's chunk.
template <typename S>
__device__ inline void next_fp4_scales(const typename S::Control& control, int step,
                                       uint4 (&chunks)[4]) {
#pragma unroll
  for (int slot = 0; slot < 4; ++slot) {
    uint4& chunk = chunks[slot];
    if (step % 2 == 0) {
      chunk = control.scale_chunks[row_of(threadIdx.x % 32 / 4, slot)];
    } else {
      chunk.x = chunk.z;
      chunk.y = chunk.w;
    }
  }
}

template <typename S>
__device__ inline BlockWeights load_fp4_weights(const typename S::Operands& operands,
                                                const uint4 (&scale_chunks)[4], int block,
                                                const SizeTable& table) {
  const int lane = threadIdx.x % 32;
  BlockWeights weights;
#pragma unroll
  for (int slot = 0; slot < 4; ++slot) {
    const int row = row_of(lane / 4, slot);
    const uint32_t exponents = block == 0 ? scale_chunks[slot].x : scale_chunks[slot].y;
    const uint32_t of_pairs = __vmaxu2(exponents, exponents << 8);
    const uint32_t largest = max(of_pairs, of_pairs << 16) >> 24;
    weights.scales[slot] = __int_as_float(largest << 23) * (1.0F / (1 << SizeTable::headroom));
    const uint32_t first =
        shared_offset(operands.weights) + chunk_offset<S::n>(row, 0) + lane % 4 * 2;
#pragma unroll
    for (int run = 0; run < 4; ++run) {
      // One instruction takes the run's byte and steps that many entries back.
      uint32_t entry;
      asm("dp4a.u32.s32 %0, %1, %2, %3;"
          : "=r"(entry)
          : "r"(exponents), "r"(0xF0U << 8 * run), "r"(shared_offset(table.entries + largest)));
      const uint4 sizes = at_offset<uint4>(entry);
      const uint32_t codes = first ^ (4 * block + run) * 16;
      uint4& a = weights.runs[slot / 2][run];
      (slot % 2 == 0 ? a.x : a.y) = e2m1_to_e4m3(at_offset<uint16_t>(codes), sizes);
      (slot % 2 == 0 ? a.z : a.w) = e2m1_to_e4m3(at_offset<uint16_t>(codes + 8), sizes);
    }
  }
  return weights;
}
