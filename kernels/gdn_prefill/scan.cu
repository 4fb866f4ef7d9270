// The gated delta rule token by token. A warp keeps rows of the state in registers, and fetches
// each query and key for itself.

#include "../common/mma.cuh"
#include "../common/pipeline.cuh"
#include "../common/warp_sums.cuh"
#include "problem.cuh"

// A lane's part of a query or a key.
__device__ inline float4 load_four(const f32* vector) {
  return __ldg(reinterpret_cast<const float4*>(vector) + threadIdx.x % 32);
}

__device__ inline float4 load_four(const bf16* vector) {
  const uint2 pairs = __ldg(reinterpret_cast<const uint2*>(vector) + threadIdx.x % 32);
  const float2 low = unpack_bf16(pairs.x);
  const float2 high = unpack_bf16(pairs.y);
  return {low.x, low.y, high.x, high.y};
}

template <int ROWS>
struct Token {
  float4 q;
  float4 k;
  float v[ROWS];
  float g;
  float beta;

  template <typename Element>
  __device__ Token(const ProblemOf<Element>& p, int token, int first_row)
      : q(load_four(p.q + p.key_at(token))),
        k(load_four(p.k + p.key_at(token))),
        g(__ldg(p.g + p.gate_at(token))),
        beta(__ldg(p.beta + p.gate_at(token))) {
#pragma unroll
    for (int r = 0; r < ROWS; ++r) v[r] = __ldg(p.v + p.value_at(token) + first_row + r);
  }
};

// The blocks of a head together bring all of a token into L2, long before they need it.
template <typename Element>
__device__ inline void prefetch_token(const ProblemOf<Element>& p, int token, int first_row) {
  prefetch_to_l2(p.q + p.key_at(token) + first_row);
  prefetch_to_l2(p.k + p.key_at(token) + first_row);
  prefetch_to_l2(p.v + p.value_at(token) + first_row);
  prefetch_to_l2(p.g + p.gate_at(token));
  prefetch_to_l2(p.beta + p.gate_at(token));
}

template <int ROWS, typename Element = f32>
__global__ void __launch_bounds__(256, ROWS == 1 ? 4 : 2)
    prefill_scan(const ProblemOf<Element> whole) {
  const auto p = whole.own_head();
  const int lane = threadIdx.x % 32;
  const int first_row = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * ROWS;
  float4 state[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS; ++r)
    state[r] = reinterpret_cast<const float4*>(p.s0 + (first_row + r) * head_size)[lane];

  // The next token is read while this one's sums pass between the lanes.
  Token<ROWS> next(p, 0, first_row);
  if (threadIdx.x < 32) prefetch_token(p, min(lane, p.tokens - 1), first_row);
#pragma unroll 2
  for (int token = 0; token < p.tokens; ++token) {
    const Token<ROWS> now = next;
    next = Token<ROWS>(p, min(token + 1, p.tokens - 1), first_row);
    if (token % 32 == 0 && threadIdx.x < 32)
      prefetch_token(p, min(token + 32 + lane, p.tokens - 1), first_row);
    const float decay = __expf(now.g);
    float outputs[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      float4& s = state[r];
      const float news = now.beta * (now.v[r] - decay * warp_sum(add_dot(0, s, now.k)));
      s = {fmaf(news, now.k.x, decay * s.x), fmaf(news, now.k.y, decay * s.y),
           fmaf(news, now.k.z, decay * s.z), fmaf(news, now.k.w, decay * s.w)};
      outputs[r] = add_dot(0, s, now.q);
    }
    sum_together<32>(outputs);
    if (lane % (32 / ROWS) == 0)
      p.o[p.value_at(token) + first_row + lane / (32 / ROWS)] = p.scale * outputs[0];
  }
#pragma unroll
  for (int r = 0; r < ROWS; ++r)
    reinterpret_cast<float4*>(p.s1 + (first_row + r) * head_size)[lane] = state[r];
}
