// The contiguous bf16 product through cuBLAS: a batch with one GEMM per tile of rows. A small
// kernel lists the operands, so the routing never has to reach the host.

#include <cublas_v2.h>
#include <cuda_bf16.h>

namespace {

__global__ void list_operands(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* d,
                              const int* m_indices, const void** lists, int tiles, int tile_rows,
                              int n, int k, int lda) {
  const int tile = blockIdx.x * blockDim.x + threadIdx.x;
  if (tile >= tiles) return;
  const size_t row = static_cast<size_t>(tile) * tile_rows;
  lists[tile] = b + static_cast<size_t>(max(m_indices[row], 0)) * n * k;
  lists[tiles + tile] = a + row * lda;
  lists[2 * tiles + tile] = d + row * n;
}

cublasHandle_t new_handle() {
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  return handle;
}

}  // namespace

extern "C" cublasStatus_t moe_cublas(const __nv_bfloat16* a, const __nv_bfloat16* b,
                                     __nv_bfloat16* d, const int* m_indices, const void** lists,
                                     int tiles, int tile_rows, int n, int k, int lda,
                                     cudaStream_t stream) {
  static const cublasHandle_t handle = new_handle();
  if (const cublasStatus_t status = cublasSetStream(handle, stream)) return status;
  list_operands<<<(tiles + 127) / 128, 128, 0, stream>>>(a, b, d, m_indices, lists, tiles,
                                                         tile_rows, n, k, lda);
  // cuBLAS is column-major, so it computes D's transpose.
  const float one = 1;
  const float zero = 0;
  return cublasGemmBatchedEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, tile_rows, k, &one, lists,
                             CUDA_R_16BF, k, lists + tiles, CUDA_R_16BF, lda, &zero,
                             const_cast<void**>(lists + 2 * tiles), CUDA_R_16BF, n, tiles,
                             CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}
