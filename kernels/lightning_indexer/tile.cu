// A block stages keys and queries in shared memory, and each thread computes whole dot products.

#include "problem.cuh"

// Four values of a staged key.
using half_keys = uint2;
using float_keys = float4;

constexpr int quads = head_size / 4;
constexpr int key_stride = quads + 1;  // Neighbouring lanes then read other banks.

template <KeyType TYPE, typename Staged, int KEYS, int TOKENS, int THREAD_KEYS, int THREAD_TOKENS,
          int PASS_HEADS, int UNROLL, int SM_THREADS,
          int THREADS = KEYS / THREAD_KEYS* TOKENS / THREAD_TOKENS>
__global__ void __launch_bounds__(THREADS, SM_THREADS > THREADS ? SM_THREADS / THREADS : 1)
    indexer_tile(const Problem whole) {
  static_assert(TYPE == f16 || sizeof(Staged) == sizeof(float4), "only f16 keys fit in halves");
  extern __shared__ float4 queries[];  // By token, head and quad.
  Staged* const keys = reinterpret_cast<Staged*>(queries + TOKENS * PASS_HEADS * quads);
  const Problem p = whole.own_stream<TYPE>();
  const int first_key = blockIdx.x * KEYS;
  const int first_token = blockIdx.y * TOKENS;
  constexpr int key_lanes = KEYS / THREAD_KEYS;
  const int own_key = threadIdx.x % key_lanes;
  const int own_token = threadIdx.x / key_lanes * THREAD_TOKENS;

#pragma unroll 16
  for (int done = 0; done < KEYS * quads; done += THREADS) {
    const int key = (done + threadIdx.x) / quads;
    const int quad = threadIdx.x % quads;
    const uint8_t* source = p.key<TYPE>(first_key + key);
    if constexpr (sizeof(Staged) == sizeof(uint2)) {
      keys[key * key_stride + quad] = __ldg(reinterpret_cast<const uint2*>(source) + quad);
    } else {
      keys[key * key_stride + quad] = load_quad<TYPE>(source, quad);
    }
  }

  float sums[THREAD_TOKENS][THREAD_KEYS] = {};
#pragma unroll 1
  for (int first_head = 0; first_head < p.heads; first_head += PASS_HEADS) {
    if (first_head > 0) __syncthreads();
#pragma unroll 8
    for (int done = 0; done < TOKENS * PASS_HEADS * quads; done += THREADS) {
      const int row = (done + threadIdx.x) / quads;
      queries[done + threadIdx.x] = p.query(first_token + row / PASS_HEADS,
                                            first_head + row % PASS_HEADS, threadIdx.x % quads);
    }
    __syncthreads();

    float dots[THREAD_TOKENS * PASS_HEADS][THREAD_KEYS] = {};
#pragma unroll UNROLL
    for (int quad = 0; quad < quads; ++quad) {
      float4 held[THREAD_KEYS];
#pragma unroll
      for (int j = 0; j < THREAD_KEYS; ++j)
        held[j] = widen(keys[(own_key + j * key_lanes) * key_stride + quad]);
#pragma unroll
      for (int row = 0; row < THREAD_TOKENS * PASS_HEADS; ++row) {
        const float4 query = queries[(own_token * PASS_HEADS + row) * quads + quad];
#pragma unroll
        for (int j = 0; j < THREAD_KEYS; ++j) dots[row][j] = add_dot(dots[row][j], query, held[j]);
      }
    }
#pragma unroll
    for (int row = 0; row < THREAD_TOKENS * PASS_HEADS; ++row) {
      const int t = row / PASS_HEADS;
      const float weight =
          __ldg(p.w + p.row(first_token + own_token + t, first_head + row % PASS_HEADS));
#pragma unroll
      for (int j = 0; j < THREAD_KEYS; ++j)
        sums[t][j] = fmaf(weight, fmaxf(dots[row][j], 0), sums[t][j]);
    }
  }

  // All of the mask is read first: a store could alias it, and would make each load wait its turn.
  const auto for_each_score = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < THREAD_TOKENS * THREAD_KEYS; ++i) {
      const int token = first_token + own_token + i / THREAD_KEYS;
      const int key = first_key + own_key + i % THREAD_KEYS * key_lanes;
      visit(sums[i / THREAD_KEYS][i % THREAD_KEYS], token, key);
    }
  };
  for_each_score([&](float& sum, int token, int key) {
    sum += __half2float(__ldcs(p.mask + p.score(min(token, p.tokens - 1), min(key, p.keys - 1))));
  });
  for_each_score([&](float sum, int token, int key) {
    if (token < p.tokens && key < p.keys) __stcs(p.out + p.score(token, key), sum);
  });
}
