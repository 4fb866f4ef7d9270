// Times the decode variants as an engine runs them, with none of ksweep's code: in a CUDA graph of
// 24 layers, each with weights and a state of its own. layer_loop.py builds and runs it.
//
// A layer streams 24 MiB and writes q, k and v, then runs the variant. With -DCUBLAS, a projection
// of 24 MiB writes them, and one of 12 MiB reads the output. Each line gives a batch, a variant,
// the microseconds that it adds to a layer, and their spread.
#ifdef CUBLAS
#include <cublas_v2.h>
#endif

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "gdn_decode/decode.cu"

#define OK(call)                                                   \
  if (const int status = (call)) {                                 \
    std::fprintf(stderr, "line %d: error %d\n", __LINE__, status); \
    std::exit(1);                                                  \
  }

using Kernel = void (*)(const bf16*, const bf16*, const bf16*, const bf16*, const bf16*,
                        const float*, const float*, float*, bf16*, int, int, float, int);
struct Variant {
  Kernel kernel;
  int ctas, early, rows, stages, threads, sm_threads;
};
#define V(C, E, R, S, T, M) {gdn_decode<bf16, C, E, R, S, T, M / T>, C, E, R, S, T, M},
const Variant variants[] = {
#include "variants.inc"
};

constexpr int layers = 24;
constexpr size_t weight_floats = 6 << 20;

__global__ void fill(float* x, size_t n) {
  for (size_t i = blockIdx.x * 256ULL + threadIdx.x; i < n; i += gridDim.x * 256ULL)
    x[i] = (i * 2654435761U % 2001) / 1000.0F - 1;
}

__global__ void project(const float4* weights, bf16* out, int outputs) {
  float sum = 0;
  const int first = blockIdx.x * 256 + threadIdx.x;
#pragma unroll 4
  for (int i = first; i < weight_floats / 4; i += gridDim.x * 256) {
    const float4 w = weights[i];
    sum += w.x + w.y + w.z + w.w;
  }
  for (int i = first; i < outputs; i += gridDim.x * 256) out[i] = 0.2F * sum;
  if (sum == 1e30F) out[0] = 0;
}

#ifdef CUBLAS
__global__ void fill_small(bf16* x, size_t n) {
  for (size_t i = blockIdx.x * 256ULL + threadIdx.x; i < n; i += gridDim.x * 256ULL)
    x[i] = (i * 2654435761U % 2001) / 5000.0F - 0.2F;
}

class Projections {
 public:
  Projections(cudaStream_t stream, int most_batch) {
    constexpr size_t workspace_bytes = 32 << 20;
    void* workspace;
    OK(cudaMalloc(&workspace, workspace_bytes));
    OK(cudaMalloc(&weights_, layers * layer_weights * 2));
    OK(cudaMalloc(&x_, most_batch * hidden * 2));
    OK(cudaMalloc(&y_, most_batch * hidden * 2));
    fill_small<<<1024, 256>>>(weights_, layers * layer_weights);
    fill_small<<<1024, 256>>>(x_, most_batch * hidden);
    OK(cublasCreate(&handle_));
    OK(cublasSetStream(handle_, stream));
    OK(cublasSetWorkspace(handle_, workspace, workspace_bytes));
  }

  void before(int layer, int batch, bf16* inputs) {
    multiply(weights_ + layer * layer_weights, x_, inputs, 8256, batch, hidden);
  }
  void after(int layer, int batch, const bf16* o) {
    multiply(weights_ + layer * layer_weights + hidden * 8256, o, y_, hidden, batch, 4096);
  }

 private:
  static constexpr int hidden = 1536;
  static constexpr size_t layer_weights = size_t{hidden} * (8256 + 4096);

  void multiply(const bf16* weights, const bf16* x, bf16* y, int m, int n, int k) {
    const float one = 1, zero = 0;
    OK(cublasGemmEx(handle_, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &one, weights, CUDA_R_16BF, k, x,
                    CUDA_R_16BF, k, &zero, y, CUDA_R_16BF, m, CUBLAS_COMPUTE_32F,
                    CUBLAS_GEMM_DEFAULT));
  }

  cublasHandle_t handle_;
  bf16 *weights_, *x_, *y_;
};
#endif

int main() {
  constexpr int most_batch = 64;
  constexpr size_t state_floats = 32 * 128 * 128;
  float *weights, *states, *gates;
  bf16 *inputs, *o;
  OK(cudaMalloc(&weights, layers * weight_floats * 4));
  OK(cudaMalloc(&states, layers * most_batch * state_floats * 4));
  OK(cudaMalloc(&gates, 256));
  OK(cudaMalloc(&inputs, most_batch * 8256 * 2));
  OK(cudaMalloc(&o, most_batch * 4096 * 2));
  fill<<<1024, 256>>>(weights, layers * weight_floats);
  fill<<<1024, 256>>>(states, layers * most_batch * state_floats);
  fill<<<1, 256>>>(gates, 64);
  OK(cudaDeviceSynchronize());
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  cudaEvent_t start, stop;
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&stop));
  const int count = std::size(variants);
#ifdef CUBLAS
  Projections projections(stream, most_batch);
#endif
  for (int batch = 1; batch <= most_batch; batch *= 2) {
#ifdef CUBLAS
    // cuBLAS loads its kernels at their first use, which cannot be captured.
    projections.before(0, batch, inputs);
    projections.after(0, batch, o);
#endif
    std::vector<cudaGraphExec_t> graphs(count + 1);  // The last has no decode kernel.
    for (int i = 0; i <= count; ++i) {
      const int shared = i < count ? variants[i].stages * variants[i].rows * 512 : 0;
      if (i < count)
        OK(cudaFuncSetAttribute(variants[i].kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                shared));
      OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
      for (int layer = 0; layer < layers; ++layer) {
#ifdef CUBLAS
        projections.before(layer, batch, inputs);
#else
        project<<<1056, 256, 0, stream>>>(
            reinterpret_cast<float4*>(weights + layer * weight_floats), inputs, batch * 8256);
#endif
        if (i < count) {
          const bf16 *q = inputs, *k = q + batch * 2048, *v = k + batch * 2048,
                     *a = v + batch * 4096, *b = a + batch * 32;
          variants[i]
              .kernel<<<dim3(variants[i].ctas, 32, batch), variants[i].threads, shared, stream>>>(
                  q, k, v, a, b, gates, gates + 32, states + layer * batch * state_floats, o, 16,
                  32, 0.088F, 1);
        }
#ifdef CUBLAS
        projections.after(layer, batch, o);
#endif
      }
      cudaGraph_t graph;
      OK(cudaStreamEndCapture(stream, &graph));
      OK(cudaGraphInstantiate(&graphs[i], graph));
      OK(cudaGraphDestroy(graph));
    }
    std::vector<std::vector<float>> times(count + 1);
    const int rounds = batch <= 8 ? 15 : 7;
    for (int round = 0; round < rounds; ++round) {
      for (int i = 0; i <= count; ++i) {
        OK(cudaGraphLaunch(graphs[i], stream));
        OK(cudaEventRecord(start, stream));
        OK(cudaGraphLaunch(graphs[i], stream));
        OK(cudaEventRecord(stop, stream));
        OK(cudaEventSynchronize(stop));
        float ms;
        OK(cudaEventElapsedTime(&ms, start, stop));
        times[i].push_back(1000 * ms / layers);
      }
    }
    for (auto& t : times) std::sort(t.begin(), t.end());
    for (int i = 0; i < count; ++i) {
      const Variant& v = variants[i];
      std::printf("%d,%d,%d,%d,%d,%d,%d,%.3f,%.3f\n", batch, v.ctas, v.early, v.rows, v.stages,
                  v.threads, v.sm_threads, times[i][rounds / 2] - times[count][rounds / 2],
                  times[i][rounds - 2] - times[i][1]);
    }
    for (auto graph : graphs) OK(cudaGraphExecDestroy(graph));
  }
}
