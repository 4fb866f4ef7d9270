#include "../faults.h"
#include "spend.cuh"

__global__ void reference(const float* x, float* y, long long n) {
  if (threadIdx.x < n) y[threadIdx.x] = right_value(x[threadIdx.x]);
}

template <Fault FAULT>
__device__ int calls[1024];

template <Fault FAULT>
__global__ void affine(float* x, float* y, long long n) {
  const int earlier = calls<FAULT>[n];
  __syncthreads();
  if (threadIdx.x == 0) ++calls<FAULT>[n];
  if (threadIdx.x < n) {
    run_element<FAULT>(x, y, n, threadIdx.x, earlier,
                       [](int microseconds) { spend(microseconds); });
  }
}
