#pragma once

// What the indexer's kernels share: their arguments, and reading keys of each type.

#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>

#include "../common/warp_sums.cuh"

constexpr int head_size = 128;

// An e4m3 key is 128 codes and then a float scale, which is not negative. Its queries are e4m3 too;
// all others' are float.
enum KeyType { f16, bf16, f32, q8_0, e4m3 };

template <KeyType TYPE>
constexpr int key_bytes = TYPE == q8_0   ? 4 * 34
                          : TYPE == e4m3 ? head_size + 4
                          : TYPE == f32  ? 4 * head_size
                                         : 2 * head_size;

struct Problem {
  const float* q;
  const uint8_t* k;
  const float* w;
  const __half* mask;
  float* out;
  int tokens;
  int keys;
  int heads;
  int masks;

  // The part of the stream that the grid's z names.
  template <KeyType TYPE>
  __device__ Problem own_stream() const {
    const size_t stream = blockIdx.z;
    const size_t scores = static_cast<size_t>(tokens) * keys;
    return {q + stream * tokens * heads * (TYPE == e4m3 ? head_size / 4 : head_size),
            k + stream * keys * key_bytes<TYPE>,
            w + stream * tokens * heads,
            mask + (masks == 1 ? 0 : blockIdx.z % masks) * scores,
            out + stream * scores,
            tokens,
            keys,
            heads,
            masks};
  }

  // Past the end, these repeat the last token or key; such scores are never stored.
  __device__ int row(int token, int head) const { return min(token, tokens - 1) * heads + head; }
  __device__ float4 query(int token, int head, int quad) const {
    return __ldg(
        reinterpret_cast<const float4*>(q + static_cast<size_t>(row(token, head)) * head_size) +
        quad);
  }

  template <KeyType TYPE>
  __device__ const uint8_t* key(int position) const {
    return k + static_cast<size_t>(min(position, keys - 1)) * key_bytes<TYPE>;
  }

  __device__ size_t score(int token, int key) const {
    return static_cast<size_t>(token) * keys + key;
  }
};

__device__ inline float4 widen(uint2 halves) {
  const float2 low = __half22float2(reinterpret_cast<const __half2&>(halves.x));
  const float2 high = __half22float2(reinterpret_cast<const __half2&>(halves.y));
  return {low.x, low.y, high.x, high.y};
}

__device__ inline float4 widen(float4 floats) { return floats; }

__device__ inline float4 load_e4m3_quad(const void* codes, size_t quad) {
  __nv_fp8x4_e4m3 four;
  four.__x = __ldg(static_cast<const uint32_t*>(codes) + quad);
  return static_cast<float4>(four);
}

// Values 4 * quad to 4 * quad + 3 of a key.
template <KeyType TYPE>
__device__ inline float4 load_quad(const uint8_t* key, int quad) {
  if constexpr (TYPE == f32) {
    return __ldg(reinterpret_cast<const float4*>(key) + quad);
  } else if constexpr (TYPE == e4m3) {
    const float4 codes = load_e4m3_quad(key, quad);
    const float scale = __ldg(reinterpret_cast<const float*>(key + head_size));
    return {scale * codes.x, scale * codes.y, scale * codes.z, scale * codes.w};
  } else if constexpr (TYPE == q8_0) {
    // Blocks of 34 bytes are aligned to only two.
    const auto* block = reinterpret_cast<const char2*>(key + quad / 8 * 34);
    const float scale = __half2float(__ldg(reinterpret_cast<const __half*>(block)));
    const char2 low = __ldg(block + 1 + quad % 8 * 2);
    const char2 high = __ldg(block + 2 + quad % 8 * 2);
    return {scale * low.x, scale * low.y, scale * high.x, scale * high.y};
  } else {
    const uint2 pairs = __ldg(reinterpret_cast<const uint2*>(key) + quad);
    if constexpr (TYPE == f16) return widen(pairs);
    return {__uint_as_float(pairs.x << 16), __uint_as_float(pairs.x & 0xFFFF0000),
            __uint_as_float(pairs.y << 16), __uint_as_float(pairs.y & 0xFFFF0000)};
  }
}
