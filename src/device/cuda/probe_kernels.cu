// Kernels that only one unit of the GPU holds back. Each takes a buffer of random words and a
// count. See ceilings.cpp for their launches.

constexpr int probe_threads = 256;
constexpr int probe_items = 4;

extern "C" __global__ void probe_empty(uint4*, int) {}

extern "C" __global__ void __launch_bounds__(probe_threads) probe_read(uint4* data, int never) {
  data += static_cast<size_t>(blockIdx.x) * probe_threads * probe_items + threadIdx.x;
  unsigned fold = 0;
#pragma unroll
  for (int i = 0; i < probe_items; ++i) {
    const uint4 value = __ldcg(data + i * probe_threads);
    fold ^= value.x ^ value.y ^ value.z ^ value.w;
  }
  if (fold == never) data->x = fold;
}

extern "C" __global__ void __launch_bounds__(probe_threads) probe_update(uint4* data, int) {
  data += static_cast<size_t>(blockIdx.x) * probe_threads + threadIdx.x;
  const uint4 value = __ldcg(data);
  *data = {~value.x, ~value.y, ~value.z, ~value.w};
}

// From the buffer's first half to its second.
extern "C" __global__ void __launch_bounds__(probe_threads) probe_copy(uint4* data, int) {
  data += static_cast<size_t>(blockIdx.x) * probe_threads + threadIdx.x;
  data[static_cast<size_t>(gridDim.x) * probe_threads] = __ldcg(data);
}

// 512 operations per thread and round.
extern "C" __global__ void __launch_bounds__(probe_threads) probe_fp32(uint4* data, int rounds) {
  const float factor = data[threadIdx.x].x * 0x1p-32F;
  float sums[8];
  for (int i = 0; i < 8; ++i) sums[i] = factor + i;
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < 256; ++i) sums[i % 8] = fmaf(sums[i % 8], factor, 0.5F);
  }
  for (int i = 1; i < 8; ++i) sums[0] += sums[i];
  if (sums[0] < 0) data->x = 0;
}

#define FOUR(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SIXTEEN(d, i) FOUR(d, i), FOUR(d, i + 4), FOUR(d, i + 8), FOUR(d, i + 12)

// Random pairs of bf16 between 0.5 and 1 in size: zeros would draw less power and run faster.
__device__ unsigned operand_from(unsigned random) { return (random & 0x807F807FU) | 0x3F003F00U; }

// Each warp multiplies 16 x 16 by 16 x 128, four times a round.
extern "C" __global__ void __launch_bounds__(probe_threads) probe_matrix(uint4* data, int rounds) {
#if __CUDA_ARCH__ >= 800
  const uint4 random = data[threadIdx.x];
  const unsigned a[4] = {operand_from(random.x), operand_from(random.y), operand_from(random.z),
                         operand_from(random.w)};
  float d[64] = {};
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  __shared__ __align__(1024) unsigned b[128 * 32];
  for (int i = threadIdx.x; i < 128 * 32; i += probe_threads) b[i] = operand_from(data[i].x);
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  // Rows of 128 swizzled bytes, in groups of 1024.
  const unsigned long long tile = __cvta_generic_to_shared(b) / 16 | 64ULL << 32 | 1ULL << 62;
  for (int round = 0; round < rounds; ++round) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {%0, %1, %2, %3, %4, %5, %6, %7, "
          "%8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, "
          "%26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, "
          "%43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, "
          "%60, %61, %62, %63}, {%64, %65, %66, %67}, %68, 1, 1, 1, 0;"
          : SIXTEEN(d, 0), SIXTEEN(d, 16), SIXTEEN(d, 32), SIXTEEN(d, 48)
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(tile + 2 * k));
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  }
#else
  for (int round = 0; round < 4 * rounds; ++round) {
#pragma unroll
    for (int i = 0; i < 64; i += 4) {
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
          "{%5, %6}, {%0, %1, %2, %3};"
          : FOUR(d, i)
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));
    }
  }
#endif
  for (int i = 1; i < 64; ++i) d[0] += d[i];
  if (d[0] == 0.1F) data->x = 0;
#endif
}
