// The grouped GEMM for experts with many rows. It has the ring of pipelined.cu, but warpgroups
// multiply in FP8. Weights are the products' rows, and tokens their columns, 32 at a time.

#include "../common/mma.cuh"
#include "../common/wgmma.cuh"
#include "producer.cuh"
#include "wgmma_weights.cuh"

constexpr int group_tokens = 32;

// By product, and then as wgmma lays them out.
template <int TOKENS>
using Sums = float[2][TOKENS / 2];

template <typename S>
__device__ inline uint64_t tokens_operand(const typename S::Operands& operands, int block,
                                          int first, int run) {
  return swizzled_operand(shared_offset(operands.activations)) +
         ((block * S::m + first) * 128 + run * 32) / 16;
}

template <typename S, int FIRST, int TOKENS>
__device__ inline void add_scaled(const typename S::Control& control, int block,
                                  const float (&weight_scales)[4], const Sums<TOKENS>& sums,
                                  Sums<S::m>& totals) {
  const float* scales = control.activation_scales[block] + FIRST + threadIdx.x % 4 * 2;
#pragma unroll
  for (int token = 0; token < TOKENS; token += 8) {
    const float2 own = *reinterpret_cast<const float2*>(scales + token);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      float& total = totals[i / 4][(FIRST + token) / 2 + i % 4];
      total = fmaf(sums[i / 4][token / 2 + i % 4],
                   weight_scales[i / 2] * (i % 2 == 0 ? own.x : own.y), total);
    }
  }
}

// Multiplies a block with the groups of tokens from FIRST on. The last may be half a group.
template <typename S, int FIRST = 0>
__device__ inline void add_block(const typename S::Operands& operands,
                                 const typename S::Control& control, int block, int real_rows,
                                 const BlockWeights& weights, Sums<S::m>& totals) {
  constexpr int tokens = S::m - FIRST < group_tokens ? S::m - FIRST : group_tokens;
  Sums<tokens> sums;
  begin_products();
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    wgmma_e4m3(sums[i % 2], weights.runs[i % 2][i / 2],
               tokens_operand<S>(operands, block, FIRST, i / 2), i >= 2);
  }
  commit_products();
  finish_products();
  pin(sums[0]);
  pin(sums[1]);
  add_scaled<S, FIRST, tokens>(control, block, weights.scales, sums, totals);
  if constexpr (FIRST + tokens < S::m) {
    if (FIRST + tokens < real_rows)
      add_block<S, FIRST + tokens>(operands, control, block, real_rows, weights, totals);
  }
}

template <int TOKENS>
__device__ inline void store_tile(const Problem& p, const Tile& tile, const Sums<TOKENS>& sums) {
  const int lane = threadIdx.x % 32;
  const int column = tile.first_column + threadIdx.x / 4 * 4;
  if (column >= p.n) return;
  const int own_token = lane % 4 * 2;
  uint16_t* const place = p.d + static_cast<size_t>(tile.first_row + own_token) * p.n + column;
  // Puts the slots back in the order of their rows.
  const uint32_t order = 0x3210 ^ 0x2222 * (lane / 8);
#pragma unroll
  for (int pair = 0; pair < TOKENS / 4; ++pair) {
    const int token = pair / 2 * 8 + pair % 2;
    if (own_token + token >= tile.real_rows) continue;
    const int at = pair / 2 * 4 + pair % 2;
    const uint32_t low = pack_bf16(sums[0][at], sums[0][at + 2]);
    const uint32_t high = pack_bf16(sums[1][at], sums[1][at + 2]);
    *reinterpret_cast<uint2*>(place + token * p.n) = {__byte_perm(low, high, order),
                                                      __byte_perm(high, low, order)};
  }
}

template <typename S>
__device__ inline void consume(const Problem& p, const Ring<S>& stages, const SizeTable& table) {
  const int steps = (p.k + S::k - 1) / S::k;
  RingPosition ring;
  while (true) {
    Sums<S::m> totals = {};
    uint4 scale_chunks[4] = {};
    Tile tile;
    for (int step = 0; step < steps; ++step, ring.advance(stages.size)) {
      // The shuffles show the compiler that a warp's lanes agree.
      const int stage = __shfl_sync(~0U, ring.stage, 0);
      auto& control = stages.controls[stage];
      control.full.wait(ring.parity);
      tile = control.tile;
      tile.real_rows = __shfl_sync(~0U, tile.real_rows, 0);
      if (tile.real_rows < 0) return;
      if constexpr (S::type == fp4) next_fp4_scales<S>(control, step, scale_chunks);
#pragma unroll
      for (int block = 0; block < S::blocks; ++block) {
        if (block > 0 && (step * S::blocks + block) * 128 >= p.k) break;
        const auto& operands = stages.operands[stage];
        BlockWeights weights = S::type == fp8
                                   ? load_fp8_weights<S>(operands, control, block)
                                   : load_fp4_weights<S>(operands, scale_chunks, block, table);
        pin(weights.runs[0]);
        pin(weights.runs[1]);
        add_block<S>(operands, control, block, tile.real_rows, weights, totals);
      }
      control.empty.arrive();
    }
    store_tile<S::m>(p, tile, totals);
  }
}

// BLOCK_N threads consume. With two warpgroups of them, the producer has a third, whose registers
// they take; with one, it is a single warp, and two blocks share an SM. `tickets` holds a zero.
template <Weights TYPE, int BLOCK_M, int BLOCK_N, int BLOCK_K>
__global__ void __launch_bounds__(BLOCK_N == 256 ? 384 : 160, 256 / BLOCK_N)
    moe_wgmma(const Problem p, int stage_count, unsigned* tickets,
              const __grid_constant__ TensorMap weights,
              const __grid_constant__ TensorMap activations) {
  using S = Shape<TYPE, BLOCK_M, BLOCK_N, BLOCK_K, 32, TYPE == fp4>;
  static_assert((TYPE == fp8 || (TYPE == fp4 && S::blocks == 2)) && BLOCK_M % box_rows == 0);
  if (threadIdx.x == 0) weights.prefetch();
  if (threadIdx.x == 0) activations.prefetch();
  const Ring<S> stages(p, stage_count);
  auto& table = reinterpret_cast<SizeTable&>(stages.counts[(2 * p.experts + 3) / 4 * 4]);
  if constexpr (TYPE == fp4) table.fill();
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (warp >= S::consumers) {
    if constexpr (BLOCK_N == 256) shrink_registers_to<56>();
    if (warp == S::consumers)
      produce<S, tma_boxes>(p, stages, &weights, &activations, true, tickets);
  } else {
    if constexpr (BLOCK_N == 256) grow_registers_to<224>();
    consume<S>(p, stages, table);
  }
}
