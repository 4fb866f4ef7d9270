// The indexer on tensor cores, for any number of heads. Keys are the product's rows and stay in
// registers. Its columns are eight tokens of one head, so a thread meets every head of its scores
// and sums them alone.
//
// A dot product may take its terms in any order, so lane t of four holds values 32c + 8t to
// 32c + 8t + 7 of both operands, which load as one piece.

#include "../common/pipeline.cuh"
#include "pieces.cuh"

// A block takes `block_tokens` tokens, and strides over the keys.
template <KeyType TYPE, bool ALIGNED, int WARP_KEYS, int WARPS>
__global__ void __launch_bounds__(32 * WARPS, WARP_KEYS == 32 && WARPS == 4 ? 3 : 1)
    indexer_mma(const Problem whole, int block_tokens) {
  constexpr int runs = WARP_KEYS / 32;  // Each is two products' rows, and four keys of a thread.
  const Problem p = whole.own_stream<TYPE>();
  const int lane = threadIdx.x % 32;
  const int g = lane / 4;
  const int t = lane % 4;
  const int first_token = blockIdx.y * block_tokens;
  const int groups = (min(block_tokens, p.tokens - first_token) + 7) / 8;
  extern __shared__ uint4 queries[];  // By group of eight tokens, head, piece and lane.
  float* const weights = reinterpret_cast<float*>(queries + groups * p.heads * pieces * 32);

  // A product takes four neighbouring registers, which come from two loads. Passing them through an
  // operation that the compiler cannot drop has them moved once, and not before every product.
  const uint32_t zero = p.heads >> 31;
  uint4 keys[2 * runs][2 * pieces];
  const auto load_keys = [&](int first) {
#pragma unroll
    for (int i = 0; i < 2 * runs * pieces; ++i) {
      const int m = i / pieces;
      const int key = first + m / 2 * 32 + 4 * g + m % 2 * 2;
      const uint4 upper = load_piece<TYPE>(p.key<TYPE>(key), i % pieces * 4 + t);
      const uint4 lower = load_piece<TYPE>(p.key<TYPE>(key + 1), i % pieces * 4 + t);
      keys[m][i % pieces * 2] = {upper.x ^ zero, lower.x ^ zero, upper.y ^ zero, lower.y ^ zero};
      keys[m][i % pieces * 2 + 1] = {upper.z ^ zero, lower.z ^ zero, upper.w ^ zero,
                                     lower.w ^ zero};
    }
  };
  int first_key = (blockIdx.x * WARPS + threadIdx.x / 32) * WARP_KEYS;
  load_keys(first_key);

  // The keys leave no registers to unroll the next loop, whose every turn would wait for DRAM.
  const size_t first_row = p.row(first_token, 0);
  const int rows = min(block_tokens, p.tokens - first_token) * p.heads;
  for (int line = threadIdx.x; line < rows * pieces; line += 32 * WARPS) {
    prefetch_to_l2(p.q + first_row * head_size + 32 * line);
    if (32 * line < rows) prefetch_to_l2(p.w + first_row + 32 * line);
  }
  for (int column = threadIdx.x / 32; column < groups * p.heads; column += WARPS) {
    const int token = first_token + column / p.heads * 8 + g;
    const int head = column % p.heads;
#pragma unroll
    for (int piece = 0; piece < pieces; ++piece) {
      queries[(column * pieces + piece) * 32 + lane] = narrow(
          p.query(token, head, piece * 8 + 2 * t), p.query(token, head, piece * 8 + 2 * t + 1));
    }
    if (t == 0) weights[column * 8 + g] = __ldg(p.w + p.row(token, head));
  }
  __syncthreads();

  while (first_key < p.keys) {
#pragma unroll 1
    for (int group = 0; group < groups; ++group) {
      const int token = first_token + 8 * group + 2 * t;
      uint2 masks[runs][2];
#pragma unroll
      for (int i = 0; i < 2 * runs; ++i)
        masks[i / 2][i % 2] = load_mask<ALIGNED>(p, token + i % 2, first_key + i / 2 * 32 + 4 * g);
      // One group's products are too brief to hide a read from DRAM.
      if (const int ahead = 8 * (group + 2) + lane % 8;
          lane < 8 && ahead < block_tokens && first_token + ahead < p.tokens)
        prefetch_to_l2(p.mask + p.score(first_token + ahead, first_key));

      float sums[2 * runs][4] = {};
#pragma unroll 4
      for (int column = group * p.heads; column < (group + 1) * p.heads; ++column) {
        float dots[2 * runs][4] = {};
#pragma unroll
        for (int piece = 0; piece < pieces; ++piece) {
          const uint4 b = queries[(column * pieces + piece) * 32 + lane];
#pragma unroll
          for (int m = 0; m < 2 * runs; ++m) {
            mma_f16(dots[m], keys[m][2 * piece], b.x, b.y);
            mma_f16(dots[m], keys[m][2 * piece + 1], b.z, b.w);
          }
        }
        const float2 weight = reinterpret_cast<const float2*>(weights)[column * 4 + t];
#pragma unroll
        for (int i = 0; i < 8 * runs; ++i) {
          sums[i / 4][i % 4] = fmaf(i % 2 == 0 ? weight.x : weight.y, fmaxf(dots[i / 4][i % 4], 0),
                                    sums[i / 4][i % 4]);
        }
      }
#pragma unroll
      for (int i = 0; i < 2 * runs; ++i) {
        const int run = i / 2;
        const int odd = i % 2;
        const float4 mask = widen(masks[run][odd]);
        store_scores<ALIGNED>(
            p, token + odd, first_key + run * 32 + 4 * g,
            {sums[2 * run][odd] + mask.x, sums[2 * run][2 + odd] + mask.y,
             sums[2 * run + 1][odd] + mask.z, sums[2 * run + 1][2 + odd] + mask.w});
      }
    }
    first_key += gridDim.x * WARPS * WARP_KEYS;
    if (first_key < p.keys) load_keys(first_key);
  }
}
