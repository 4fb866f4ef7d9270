// The same product through cuBLAS.

#include <cublas_v2.h>

cublasStatus_t cublas_gemm(const void* a, const void* b, void* d, int m, int n, int k,
                           cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) cublasCreate(&handle);
  if (const cublasStatus_t status = cublasSetStream(handle, stream)) return status;
  // cuBLAS is column-major, so it computes D's transpose.
  const float one = 1;
  const float zero = 0;
  return cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_16BF, k, a,
                      CUDA_R_16BF, k, &zero, d, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F,
                      CUBLAS_GEMM_DEFAULT);
}
