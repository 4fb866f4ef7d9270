// Runs one decode step at each batch on the command line, through an exported table, and checks it.
// Only `decode` is what an engine needs.

#include <thrust/universal_vector.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "gdn_decode_table.hpp"

// The kernel has the name of the table's namespace; `export --namespace` is the other way round
// that.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
namespace kernels {
#include "decode.cu"
}
#include "reference.cu"

constexpr int heads = 16;
constexpr int value_heads = 32;
constexpr int size = 128;

template <typename... Arguments>
bool decode(int batch, Arguments... arguments) {
  gdn_decode::Shape shape;
  shape.batch = batch;
  const auto sizes = gdn_decode::launch(shape);
  return sizes && gdn_decode::dispatch(shape, [&](auto pick) {
           using Pick = decltype(pick);
           const auto kernel =
               kernels::gdn_decode<bf16, Pick::CTAS, Pick::EARLY_GATES, Pick::TILE_ROWS,
                                   Pick::STAGES, Pick::THREADS, Pick::SM_THREADS / Pick::THREADS>;
           const dim3 grid(sizes->grid[0], sizes->grid[1], sizes->grid[2]);
           cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                sizes->shared_memory);
           kernel<<<grid, sizes->block[0], sizes->shared_memory>>>(arguments...);
         });
}

template <typename T>
thrust::universal_vector<T> uniform(std::size_t count, float low, float high) {
  static std::minstd_rand random;
  thrust::universal_vector<T> values(count);
  T* data = values.data().get();
  for (std::size_t i = 0; i < count; ++i)
    data[i] = static_cast<T>(std::uniform_real_distribution(low, high)(random));
  return values;
}

template <typename T>
bool agree(const thrust::universal_vector<T>& got, const thrust::universal_vector<T>& wanted,
           float relative) {
  for (std::size_t i = 0; i < got.size(); ++i) {
    const auto want = static_cast<float>(wanted.data().get()[i]);
    const float error = std::abs(static_cast<float>(got.data().get()[i]) - want);
    if (!(error <= 1e-4F + relative * std::abs(want))) return false;
  }
  return true;
}

bool step_is_right(int batch) {
  const std::size_t states = std::size_t{value_heads} * batch;
  const auto q = uniform<bf16>(std::size_t{heads} * size * batch, -2, 2);
  const auto k = uniform<bf16>(q.size(), -2, 2);
  const auto v = uniform<bf16>(states * size, -2, 2);
  const auto a = uniform<bf16>(states, -2, 2);
  const auto b = uniform<bf16>(states, -2, 2);
  const auto a_log = uniform<float>(value_heads, -3, 0);
  const auto dt_bias = uniform<float>(value_heads, -1, 1);
  auto state = uniform<float>(states * size * size, -2, 2);
  auto o = uniform<bf16>(v.size(), 100, 200);
  auto wanted_state = state;
  auto wanted_o = o;

  const auto at = [](auto& values) { return values.data().get(); };
  const float scale = 1 / std::sqrt(float{size});
  gdn_decode_reference<bf16><<<states, size>>>(at(q), at(k), at(v), at(a), at(b), at(a_log),
                                               at(dt_bias), at(wanted_state), at(wanted_o), heads,
                                               value_heads, scale, 1);
  const bool has_variant = decode(batch, at(q), at(k), at(v), at(a), at(b), at(a_log), at(dt_bias),
                                  at(state), at(o), heads, value_heads, scale, 1);
  return has_variant && cudaGetLastError() == cudaSuccess &&
         cudaDeviceSynchronize() == cudaSuccess && agree(state, wanted_state, 1e-4F) &&
         agree(o, wanted_o, 7.9e-3F);
}

int main(int count, char** words) {
  int devices = 0;
  if (count < 2 || cudaGetDeviceCount(&devices) != cudaSuccess) {
    std::fprintf(stderr, "usage: engine BATCH...   (needs an NVIDIA GPU)\n");
    return 2;
  }
  bool all_right = true;
  for (int i = 1; i < count; ++i) {
    const int batch = std::atoi(words[i]);
    const auto variant = gdn_decode::select({batch});
    const bool is_right = batch > 0 && step_is_right(batch);
    std::printf("batch %d: variant %d, %s%s\n", batch, variant ? variant->index : -1,
                is_right ? "verified" : "FAILED",
                gdn_decode::covers({batch}) ? "" : " (beyond what was measured)");
    all_right = all_right && is_right;
  }
  return all_right ? 0 : 1;
}
