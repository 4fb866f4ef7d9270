#pragma once

// The part of a chunk that does not depend on the state. L is inverted without its decay, which
// comes in afterwards: scaling entry (i, j) by exp(G[i] - G[j]) commutes with inverting. The
// inverse's entries stay near 1, so f16 holds them, with three bits more than bf16.

#include <cuda_fp16.h>

#include "wgmma_stage.cuh"

// A value for each of a chunk's tokens, two in each lane.
struct PerToken {
  float2 own;

  __device__ float2 pair_at(int token) const {
    return {__shfl_sync(~0U, own.x, token / 2), __shfl_sync(~0U, own.y, token / 2)};
  }

  __device__ float at(int token) const {
    const float2 pair = pair_at(token);
    return token % 2 == 0 ? pair.x : pair.y;
  }
};

// Missing tokens become zeros, which leave the state alone.
__device__ inline PerToken load_gates(const ProblemOf<bf16>& p, const float* gates, int chunk) {
  const int token = chunk * chunk_tokens + threadIdx.x % 32 * 2;
  return {{token < p.tokens ? __ldg(gates + p.gate_at(token)) : 0,
           token + 1 < p.tokens ? __ldg(gates + p.gate_at(token + 1)) : 0}};
}

// In base 2.
__device__ inline PerToken running_sums(const PerToken& g) {
  constexpr float log2_e = 1.44269504F;
  float sum = g.own.x + g.own.y;
#pragma unroll
  for (int step = 1; step < 32; step *= 2) {
    const float before = __shfl_up_sync(~0U, sum, step);
    if (threadIdx.x % 32 >= step) sum += before;
  }
  return {{(sum - g.own.y) * log2_e, sum * log2_e}};
}

__device__ inline float power_of_2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// A sum of products of squares in f16.
struct SquareSums {
  float left[4];
  float right[4];

  // Each of b's four matrices is transposed.
  __device__ void add(const uint4& a, const uint4& b) {
    mma_f16(left, a, b.x, b.y);
    mma_f16(right, a, b.z, b.w);
  }

  __device__ uint4 rounded() const {
    return {pack_f16(left[0], left[1]), pack_f16(left[2], left[3]), pack_f16(right[0], right[1]),
            pack_f16(right[2], right[3])};
  }
};

__device__ inline float2 unpack_f16(uint32_t pair) {
  return __half22float2(reinterpret_cast<const __half2&>(pair));
}

// (I - a)^-1, where only what lies below a's diagonal counts. From x, the inverse of the diagonal
// blocks of one size, x + x c x is that of twice the size; c is what the larger blocks add.
__device__ inline uint4 invert_square(const uint4& a) {
  const int row = threadIdx.x % 32 / 4;
  const int column = threadIdx.x % 4 * 2;
  const auto in_blocks_of_2 = [&](uint32_t pair) {
    return row == column ? 1 : row == column + 1 ? unpack_f16(pair).x : 0;
  };
  const float one = row == column + 1;
  SquareSums x = {{in_blocks_of_2(a.x), one, 0, 0}, {0, 0, in_blocks_of_2(a.w), one}};
  const uint4 turned = {transpose_matrix(a.x), transpose_matrix(a.y), 0, transpose_matrix(a.w)};
#pragma unroll
  for (int size = 2; size <= 8; size *= 2) {
    const bool is_added = column > row && (row ^ column) / size == 1;
    const uint4 now = x.rounded();
    SquareSums xc = {};
    xc.add(now, size == 8 ? uint4{0, turned.y, 0, 0}
                          : uint4{is_added ? turned.x : 0, 0, 0, is_added ? turned.w : 0});
    x.add(xc.rounded(), {transpose_matrix(now.x), 0, 0, transpose_matrix(now.w)});
  }
  return x.rounded();
}

__device__ inline void start_products_with_keys(Sums& sums, const Tile& left, const Tile& keys) {
  begin_products();
#pragma unroll
  for (int d = 0; d < head_size / 16; ++d) {
    const int step = d / 4 * next_tile + d % 4 * next_columns;
    wgmma_bf16(sums, left.operand() + step, keys.operand() + step, d > 0);
  }
  commit_products();
}

// Leaves this warp's rows of the inverse in `x`. Squares past the diagonal are not written.
__device__ inline void invert(Operands& chunk, const PerToken& beta, int warp, uint4 (&x)[4]) {
  Sums dots;
  start_products_with_keys(dots, chunk.k[0], chunk.k[0]);
  const float factors[] = {-beta.at(row_of(0)), -beta.at(row_of(2))};
  finish_products();
  pin(dots);
  // The tile holds -L for a while, but for the diagonal squares, which hold their own inverses.
  uint4 diagonal = {};
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    const uint4 square = operand_of(j, [&](int i) {
      return pack_f16(factors[i / 2 % 2] * dots[i], factors[i / 2 % 2] * dots[i + 1]);
    });
    if (j < warp) store_matrices(chunk.inverse.square(warp, j), square);
    if (j == warp) diagonal = square;
  }
  diagonal = invert_square(diagonal);
  store_matrices(chunk.inverse.square(warp, warp), diagonal);
  sync_warpgroup();

  // x (I + L) = I gives each square of a row from those to its right.
#pragma unroll
  for (int j = 3; j >= 0; --j) {
    x[j] = diagonal;
    if (j >= warp) continue;
    SquareSums sum = {};
#pragma unroll
    for (int m = 3; m > j; --m) {
      if (m <= warp) sum.add(x[m], load_matrices<true>(chunk.inverse.square(m, j)));
    }
    SquareSums solved = {};
    solved.add(sum.rounded(), load_matrices<true>(chunk.inverse.square(j, j)));
    x[j] = solved.rounded();
  }
}

// A warpgroup calls it once k and q have landed.
__device__ inline void mix(Operands& chunk, Control& control, const PerToken& g,
                           const PerToken& beta) {
  // The shuffle shows the compiler that branches on it take whole warps.
  const int warp = __shfl_sync(~0U, warp_in_group(), 0);
  uint4 x[4];
  invert(chunk, beta, warp, x);
  Sums dots;
  start_products_with_keys(dots, chunk.q[0], chunk.k[0]);
  const PerToken sums = running_sums(g);
  const float own_sums[] = {sums.at(row_of(0)), sums.at(row_of(2))};
  const float last = sums.pair_at(chunk_tokens - 1).y;
  // All warps have read L.
  sync_warpgroup();
  finish_products();
  pin(dots);
  if (warp == 0) {
    const int lane = threadIdx.x % 32;
    reinterpret_cast<float2*>(control.from_start)[lane] = {power_of_2(sums.own.x),
                                                           power_of_2(sums.own.y)};
    reinterpret_cast<float2*>(control.to_end)[lane] = {power_of_2(last - sums.own.x),
                                                       power_of_2(last - sums.own.y)};
  }

#pragma unroll
  for (int j = 0; j < 4; ++j) {
    uint32_t p[4] = {};
    uint32_t inverse[4] = {};
#pragma unroll
    for (int i = 8 * j; i < 8 * j + 8 && j <= warp; i += 4) {
      const float2 their_sums = sums.pair_at(column_of(i));
      const float2 their_beta = beta.pair_at(column_of(i));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int at = i + 2 * half;
        const int distance = row_of(at) - column_of(at);
        const float2 decay = {distance >= 0 ? power_of_2(own_sums[half] - their_sums.x) : 0,
                              distance >= 1 ? power_of_2(own_sums[half] - their_sums.y) : 0};
        const float2 solved = unpack_f16(pair_in(x[j], at));
        p[at % 8 / 2] = pack_bf16(dots[at] * decay.x, dots[at + 1] * decay.y);
        inverse[at % 8 / 2] =
            pack_bf16(solved.x * their_beta.x * decay.x, solved.y * their_beta.y * decay.y);
      }
    }
    store_matrices(chunk.p.square(warp, j), {p[0], p[1], p[2], p[3]});
    store_matrices(chunk.inverse.square(warp, j), {inverse[0], inverse[1], inverse[2], inverse[3]});
  }
  fence_async_reads();
}
