// The decode step's reference on the GPU: one block per state, one thread per row.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "reference_row.h"

using bf16 = __nv_bfloat16;
using f16 = __half;

template <typename T>
__global__ void gdn_decode_reference(const T* q, const T* k, const T* v, const T* a, const T* b,
                                     const float* a_log, const float* dt_bias, float* state, T* o,
                                     int heads, int value_heads, float scale, int l2norm) {
  using gdn_reference::head_size;
  const auto wide = [](T x) { return static_cast<double>(static_cast<float>(x)); };
  const long long pair = blockIdx.x;
  const long long value_head = pair % value_heads;
  const long long head = pair / value_heads * heads + value_head / (value_heads / heads);
  const long long row = pair * head_size + threadIdx.x;
  o[row] = static_cast<T>(gdn_reference::update_row(
      state + row * head_size, [&](int j) { return wide(q[head * head_size + j]); },
      [&](int j) { return wide(k[head * head_size + j]); }, wide(v[row]),
      gdn_reference::gates(wide(a[pair]), wide(b[pair]), a_log[value_head], dt_bias[value_head]),
      scale, l2norm != 0));
}
