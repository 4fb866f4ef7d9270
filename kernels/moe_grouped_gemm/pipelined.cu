// The grouped GEMM as a persistent kernel: a producer warp streams weights through a ring of
// stages, from one tile straight into the next. See docs/moe_grouped_gemm.md.

#include "consumer.cuh"
#include "producer.cuh"

struct Options {
  int stages;
  int skips_loads;   // Of padding rows of A.
  int skips_stores;  // Of padding rows of D.
};

template <typename S, Loader LOADER>
__device__ inline void run(const Problem& p, const Options& options, const TensorMap* weight_map,
                           const TensorMap* activation_map) {
  // The first copy would otherwise fetch its map only after the routing has been read.
  if constexpr (LOADER == tma) {
    if (threadIdx.x == 0) weight_map->prefetch();
    if (threadIdx.x == 0 && !options.skips_loads) activation_map->prefetch();
  }
  const Ring<S> stages(p, options.stages);
  if (threadIdx.x / 32 == S::consumers)
    return produce<S, LOADER>(p, stages, weight_map, activation_map, options.skips_loads);

  const int steps = (p.k + S::k - 1) / S::k;
  RingPosition ring;
  const int own_row = threadIdx.x / 32 * S::strips * 16;
  while (true) {
    float totals[S::strips][S::m / 8][4] = {};
    Tile tile;
    for (int step = 0; step < steps; ++step, ring.advance(options.stages)) {
      auto& control = stages.controls[ring.stage];
      const auto& operands = stages.operands[ring.stage];
      control.full.wait(ring.parity);
      tile = control.tile;
      if (tile.real_rows < 0) return;
#pragma unroll
      for (int block = 0; block < S::blocks; ++block) {
        if (block > 0 && (step * S::blocks + block) * 128 >= p.k) break;
        uint4 weights[S::strips][8];
#pragma unroll
        for (int i = 0; i < S::strips; ++i)
          load_weights<S>(operands, own_row + 16 * i, block, weights[i]);
#pragma unroll
        for (int first = 0; first < S::m; first += 8) {
          if (first > 0 && first >= tile.real_rows) break;
#pragma unroll
          for (int i = 0; i < S::strips; ++i)
            add_block<S>(operands, control, own_row + 16 * i, block, first, weights[i],
                         totals[i][first / 8]);
        }
      }
      // Every lane arrives, since racecheck takes one arrival for the whole warp for a hazard.
      control.empty.arrive();
    }
    const int rows = options.skips_stores ? tile.real_rows : S::m;
#pragma unroll
    for (int first = 0; first < S::m; first += 8) {
      if (first >= rows) break;
#pragma unroll
      for (int i = 0; i < S::strips; ++i)
        store_tokens(p, tile, own_row + 16 * i, first, rows, totals[i][first / 8]);
    }
  }
}

template <Weights TYPE, int BLOCK_M, int BLOCK_N, int BLOCK_K, int WARP_N>
__global__ void __launch_bounds__(32 * BLOCK_N / WARP_N + 32, BLOCK_M == 16 ? 2 : 1)
    moe_tma(const Problem problem, const Options options, const __grid_constant__ TensorMap weights,
            const __grid_constant__ TensorMap activations) {
  run<Shape<TYPE, BLOCK_M, BLOCK_N, BLOCK_K, WARP_N>, tma>(problem, options, &weights,
                                                           &activations);
}

template <Weights TYPE, int BLOCK_M, int BLOCK_N, int BLOCK_K, int WARP_N>
__global__ void __launch_bounds__(32 * BLOCK_N / WARP_N + 32, BLOCK_M == 16 ? 2 : 1)
    moe_cp_async(const Problem problem, const Options options) {
  run<Shape<TYPE, BLOCK_M, BLOCK_N, BLOCK_K, WARP_N>, cp_async>(problem, options, nullptr, nullptr);
}
