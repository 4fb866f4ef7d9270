// y += 2 * x

__global__ void reference(const float* x, float* y, long long count) {
  const long long i = blockIdx.x * 256LL + threadIdx.x;
  if (i < count) y[i] += 2 * x[i];
}

template <int BLOCK, int ITEMS>
__global__ void __launch_bounds__(BLOCK) scale_add(const float* x, float* y, long long count) {
  for (int item = 0; item < ITEMS; ++item) {
    const long long i = (blockIdx.x * 1LL * ITEMS + item) * BLOCK + threadIdx.x;
    if (i < count) y[i] += 2 * x[i];
  }
}
