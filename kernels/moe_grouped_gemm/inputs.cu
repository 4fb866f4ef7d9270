// The grouped GEMM's inputs: the routing, the rows' layout, and quantised operands.

#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include <cmath>

#include "../common/random.cuh"
#include "../common/small_floats.h"

enum Weights { bf16, fp8, fp4 };
enum Routing { uniform, zipf, same };

constexpr int most_topk = 32;

__device__ int round_up(int value, int step) { return (value + step - 1) / step * step; }

// One block. Each token draws experts until it has `topk` different ones. `expert_rows` is the
// masked layout's room for each expert, or 0 for the contiguous layout.
template <Routing ROUTING>
__global__ void route(int* counts, long long* rows, long long* active, int tokens, int experts,
                      int topk, int align, int expert_rows, uint64_t seed) {
  for (int token = threadIdx.x; token < tokens; token += blockDim.x) {
    int chosen[most_topk];
    for (int found = 0, draw = 0; found < topk; ++draw) {
      const Random random(stream_of(seed, 0), static_cast<uint64_t>(token) << 32 | draw);
      // Under zipf, an expert's chance falls as 1 / rank.
      const int expert =
          ROUTING == same ? draw
          : ROUTING == uniform
              ? random.below(experts)
              : min(static_cast<int>(powf(experts + 1, random.share())), experts) - 1;
      bool is_new = true;
      for (int i = 0; i < found; ++i) is_new &= chosen[i] != expert;
      if (is_new) atomicAdd(&counts[chosen[found++] = expert], 1);
    }
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  long long padded = 0;
  for (int expert = 0; expert < experts; ++expert) {
    padded += expert_rows > 0 ? expert_rows : round_up(counts[expert], align);
    *active += counts[expert] > 0;
  }
  *rows = padded > 0 ? padded : align;
}

// A block per expert. `origins` numbers each real row in a way that no layout changes.
__global__ void lay_out(const int* counts, int* m_indices, int* origins, unsigned char* is_real,
                        int align, int expert_rows, int tokens) {
  const int expert = blockIdx.x;
  int first = expert * expert_rows;
  for (int other = 0; other < expert && expert_rows == 0; ++other)
    first += round_up(counts[other], align);
  for (int i = threadIdx.x; i < counts[expert]; i += blockDim.x) {
    m_indices[first + i] = expert;
    origins[first + i] = expert * tokens + i;
    is_real[first + i] = 1;
  }
}

__device__ float block_max(float value) {
  __shared__ unsigned most;
  if (threadIdx.x == 0) most = 0;
  __syncthreads();
  atomicMax(&most, __reduce_max_sync(~0U, __float_as_uint(fabsf(value))));
  __syncthreads();
  return __uint_as_float(most);
}

// Blocks differ in size, so that a scale taken from the wrong one shows.
__device__ float block_gain(uint64_t seed, long long block) {
  return exp2f(Random(stream_of(seed, 3), block).between(-1, 1));
}

__device__ float fp8_scale(float amax) { return fmaxf(amax, 1e-4F) / 448; }

// A block of 128 threads per row and 128 columns of `lda`. Padding holds NaN.
template <Weights TYPE>
__global__ void fill_activations(void* a, float* sfa, const int* origins, int k, int lda,
                                 uint64_t seed) {
  const long long row = blockIdx.x;
  const long long origin = origins[row];
  const int column = blockIdx.y * 128 + threadIdx.x;
  const int k_blocks = (k + 127) / 128;
  const bool is_real = origin >= 0 && column < k;
  const float x = is_real ? Random(stream_of(seed, 1), origin * k + column).normal() *
                                block_gain(~seed, origin * k_blocks + blockIdx.y)
                          : 0;
  if constexpr (TYPE == bf16) {
    if (column < lda) static_cast<__nv_bfloat16*>(a)[row * lda + column] = is_real ? x : NAN;
  } else {
    const float scale = fp8_scale(block_max(x));
    if (column < lda)
      static_cast<__nv_fp8_e4m3*>(a)[row * lda + column] = __nv_fp8_e4m3(is_real ? x / scale : NAN);
    if (blockIdx.y < k_blocks) sfa[row * k_blocks + blockIdx.y] = origin >= 0 ? scale : NAN;
  }
}

// A block of 128 threads per 128 x 128 weights, sized so that outputs are near 1. Experts without a
// row stay zero, which saves most of the time at few tokens.
template <Weights TYPE>
__global__ void fill_weights(void* b, void* sfb, const int* counts, int n, int k, uint64_t seed) {
  if (counts[blockIdx.z] == 0) return;
  const long long first_row = static_cast<long long>(blockIdx.z) * n + blockIdx.y * 128;
  const int rows = min(128, n - static_cast<int>(blockIdx.y) * 128);
  const int column = blockIdx.x * 128 + threadIdx.x;
  const long long block =
      (static_cast<long long>(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const float gain = block_gain(seed, block) * rsqrtf(k);
  const uint64_t stream = stream_of(seed, 2);
  const auto place = [&](int row) { return (first_row + row) * k + column; };
  const auto weight = [&](int row) {
    return column < k ? gain * Random(stream, place(row)).normal() : 0;
  };
  float scale = 0;
  if constexpr (TYPE == fp8) {
    for (int row = 0; row < rows; ++row) scale = fmaxf(scale, fabsf(weight(row)));
    static_cast<float*>(sfb)[block] = scale = fp8_scale(block_max(scale));
  }
  for (int row = 0; row < rows && column < k; ++row) {
    const float x = weight(row);
    if constexpr (TYPE == bf16) static_cast<__nv_bfloat16*>(b)[place(row)] = x;
    if constexpr (TYPE == fp8)
      static_cast<__nv_fp8_e4m3*>(b)[place(row)] = __nv_fp8_e4m3(x / scale);
    if constexpr (TYPE == fp4) {
      const float amax = __uint_as_float(__reduce_max_sync(~0U, __float_as_uint(fabsf(x))));
      const int exponent = small_floats::ue8m0_code(amax / 6);
      const int code = small_floats::e2m1_code(ldexpf(x, 127 - exponent));
      static_cast<unsigned char*>(sfb)[place(row) / 32] = exponent;
      const int next = __shfl_down_sync(~0U, code, 1);
      if (column % 2 == 0) static_cast<unsigned char*>(b)[place(row) / 2] = code + 16 * next;
    }
  }
}
