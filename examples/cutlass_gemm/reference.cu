#include <cuda_bf16.h>

// A thread for each element of D. Blocks of 16 x 16 pass their operands through shared memory.
__global__ void reference(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* d, int m,
                          int n, int k) {
  __shared__ float a_part[16][17];
  __shared__ float b_part[16][17];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const long long row = blockIdx.y * 16 + y;
  const long long b_row = blockIdx.x * 16 + y;
  float sum = 0;
  for (int start = 0; start < k; start += 16) {
    const int i = start + x;
    a_part[y][x] = row < m && i < k ? static_cast<float>(a[row * k + i]) : 0;
    b_part[y][x] = b_row < n && i < k ? static_cast<float>(b[b_row * k + i]) : 0;
    __syncthreads();
    for (int j = 0; j < 16; ++j) sum += a_part[y][j] * b_part[x][j];
    __syncthreads();
  }
  const int column = blockIdx.x * 16 + x;
  if (row < m && column < n) d[row * n + column] = sum;
}
