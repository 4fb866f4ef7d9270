#pragma once

// The prefill's arguments. In every kernel the grid's y is the value head, and z the sequence.

#include <cuda_bf16.h>

#include <cstdint>

constexpr int head_size = 128;

// The values of the axis `dtype`. Gates and states are always float.
using f32 = float;
using bf16 = __nv_bfloat16;

template <typename Element>
struct ProblemOf {
  const Element* q;
  const Element* k;
  const Element* v;
  const float* g;
  const float* beta;
  const float* s0;
  float* s1;
  Element* o;
  int tokens;
  int heads;
  int value_heads;
  int is_tiled;
  float scale;

  __device__ int head() const {
    return is_tiled ? blockIdx.y % heads : blockIdx.y / (value_heads / heads);
  }

  // Among the value heads that read the same queries and keys.
  __device__ int place_in_head() const {
    return is_tiled ? blockIdx.y / heads : blockIdx.y % (value_heads / heads);
  }

  // Each pointer at this block's own head and first token.
  __device__ ProblemOf own_head() const {
    const size_t first = static_cast<size_t>(blockIdx.z) * tokens;
    const size_t key = (first * heads + head()) * head_size;
    const size_t gate = first * value_heads + blockIdx.y;
    const size_t state =
        (static_cast<size_t>(blockIdx.z) * value_heads + blockIdx.y) * head_size * head_size;
    return {q + key,     k + key,    v + gate * head_size, g + gate,
            beta + gate, s0 + state, s1 + state,           o + gate * head_size,
            tokens,      heads,      value_heads,          is_tiled,
            scale};
  }

  // From a head's first token to another. A sequence's values number less than 2^31.
  __device__ int key_at(int token) const { return token * heads * head_size; }
  __device__ int gate_at(int token) const { return token * value_heads; }
  __device__ int value_at(int token) const { return token * value_heads * head_size; }
};

using Problem = ProblemOf<f32>;

// A warp turns a chunk's gates into their running sums. `gate(i)` is token i's.
template <int CHUNK, typename Gate>
__device__ inline void sum_gates(Gate gate, float* sums) {
  const int lane = threadIdx.x % 32;
  float carried = 0;
#pragma unroll
  for (int first = 0; first < CHUNK; first += 32) {
    float sum = first + lane < CHUNK ? gate(first + lane) : 0;
#pragma unroll
    for (int step = 1; step < min(CHUNK, 32); step *= 2) {
      const float before = __shfl_up_sync(~0U, sum, step);
      if (lane >= step) sum += before;
    }
    if (first + lane < CHUNK) sums[first + lane] = carried + sum;
    if (CHUNK > 32) carried += __shfl_sync(~0U, sum, 31);
  }
}

// Turns y into n, where n_i = y_i - sum over j < i of l[i][j] * n_j. Rows are STRIDE floats apart.
template <int CHUNK, int STRIDE>
__device__ inline void substitute_forward(const float* l, float (&y)[CHUNK]) {
#pragma unroll
  for (int i = 1; i < CHUNK; ++i) {
    float sums[2] = {y[i], 0};
#pragma unroll
    for (int j = 0; j < i; j += 4) {
      const float4 row = *reinterpret_cast<const float4*>(l + i * STRIDE + j);
      const float factors[] = {row.x, row.y, row.z, row.w};
#pragma unroll
      for (int m = 0; m < 4; ++m) {
        if (j + m < i) sums[m % 2] = fmaf(-factors[m], y[j + m], sums[m % 2]);
      }
    }
    y[i] = sums[0] + sums[1];
  }
}
