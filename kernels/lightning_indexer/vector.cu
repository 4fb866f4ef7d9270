// A warp scores a few keys for one token; its lanes split each dot product.

#include "problem.cuh"

template <KeyType TYPE, int WARP_KEYS, bool SUM_TOGETHER>
__global__ void __launch_bounds__(256) indexer_vector(const Problem whole) {
  const Problem p = whole.own_stream<TYPE>();
  const int lane = threadIdx.x % 32;
  const int token = blockIdx.y;
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * WARP_KEYS;
  if (first >= p.keys) return;
  constexpr int lanes_per_key = 32 / WARP_KEYS;
  const int own = lane / lanes_per_key;

  float4 keys[WARP_KEYS];
#pragma unroll
  for (int i = 0; i < WARP_KEYS; ++i) keys[i] = load_quad<TYPE>(p.key<TYPE>(first + i), lane);
  const size_t place = p.score(token, min(first + own, p.keys - 1));
  const float mask = __half2float(__ldcs(p.mask + place));

  float sum = 0;
#pragma unroll 4
  for (int head = 0; head < p.heads; ++head) {
    const float4 query = TYPE == e4m3 ? load_e4m3_quad(p.q, p.row(token, head) * size_t{32} + lane)
                                      : p.query(token, head, lane);
    float dots[WARP_KEYS];
#pragma unroll
    for (int i = 0; i < WARP_KEYS; ++i) dots[i] = add_dot(0, query, keys[i]);
    if constexpr (SUM_TOGETHER) {
      sum_together<32>(dots);
    } else {
#pragma unroll
      for (int i = 0; i < WARP_KEYS; ++i) {
        const float dot = warp_sum(dots[i]);
        if (i == own) dots[0] = dot;
      }
    }
    sum = fmaf(__ldg(p.w + p.row(token, head)), fmaxf(dots[0], 0), sum);
  }
  if (lane % lanes_per_key == 0 && first + own < p.keys) __stcs(p.out + place, sum + mask);
}
