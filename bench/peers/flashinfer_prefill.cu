// One of the 64 forms that FlashInfer's Python entry builds: bf16, with gates and an initial state.

#include <cuda_bf16.h>

#include <cstdint>

#include "flashinfer/flat/prefill/prefill_kernel_delta_rule_sm90.cuh"

using Element = __nv_bfloat16;

void flashinfer_prefill(const Element* q, const Element* k, const Element* v, const float* decay,
                        const float* beta, const int64_t* starts, const float* s0, float* s1,
                        Element* o, uint8_t* workspace, int batch, int tokens, int heads,
                        int value_heads, float scale, int sm_count, cudaStream_t stream) {
  flat::launch_delta_rule_prefill_kernel_gbai<true, true, true, true, false, cutlass::arch::Sm90>(
      stream, o, s1, q, k, v, s0, decay, beta, starts, workspace, batch, heads, heads, value_heads,
      value_heads, 128, int64_t{batch} * tokens, scale, sm_count, nullptr, nullptr, 0);
}
