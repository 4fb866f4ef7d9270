// The grouped GEMM for experts with many rows. It has the ring of pipelined.cu, but warpgroups
// multiply in FP8. Weights are the products' rows, and tokens their columns, 32 at a time.
//
// A warp has 32 weight rows, as two products' 16. A thread has four neighbouring ones, so it stores
// a token's outputs as one piece. Its slot s is row 4g + (s ^ g / 2): in plain order, the eight
// rows that a warp reads together would share two banks.

#include "../common/mma.cuh"
#include "../common/wgmma.cuh"
#include "producer.cuh"

constexpr int group_tokens = 32;

// Of one group of tokens: by product, and then as wgmma lays them out.
using Sums = float[2][group_tokens / 2];

__device__ inline int row_of(int g, int slot) {
  return threadIdx.x / 32 * 32 + 4 * g + (slot ^ g / 2);
}

template <typename S>
__device__ inline uint64_t tokens_operand(const typename S::Operands& operands, int block,
                                          int group, int run) {
  return swizzled_operand(shared_offset(operands.activations)) +
         ((block * S::m + group * group_tokens) * 128 + run * 32) / 16;
}

template <typename S>
__device__ inline void add_scaled(const typename S::Control& control, int block, int group,
                                  float weight_scale, const Sums& sums, Sums& totals) {
  const float* scales =
      control.activation_scales[block] + group * group_tokens + threadIdx.x % 4 * 2;
#pragma unroll
  for (int first = 0; first < group_tokens; first += 8) {
    const float2 own = *reinterpret_cast<const float2*>(scales + first);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      float& total = totals[i / 4][first / 2 + i % 4];
      total =
          fmaf(sums[i / 4][first / 2 + i % 4], weight_scale * (i % 2 == 0 ? own.x : own.y), total);
    }
  }
}

// Adds one block of 128 columns.
template <typename S, int GROUPS>
__device__ inline void add_fp8_block(const typename S::Operands& operands,
                                     const typename S::Control& control, int block, int real_rows,
                                     Sums (&totals)[GROUPS]) {
  const int lane = threadIdx.x % 32;
  uint4 weights[2][4];
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int row = row_of(lane % 8, i / 4 * 2 + lane / 8 % 2);
    weights[i / 4][i % 4] =
        load_matrices(shared_offset(operands.weights) +
                      chunk_offset<S::n>(row, block * 8 + i % 4 * 2 + lane / 16));
  }
  const float scale = __uint_as_float(control.weight_scales[block][threadIdx.x / 128]);
#pragma unroll
  for (int group = 0; group < GROUPS; ++group) {
    if (group > 0 && group * group_tokens >= real_rows) break;
    Sums sums;
    begin_products();
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      wgmma_e4m3(sums[i % 2], weights[i % 2][i / 2],
                 tokens_operand<S>(operands, block, group, i / 2), i >= 2);
    }
    commit_products();
    finish_products();
    pin(sums[0]);
    pin(sums[1]);
    add_scaled<S>(control, block, group, scale, sums, totals[group]);
  }
}

// Four E2M1 codes as E4M3, which is exact. A code's size picks one of eight bytes.
__device__ inline uint32_t e2m1_to_e4m3(uint32_t codes) {
  return __byte_perm(0x3C383000, 0x4C484440, codes & 0x7777) |
         (__byte_perm(codes * 16, codes, 0x5140) & 0x80808080);
}

// One run of 32 columns.
template <typename S>
__device__ inline void load_fp4_weights(const typename S::Operands& operands, int run,
                                        uint4 (&weights)[2]) {
  const int lane = threadIdx.x % 32;
  const auto four = [&](int slot, int half) {
    const auto* codes =
        reinterpret_cast<const uint16_t*>(reinterpret_cast<const char*>(operands.weights) +
                                          chunk_offset<S::n>(row_of(lane / 4, slot), run));
    return e2m1_to_e4m3(codes[4 * half + lane % 4]);
  };
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    weights[i] = {four(2 * i, 0), four(2 * i + 1, 0), four(2 * i, 1), four(2 * i + 1, 1)};
    pin(weights[i]);
  }
}

// Each run has scales of its own, so its product is carried on at once.
template <typename S, int GROUPS>
__device__ inline void add_fp4_block(const typename S::Operands& operands,
                                     const typename S::Control& control, int block, int real_rows,
                                     Sums (&totals)[GROUPS]) {
  uint32_t exponents[4];
#pragma unroll
  for (int slot = 0; slot < 4; ++slot)
    exponents[slot] = control.weight_scales[block][row_of(threadIdx.x % 32 / 4, slot)];
#pragma unroll
  for (int group = 0; group < GROUPS; ++group) {
    if (group > 0 && group * group_tokens >= real_rows) break;
    Sums sums = {};
    uint4 weights[2][2];
    load_fp4_weights<S>(operands, 4 * block, weights[0]);
#pragma unroll
    for (int run = 0; run < 4; ++run) {
      Sums parts;
      begin_products();
#pragma unroll
      for (int i = 0; i < 2; ++i)
        wgmma_e4m3(parts[i], weights[run % 2][i], tokens_operand<S>(operands, block, group, run),
                   false);
      commit_products();
      if (run < 3) load_fp4_weights<S>(operands, 4 * block + run + 1, weights[1 - run % 2]);
      finish_products();
      pin(parts[0]);
      pin(parts[1]);
#pragma unroll
      for (int i = 0; i < group_tokens; ++i) {
        const uint32_t word = exponents[i / 16 * 2 + i / 2 % 2];
        const uint32_t power = (run < 3 ? word << (23 - 8 * run) : word >> 1) & 0x7F800000;
        sums[i / 16][i % 16] =
            fmaf(parts[i / 16][i % 16], __uint_as_float(power), sums[i / 16][i % 16]);
      }
    }
    add_scaled<S>(control, block, group, 1, sums, totals[group]);
  }
}

template <int GROUPS>
__device__ inline void store_tile(const Problem& p, const Tile& tile,
                                  const Sums (&totals)[GROUPS]) {
  const int lane = threadIdx.x % 32;
  const int column = tile.first_column + threadIdx.x / 4 * 4;
  if (column >= p.n) return;
  const int own_token = lane % 4 * 2;
  uint16_t* const place = p.d + static_cast<size_t>(tile.first_row + own_token) * p.n + column;
  // Puts the slots back in the order of their rows.
  const uint32_t order = 0x3210 ^ 0x2222 * (lane / 8);
#pragma unroll
  for (int pair = 0; pair < GROUPS * group_tokens / 4; ++pair) {
    const int token = pair / 2 * 8 + pair % 2;
    if (own_token + token >= tile.real_rows) continue;
    const Sums& sums = totals[token / group_tokens];
    const int at = token % group_tokens / 8 * 4 + pair % 2;
    const uint32_t low = pack_bf16(sums[0][at], sums[0][at + 2]);
    const uint32_t high = pack_bf16(sums[1][at], sums[1][at + 2]);
    *reinterpret_cast<uint2*>(place + token * p.n) = {__byte_perm(low, high, order),
                                                      __byte_perm(high, low, order)};
  }
}

template <typename S>
__device__ inline void consume(const Problem& p, const Ring<S>& stages) {
  const int steps = (p.k + S::k - 1) / S::k;
  RingPosition ring;
  while (true) {
    Sums totals[S::m / group_tokens] = {};
    Tile tile;
    for (int step = 0; step < steps; ++step, ring.advance(stages.size)) {
      auto& control = stages.controls[ring.stage];
      control.full.wait(ring.parity);
      tile = control.tile;
      // Shows the compiler that the branches round the products take whole warps.
      tile.real_rows = __shfl_sync(~0U, tile.real_rows, 0);
      if (tile.real_rows < 0) return;
#pragma unroll
      for (int block = 0; block < S::blocks; ++block) {
        if (block > 0 && (step * S::blocks + block) * 128 >= p.k) break;
        if constexpr (S::type == fp8) {
          add_fp8_block<S>(stages.operands[ring.stage], control, block, tile.real_rows, totals);
        } else {
          add_fp4_block<S>(stages.operands[ring.stage], control, block, tile.real_rows, totals);
        }
      }
      control.empty.arrive();
    }
    store_tile(p, tile, totals);
  }
}

// BLOCK_N threads consume. With two warpgroups of them, the producer has a third, whose registers
// they take; with one, it is a single warp, and two blocks share an SM.
template <Weights TYPE, int BLOCK_M, int BLOCK_N, int BLOCK_K>
__global__ void __launch_bounds__(BLOCK_N == 256 ? 384 : 160, 256 / BLOCK_N)
    moe_wgmma(const Problem p, int stage_count, const __grid_constant__ TensorMap weights,
              const __grid_constant__ TensorMap activations) {
  using S = Shape<TYPE, BLOCK_M, BLOCK_N, BLOCK_K, 32>;
  static_assert(TYPE != bf16 && BLOCK_M % group_tokens == 0);
  if (threadIdx.x == 0) weights.prefetch();
  if (threadIdx.x == 0) activations.prefetch();
  const Ring<S> stages(p, stage_count);
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (warp >= S::consumers) {
    if constexpr (BLOCK_N == 256) shrink_registers_to<56>();
    if (warp == S::consumers) produce<S, tma_boxes>(p, stages, &weights, &activations, true);
  } else {
    if constexpr (BLOCK_N == 256) grow_registers_to<224>();
    consume<S>(p, stages);
  }
}
