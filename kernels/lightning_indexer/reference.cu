// The indexer's inputs and its reference on the GPU.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <type_traits>

#include "../common/random.cuh"
#include "reference_score.h"

using indexer_reference::head_size;
using f16 = __half;
using bf16 = __nv_bfloat16;
using f32 = float;

struct q8_0 {
  __half scale;
  signed char codes[32];
};

struct e4m3 {
  __nv_fp8_e4m3 codes[head_size];
  float scale;
};

template <typename Key>
__device__ void store_run(Key* keys, long long run, const float (&values)[32]) {
  for (int i = 0; i < 32; ++i) keys[32 * run + i] = static_cast<Key>(values[i]);
}

__device__ void store_run(q8_0* keys, long long run, const float (&values)[32]) {
  float amax = 0;
  for (const float value : values) amax = fmaxf(amax, fabsf(value));
  const float scale = amax / 127;
  keys[run].scale = __float2half(scale);
  for (int i = 0; i < 32; ++i)
    keys[run].codes[i] = scale == 0 ? 0 : roundf(values[i] * (1 / scale));
}

// Scales differ from key to key, so that one taken from the wrong key shows. Values up to 448 fit.
__device__ void store_run(e4m3* keys, long long run, const float (&values)[32]) {
  const float scale = 1 + run / 4 % 7 * 0.3F;
  keys[run / 4].scale = scale;
  for (int i = 0; i < 32; ++i) keys[run / 4].codes[run % 4 * 32 + i] = __nv_fp8_e4m3(values[i]);
}

template <typename Key>
__device__ double value_at(const Key* keys, long long i) {
  return static_cast<float>(keys[i]);
}

__device__ double value_at(const q8_0* keys, long long i) {
  return static_cast<double>(__half2float(keys[i / 32].scale)) * keys[i / 32].codes[i % 32];
}

__device__ double value_at(const e4m3* keys, long long i) {
  const e4m3& key = keys[i / head_size];
  return static_cast<double>(key.scale) * static_cast<float>(key.codes[i % head_size]);
}

// One thread per 32 values.
template <typename Key>
__global__ void fill_keys(Key* keys, long long runs, float low, float high, uint64_t seed) {
  const long long run = blockIdx.x * 256LL + threadIdx.x;
  if (run >= runs) return;
  float values[32];
  for (int i = 0; i < 32; ++i)
    values[i] = Random(stream_of(seed, 0), 32 * run + i).between(low, high);
  store_run(keys, run, values);
}

enum Mask { causal, mixed, open };

// A mixed mask has finite values, hidden keys, and a last token that sees no key.
template <Mask KIND>
__global__ void fill_mask(__half* mask, long long count, int tokens, int keys, uint64_t seed) {
  const long long i = blockIdx.x * 256LL + threadIdx.x;
  if (i >= count) return;
  const int token = i / keys % tokens;
  const Random random(stream_of(seed, 1), i);
  const bool is_hidden = KIND == causal ? i % keys > keys - tokens + token
                                        : KIND == mixed && (random.below(8) == 0 ||
                                                            (token > 0 && token == tokens - 1));
  mask[i] = __float2half(is_hidden ? -INFINITY : KIND == mixed ? random.between(-4, 4) : 0);
}

template <typename Key>
using Query = std::conditional_t<std::is_same_v<Key, e4m3>, __nv_fp8_e4m3, float>;

// A block takes 32 keys, one per lane, and its warps share out the tokens.
template <typename Key>
__global__ void indexer_reference_scores(const Query<Key>* q, const Key* k, const float* w,
                                         const __half* mask, float* out, int tokens, int keys,
                                         int heads, int masks) {
  __shared__ double staged[head_size][32];
  const long long stream = blockIdx.z;
  const int key = blockIdx.x * 32 + threadIdx.x;
  for (int d = threadIdx.y; d < head_size && key < keys; d += blockDim.y)
    staged[d][threadIdx.x] = value_at(k, (stream * keys + key) * head_size + d);
  __syncthreads();
  for (int t = blockIdx.y * blockDim.y + threadIdx.y; t < tokens && key < keys;
       t += gridDim.y * blockDim.y) {
    const long long row = stream * tokens + t;
    out[row * keys + key] = indexer_reference::score(
        q + row * heads * head_size, w + row * heads, heads,
        [&](int d) { return staged[d][threadIdx.x]; },
        __half2float(mask[(stream % masks * tokens + t) * keys + key]));
  }
}
