// The prefill's inputs and its reference on the GPU.

#include <cuda_bf16.h>

#include "../common/random.cuh"
#include "reference_token.h"

using prefill_reference::head_size;
using f32 = float;
using bf16 = __nv_bfloat16;

// Random vectors of length 1, a warp each.
template <typename Element>
__global__ void fill_directions(Element* vectors, long long count, int are_equal, int buffer,
                                uint64_t seed) {
  const long long vector = blockIdx.x * 8LL + threadIdx.x / 32;
  if (vector >= count) return;
  float x[4];
  float squares = 0;
  for (int i = 0; i < 4; ++i) {
    x[i] = Random(stream_of(seed, buffer),
                  (are_equal ? 0 : vector * head_size) + threadIdx.x % 32 * 4 + i)
               .normal();
    squares += x[i] * x[i];
  }
  for (int step = 16; step > 0; step /= 2) squares += __shfl_xor_sync(~0U, squares, step);
  const float scale = rsqrtf(squares);
  for (int i = 0; i < 4; ++i) vectors[vector * head_size + threadIdx.x % 32 * 4 + i] = x[i] * scale;
}

// A thread per row of a state.
template <typename Element>
__global__ void prefill_reference_scan(const Element* q, const Element* k, const Element* v,
                                       const float* g, const float* beta, const float* s0,
                                       float* s1, Element* o, int tokens, int heads,
                                       int value_heads, int is_tiled, float scale) {
  const int own = blockIdx.x * blockDim.x + threadIdx.x;
  const int value_head = blockIdx.y;
  const long long sequence = blockIdx.z;
  const int head = is_tiled ? value_head % heads : value_head / (value_heads / heads);
  const long long first = ((sequence * value_heads + value_head) * head_size + own) * head_size;
  double row[head_size];
  for (int d = 0; d < head_size; ++d) row[d] = s0[first + d];
  for (long long t = sequence * tokens; t < (sequence + 1) * tokens; ++t) {
    const long long key = (t * heads + head) * head_size;
    const long long gate = t * value_heads + value_head;
    o[gate * head_size + own] = prefill_reference::take_token(
        row, q + key, k + key, float{v[gate * head_size + own]}, g[gate], beta[gate], scale);
  }
  for (int d = 0; d < head_size; ++d) s1[first + d] = row[d];
}
