// A block stages keys and queries in shared memory, and each thread computes whole dot products.

#include "../common/pipeline.cuh"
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
  float* const weights = reinterpret_cast<float*>(queries + TOKENS * PASS_HEADS * quads);
  Staged* const keys = reinterpret_cast<Staged*>(weights + TOKENS * PASS_HEADS);
  const Problem p = whole.own_stream<TYPE>();
  const int first_key = blockIdx.x * KEYS;
  const int first_token = blockIdx.y * TOKENS;
  constexpr int key_lanes = KEYS / THREAD_KEYS;
  const int own_key = threadIdx.x % key_lanes;
  const int own_token = threadIdx.x / key_lanes * THREAD_TOKENS;

  // A warp copies a row at a time. Rows past the end are left out: their scores are never stored.
  constexpr int warps = THREADS / 32;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const auto request_queries = [&](int first_head) {
    const float* source =
        p.q + static_cast<size_t>(p.row(first_token + warp, first_head)) * head_size + 4 * lane;
    const uint32_t place = shared_offset(queries + warp * PASS_HEADS * quads + lane);
#pragma unroll
    for (int done = 0; done < TOKENS; done += warps, source += warps * p.heads * head_size) {
      if (done + warp >= min(TOKENS, p.tokens - first_token)) break;
#pragma unroll
      for (int head = 0; head < PASS_HEADS; ++head)
        copy_async<16>(place + (done * PASS_HEADS + head) * quads * 16, source + head * head_size);
    }
#pragma unroll 1
    for (int row = threadIdx.x; row < TOKENS * PASS_HEADS; row += THREADS) {
      copy_async<4>(shared_offset(weights + row),
                    p.w + p.row(first_token + row / PASS_HEADS, first_head + row % PASS_HEADS));
    }
  };
  request_queries(0);
  if constexpr (sizeof(Staged) == sizeof(uint2)) {
    const uint8_t* source = p.key<TYPE>(first_key + warp) + 8 * lane;
    const uint32_t place = shared_offset(keys + warp * key_stride + lane);
#pragma unroll
    for (int done = 0; done < KEYS; done += warps) {
      if (done < p.keys - first_key - warp)
        copy_async<8>(place + done * key_stride * 8, source + done * key_bytes<TYPE>);
    }
  } else {
#pragma unroll 16
    for (int done = 0; done < KEYS; done += warps)
      keys[(done + warp) * key_stride + lane] =
          load_quad<TYPE>(p.key<TYPE>(first_key + done + warp), lane);
  }
  constexpr int mask_lines = KEYS / 64;  // Per token.
#pragma unroll 1
  for (int line = threadIdx.x; line < TOKENS * mask_lines; line += THREADS) {
    prefetch_to_l2(p.mask + p.score(min(first_token + line / mask_lines, p.tokens - 1),
                                    min(first_key + line % mask_lines * 64, p.keys - 1)));
  }

  float sums[THREAD_TOKENS][THREAD_KEYS] = {};
#pragma unroll 1
  for (int first_head = 0; first_head < p.heads; first_head += PASS_HEADS) {
    if (first_head > 0) {
      __syncthreads();
      request_queries(first_head);
    }
    wait_for_copies();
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
      const float weight = weights[own_token * PASS_HEADS + row];
#pragma unroll
      for (int j = 0; j < THREAD_KEYS; ++j)
        sums[t][j] = fmaf(weight, fmaxf(dots[row][j], 0), sums[t][j]);
    }
  }

  // All of the mask is read first: a store could alias it, and would make each load wait its turn.
  const auto for_each_score = [&](auto* scores, auto visit) {
    scores += p.score(first_token + own_token, first_key + own_key);
#pragma unroll
    for (int t = 0; t < THREAD_TOKENS; ++t, scores += p.keys) {
      const int keys_left =
          first_token + own_token + t < p.tokens ? p.keys - first_key - own_key : 0;
#pragma unroll
      for (int j = 0; j < THREAD_KEYS; ++j)
        visit(sums[t][j], scores + j * key_lanes, j * key_lanes < keys_left);
    }
  };
  for_each_score(p.mask, [](float& sum, const __half* mask, bool exists) {
    sum += __half2float(exists ? __ldcs(mask) : __half{});
  });
  for_each_score(p.out, [](float sum, float* out, bool exists) {
    if (exists) __stcs(out, sum);
  });
}
