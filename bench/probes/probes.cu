// Kernels whose times are known in advance or set by the memory alone.

__device__ unsigned long long now_ns() {
  unsigned long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// Writes first, so that the store's latency passes while it spins.
__global__ void spin(int* done, long long nanoseconds) {
  const unsigned long long start = now_ns();
  *done = 1;
  while (now_ns() - start < nanoseconds) {
  }
}

// Each warp writes the XOR of what it read, so every load is checked and little is written.
template <int BLOCK, int ITEMS>
__global__ void __launch_bounds__(BLOCK) read(const uint4* x, unsigned* folded) {
  constexpr int per_warp = 32 * ITEMS;
  const size_t warp = (static_cast<size_t>(blockIdx.x) * BLOCK + threadIdx.x) / 32;
  uint4 values[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; ++i)
    values[i] = __ldcg(x + warp * per_warp + i * 32 + threadIdx.x % 32);
#pragma unroll
  for (int i = 0; i < ITEMS; i += 2) {
    const uint4 a = values[i];
    const uint4 b = values[i + 1];
    const unsigned fold = __reduce_xor_sync(~0U, a.x ^ a.y ^ a.z ^ a.w ^ b.x ^ b.y ^ b.z ^ b.w);
    if (threadIdx.x % 32 == 0) folded[warp * ITEMS / 2 + i / 2] = fold;
  }
}

__global__ void read_reference(const unsigned* x, unsigned* folded) {
  const size_t group = static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  unsigned fold = 0;
  for (int i = 0; i < 256; ++i) fold ^= x[group * 256 + i];
  folded[group] = fold;
}

// y = -x, where y may be x.
template <int BLOCK, int ITEMS>
__global__ void __launch_bounds__(BLOCK) negate(const float4* x, float4* y) {
  const size_t first = static_cast<size_t>(blockIdx.x) * BLOCK * ITEMS + threadIdx.x;
  float4 values[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; ++i) values[i] = __ldcg(x + first + i * BLOCK);
#pragma unroll
  for (int i = 0; i < ITEMS; ++i) {
    y[first + i * BLOCK] = {-values[i].x, -values[i].y, -values[i].z, -values[i].w};
  }
}

__global__ void negate_reference(const float* x, float* y) {
  const size_t i = static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  y[i] = -x[i];
}
