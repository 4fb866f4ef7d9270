#pragma once

// The pieces in which the tensor-core forms read keys and masks, and write scores.

#include "../common/mma.cuh"
#include "problem.cuh"

constexpr int pieces = head_size / 32;

__device__ inline uint4 narrow(float4 low, float4 high) {
  return {pack_f16(low.x, low.y), pack_f16(low.z, low.w), pack_f16(high.x, high.y),
          pack_f16(high.z, high.w)};
}

template <KeyType TYPE>
__device__ inline uint4 load_piece(const uint8_t* key, int piece) {
  if constexpr (TYPE == f16) return __ldg(reinterpret_cast<const uint4*>(key) + piece);
  return narrow(load_quad<TYPE>(key, 2 * piece), load_quad<TYPE>(key, 2 * piece + 1));
}

// Four neighbouring scores of one token. ALIGNED says that rows hold whole fours.
template <bool ALIGNED>
__device__ inline uint2 load_mask(const Problem& p, int token, int key) {
  const __half* row = p.mask + p.score(min(token, p.tokens - 1), 0);
  if constexpr (ALIGNED) return __ldcs(reinterpret_cast<const uint2*>(row + min(key, p.keys - 4)));
  const auto at = [&](int i) -> uint32_t {
    return __half_as_ushort(__ldg(row + min(key + i, p.keys - 1)));
  };
  return {at(0) | at(1) << 16, at(2) | at(3) << 16};
}

template <bool ALIGNED>
__device__ inline void store_scores(const Problem& p, int token, int key, float4 scores) {
  if (token >= p.tokens || key >= p.keys) return;
  float* place = p.out + p.score(token, key);
  if constexpr (ALIGNED) {
    __stcs(reinterpret_cast<float4*>(place), scores);
  } else {
    const float each[] = {scores.x, scores.y, scores.z, scores.w};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (key + i < p.keys) place[i] = each[i];
    }
  }
}
