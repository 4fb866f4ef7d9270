#pragma once

// The warps that multiply. Weights are the product's 16 rows and tokens its 8 columns, so that an
// expert with a token or two wastes little. Narrow operands are widened to f16, which is exact.

#include "../common/mma.cuh"
#include "stage.cuh"

// Eight E2M1 codes as the pairs (0, 4), (1, 5), (2, 6) and (3, 7), each times 2^-14: a code's bits
// are those of that half.
__device__ inline uint4 widen_e2m1(uint32_t codes) {
  // One instruction takes each byte's top bit from one word and the rest from another.
  constexpr uint32_t signs = 0x80808080;
  constexpr uint32_t kept = 0x8E008E00;
  const auto join = [](uint32_t sign_bits, uint32_t size_bits) {
    uint32_t both;
    asm("lop3.b32 %0, %1, %2, %3, 0xE4;" : "=r"(both) : "r"(sign_bits), "r"(size_bits), "n"(signs));
    return both;
  };
  const uint32_t even = join(codes << 4, codes << 1);
  const uint32_t odd = join(codes, codes >> 3);
  return {even << 8 & kept, odd << 8 & kept, even & kept, odd & kept};
}

// The 16 x 128 weights from `row`, as the operands of eight products.
template <typename S>
__device__ inline void load_weights(const typename S::Operands& operands, int row, int block,
                                    uint4 (&w)[8]) {
  constexpr int chunks = S::weight_bits;
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < chunks / 2; ++i) {
    const uint4 m =
        load_matrices(shared_offset(operands.weights) +
                      chunk_offset<S::n>(row + lane % 16, block * chunks + 2 * i + lane / 16));
    if constexpr (S::type == bf16) {
      w[i] = m;
    } else {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const uint32_t upper = half == 0 ? m.x : m.z;
        const uint32_t lower = half == 0 ? m.y : m.w;
        if constexpr (S::type == fp8) {
          w[2 * i + half] = {widen_e4m3(upper), widen_e4m3(lower), widen_e4m3(upper >> 16),
                             widen_e4m3(lower >> 16)};
        } else {
          const uint4 u = widen_e2m1(upper);
          const uint4 l = widen_e2m1(lower);
          w[4 * i + 2 * half] = {u.x, l.x, u.y, l.y};
          w[4 * i + 2 * half + 1] = {u.z, l.z, u.w, l.w};
        }
      }
    }
  }
}

__device__ inline void add_e4m3_product(float (&sum)[4], const uint4& w, uint32_t tokens) {
  mma_f16(sum, w, widen_e4m3(tokens), widen_e4m3(tokens >> 16));
}

// Adds one block of 128 columns for the eight tokens from `first`.
template <typename S>
__device__ inline void add_block(const typename S::Operands& operands,
                                 const typename S::Control& control, int row, int block, int first,
                                 const uint4 (&w)[8], float (&total)[4]) {
  const int lane = threadIdx.x % 32;
  const auto load_tokens = [&](int chunk) {
    return load_matrices(shared_offset(operands.activations) +
                         chunk_offset<S::m>(first + lane % 8, chunk + lane / 8));
  };
  // Two sums halve the chain of products that wait for each other.
  float sums[2][4] = {};
  float scale = 0x1p14F;
  if constexpr (S::type == bf16) {
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
      const uint4 b = load_tokens(block * 16 + 2 * i);
      mma_bf16(total, w[i], b.x, b.y);
      mma_bf16(sums[0], w[i + 1], b.z, b.w);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) total[i] += sums[0][i];
    return;
  } else if constexpr (S::type == fp8) {
#pragma unroll
    for (int i = 0; i < 8; i += 4) {
      const uint4 b = load_tokens(block * 8 + i);
      add_e4m3_product(sums[0], w[i], b.x);
      add_e4m3_product(sums[1], w[i + 1], b.y);
      add_e4m3_product(sums[0], w[i + 2], b.z);
      add_e4m3_product(sums[1], w[i + 3], b.w);
    }
    scale = __uint_as_float(control.weight_scales[block][0]);
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[0][i] += sums[1][i];
  } else {
    const uint32_t* exponents = control.weight_scales[block] + row + lane / 4;
#pragma unroll
    for (int run = 0; run < 4; ++run) {
      const uint2 b = *reinterpret_cast<const uint2*>(
          reinterpret_cast<const char*>(operands.activations) +
          chunk_offset<S::m>(first + lane / 4, block * 8 + 2 * run + lane % 4 / 2) + lane % 2 * 8);
      float part[4] = {};
      add_e4m3_product(part, w[2 * run], __byte_perm(b.x, b.y, 0x5140));
      add_e4m3_product(part, w[2 * run + 1], __byte_perm(b.x, b.y, 0x7362));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const uint32_t word = exponents[i / 2 * 8];
        const uint32_t power = (run < 3 ? word << (23 - 8 * run) : word >> 1) & 0x7F800000;
        sums[0][i] = fmaf(part[i], __uint_as_float(power), sums[0][i]);
      }
    }
  }
  const float2 own =
      *reinterpret_cast<const float2*>(&control.activation_scales[block][first + lane % 4 * 2]);
#pragma unroll
  for (int i = 0; i < 4; ++i)
    total[i] = fmaf(sums[0][i], scale * (i % 2 == 0 ? own.x : own.y), total[i]);
}

// Eight tokens by the tile's 16 columns from `strip`. They are turned so that four lanes write a
// whole sector.
__device__ inline void store_tokens(const Problem& p, const Tile& tile, int strip, int first,
                                    int rows, const float (&total)[4]) {
  const int lane = threadIdx.x % 32;
  const uint32_t low = transpose_matrix(pack_bf16(total[0], total[1]));
  const uint32_t high = transpose_matrix(pack_bf16(total[2], total[3]));
  const bool is_odd = lane % 2 == 1;
  const uint32_t other = __shfl_xor_sync(~0U, is_odd ? low : high, 1);
  const uint2 four = is_odd ? uint2{other, high} : uint2{low, other};
  const int row = first + lane / 4;
  const int column = tile.first_column + strip + lane % 2 * 8 + lane % 4 / 2 * 4;
  if (row >= rows || column >= p.n) return;
  uint16_t* place = p.d + static_cast<size_t>(tile.first_row + row) * p.n + column;
  if (p.n % 4 == 0) {
    *reinterpret_cast<uint2*>(place) = four;
    return;
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (column + i < p.n) place[i] = (i < 2 ? four.x : four.y) >> i % 2 * 16;
  }
}
