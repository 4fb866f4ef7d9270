// The indexer on tensor cores, for few tokens of many heads. A block takes a few keys for one
// token, so that even one token fills the card. Its warps share out the heads, which are the
// products' columns, and every load is in flight before the first is needed. Operands lie as in
// mma.cu.

#include "pieces.cuh"

template <KeyType TYPE, int KEYS, int WARPS>
__global__ void __launch_bounds__(32 * WARPS) indexer_mma_heads(const Problem whole) {
  const Problem p = whole.own_stream<TYPE>();
  const int warp = threadIdx.x / 32;
  const int g = threadIdx.x % 32 / 4;
  const int t = threadIdx.x % 4;
  const int token = blockIdx.y;
  const int first_key = blockIdx.x * KEYS;
  const int own_key = first_key + threadIdx.x;
  const bool stores = threadIdx.x < KEYS && own_key < p.keys;
  const __half mask = stores ? __ldcs(p.mask + p.score(token, own_key)) : __half{};
  uint4 keys[KEYS / 8][pieces];
#pragma unroll
  for (int i = 0; i < KEYS / 8 * pieces; ++i) {
    keys[i / pieces][i % pieces] =
        load_piece<TYPE>(p.key<TYPE>(first_key + i / pieces * 8 + g), i % pieces * 4 + t);
  }

  float sums[KEYS / 8] = {};
#pragma unroll 1
  for (int first_head = 8 * warp; first_head < p.heads; first_head += 8 * WARPS) {
    // A column past the last head repeats it, with no weight.
    const auto weight_of = [&](int head) {
      return head < p.heads ? __ldg(p.w + p.row(token, head)) : 0;
    };
    const float weights[] = {weight_of(first_head + 2 * t), weight_of(first_head + 2 * t + 1)};
    const int head = min(first_head + g, p.heads - 1);
    float dots[KEYS / 16][4] = {};
#pragma unroll
    for (int piece = 0; piece < pieces; ++piece) {
      const uint4 b = narrow(p.query(token, head, piece * 8 + 2 * t),
                             p.query(token, head, piece * 8 + 2 * t + 1));
#pragma unroll
      for (int m = 0; m < KEYS / 16; ++m) {
        const uint4 upper = keys[2 * m][piece];
        const uint4 lower = keys[2 * m + 1][piece];
        mma_f16(dots[m], {upper.x, lower.x, upper.y, lower.y}, b.x, b.y);
        mma_f16(dots[m], {upper.z, lower.z, upper.w, lower.w}, b.z, b.w);
      }
    }
#pragma unroll
    for (int i = 0; i < KEYS / 4; ++i)
      sums[i / 2] = fmaf(weights[i % 2], fmaxf(dots[i / 4][i % 4], 0), sums[i / 2]);
  }

  __shared__ float4 parts[WARPS][KEYS];
#pragma unroll
  for (int i = 0; i < KEYS / 8; ++i) reinterpret_cast<float*>(&parts[warp][8 * i + g])[t] = sums[i];
  __syncthreads();
  if (!stores) return;
  float sum = 0;
#pragma unroll
  for (int other = 0; other < WARPS; ++other) {
    const float4 part = parts[other][threadIdx.x];
    sum += part.x + part.y + (part.z + part.w);
  }
  __stcs(p.out + p.score(token, own_key), sum + __half2float(mask));
}
