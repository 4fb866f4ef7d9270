// A command to trace: launches directly and from a graph, or reads a buffer that fits in L2.

#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "spend.cuh"

__global__ void spin(int microseconds) { spend(microseconds); }

__global__ void read_all(int4* data) {
  const int4 value = data[blockIdx.x * blockDim.x + threadIdx.x];
  if (value.x + value.y + value.z + value.w == 1) data->x = 0;
}

int main(int, char** argv) {
  const std::string mode = argv[1];
  nvtxRangePushA("main");
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  if (mode == "read") {
    int4* data;
    cudaMalloc(&data, 16 << 20);
    cudaMemsetAsync(data, 0, 16 << 20, stream);
    for (int i = 0; i < 20; ++i) read_all<<<2048, 512, 0, stream>>>(data);
    return cudaDeviceSynchronize();
  }
  const int microseconds = std::atoi(argv[2]);
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  spin<<<3, 32, 0, stream>>>(microseconds);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  for (int i = 0; i < 4; ++i) {
    if (i == 3) cudaProfilerStart();
    nvtxRangePushA(i % 2 == 0 ? "even" : "odd");
    cudaGraphLaunch(runnable, stream);
    nvtxRangePop();
  }
  const nvtxRangeId_t direct = nvtxRangeStartA("direct");
  for (int i = 0; i < 6; ++i) {
    if (i == 2) cudaProfilerStop();
    if (i == 5) nvtxRangeEnd(direct);
    spin<<<3, 32, 0, stream>>>(microseconds);
  }
  const int status = cudaDeviceSynchronize();
  if (mode == "vanish") _exit(status);
  return status;
}
