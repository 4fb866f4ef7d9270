// The grouped GEMM for rows of any length and alignment: a warp per output, with plain FMAs.

#include "../common/mma.cuh"
#include "../common/warp_sums.cuh"
#include "problem.cuh"

__device__ inline float half_value(uint32_t bits) { return __half2float(__ushort_as_half(bits)); }

__device__ inline float bf16_value(const uint8_t* values, size_t i) {
  return __uint_as_float(reinterpret_cast<const uint16_t*>(values)[i] << 16);
}

template <Weights TYPE>
__global__ void __launch_bounds__(256) moe_plain(const Problem p) {
  const size_t row = blockIdx.x;
  const int column = blockIdx.y * 8 + threadIdx.x / 32;
  const int expert = p.expert_rows == 0 ? p.m_indices[row] : row / p.expert_rows;
  if (expert < 0 || column >= p.n ||
      (p.expert_rows > 0 && row % p.expert_rows >= p.masked_m[expert]))
    return;
  const size_t first = (static_cast<size_t>(expert) * p.n + column) * p.k;
  float sum = 0;
  for (int k = threadIdx.x % 32; k < p.k; k += 32) {
    if constexpr (TYPE == bf16) {
      sum = fmaf(bf16_value(p.a, row * p.lda + k), bf16_value(p.b, first + k), sum);
    } else {
      const float a =
          half_value(widen_e4m3(p.a[row * p.lda + k])) * p.sfa[row * p.k_blocks() + k / 128];
      if constexpr (TYPE == fp8) {
        sum = fmaf(
            a, half_value(widen_e4m3(p.b[first + k])) * p.fp8_scales(expert, column)[k / 128], sum);
      } else {
        const uint32_t code = p.b[(first + k) / 2] >> k % 2 * 4;
        sum = fmaf(a,
                   ldexpf(half_value((code & 8) << 12 | (code & 7) << 9),
                          p.sfb[(first + k) / 32] - 127 + 14),
                   sum);
      }
    }
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) p.d[row * p.n + column] = pack_bf16(sum, 0);
}
