#pragma once

// The stages of the grouped GEMM's pipeline in shared memory.

#include "../common/pipeline.cuh"
#include "problem.cuh"

// Rows are cut into panels 128 bytes wide, whose 16-byte chunks are swizzled as TMA does it.
template <int ROWS>
__device__ inline uint32_t chunk_offset(int row, int chunk) {
  return (chunk / 8 * ROWS + row) * 128 + (chunk % 8 ^ row % 8) * 16;
}

struct Tile {
  int first_row;
  int real_rows;  // Negative when no work is left.
  int first_column;
  int expert;
};

// With SCALE_CHUNKS, fp4's scales come 16 bytes a row at a time, in the first of the stages that
// share them. That takes a quarter of the requests.
template <Weights TYPE_, int M, int N, int K, int WARP_N, bool SCALE_CHUNKS = false>
struct Shape {
  static constexpr Weights type = TYPE_;
  static constexpr int m = M;
  static constexpr int n = N;
  static constexpr int k = K;
  static constexpr int blocks = K / 128;  // Of 128 columns, which share a scale.
  static constexpr int weight_bits = type == bf16 ? 16 : type == fp8 ? 8 : 4;
  static constexpr int activation_bytes = type == bf16 ? 2 : 1;
  static constexpr int weight_chunks = K * weight_bits / 128;  // Per row, like the next.
  static constexpr int activation_chunks = K * activation_bytes / 16;
  static constexpr int consumers = N / WARP_N;  // Warps.
  static constexpr int strips = WARP_N / 16;    // Of a warp; they share the widening of tokens.
  static constexpr bool has_scale_chunks = SCALE_CHUNKS;
  static_assert(weight_chunks % 8 == 0 && (128 % N == 0 || N % 128 == 0));

  // Swizzled panels must start at multiples of 1,024 bytes, so the small parts lie apart.
  struct Operands {
    uint4 weights[N * weight_chunks];
    uint4 activations[M * activation_chunks];
  };

  struct Control {
    Barrier full;
    Barrier empty;
    Tile tile;
    float activation_scales[blocks][M];
    union {
      uint32_t weight_scales[blocks][N];  // fp4: four bytes per row. fp8: a float per 128 rows.
      uint4 scale_chunks[SCALE_CHUNKS ? N : 1];
    };
  };
};

template <typename S>
struct Ring {
  int size;
  typename S::Operands* operands;
  typename S::Control* controls;
  int* counts;  // Of each expert's rows, in the masked layout.

  // All threads of the block call it.
  __device__ Ring(const Problem& p, int stages) : size(stages) {
    extern __shared__ __align__(1024) uint8_t shared[];
    operands = reinterpret_cast<typename S::Operands*>(shared);
    controls = reinterpret_cast<typename S::Control*>(operands + stages);
    counts = reinterpret_cast<int*>(controls + stages);
    if (threadIdx.x < stages) {
      controls[threadIdx.x].full.init(33);
      controls[threadIdx.x].empty.init(32 * S::consumers);
    }
    for (int i = threadIdx.x; i < p.experts && p.expert_rows > 0; i += blockDim.x)
      counts[i] = p.masked_m[i];
    __syncthreads();
  }
};
