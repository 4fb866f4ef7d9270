// The grouped GEMM's reference on the GPU: a warp per output.

#include <cuda_bf16.h>

#include "reference_sum.h"

using namespace moe_reference;

template <Weights TYPE>
__global__ void moe_reference_rows(const Operands operands, const int* m_indices,
                                   __nv_bfloat16* d) {
  const long long row = blockIdx.x;
  if (m_indices[row] < 0) return;
  __shared__ ByteValues values[256];
  values[threadIdx.x] = values_of(threadIdx.x);
  __syncthreads();
  for (int n = blockIdx.y * 8 + threadIdx.x / 32; n < operands.n; n += gridDim.y * 8) {
    double total = sum(TYPE, operands, values, m_indices[row], row, n, threadIdx.x % 32, 32);
    for (int step = 16; step > 0; step /= 2) total += __shfl_xor_sync(~0U, total, step);
    if (threadIdx.x % 32 == 0) d[row * operands.n + n] = __double2bfloat16(total);
  }
}
