#pragma once

// What the two roles of wgmma.cu share: a chunk in shared memory, and its tiles' layouts.

#include "../common/mma.cuh"
#include "../common/pipeline.cuh"
#include "../common/wgmma.cuh"
#include "problem.cuh"

constexpr int chunk_tokens = 64;

// 64 x 64 values of 16 bits, swizzled as TMA does it. Its squares are 16 x 16.
struct Tile {
  uint4 pieces[64 * 8];

  // This lane's address for `load_matrices`, which then gives a left operand.
  __device__ uint32_t square(int i, int j) const {
    const int lane = threadIdx.x % 32;
    return shared_offset(this) + (16 * i + lane % 16) * 128 + ((2 * j + lane / 16) ^ lane % 8) * 16;
  }

  __device__ uint64_t operand() const { return swizzled_operand(shared_offset(this)); }
};

// From an operand to its next 16 columns, its next 16 rows, and the next tile.
constexpr int next_columns = 32 / 16;
constexpr int next_rows = 16 * 128 / 16;
constexpr int next_tile = sizeof(Tile) / 16;

struct Operands {
  Tile k[2];
  Tile q[2];
  Tile inverse;  // (I + L)^-1 times beta
  Tile p;
};

struct Control {
  Barrier loaded;                  // k and q,
  Barrier mixed;                   // the rest,
  Barrier empty;                   // and all of it is used up.
  float from_start[chunk_tokens];  // The decay up to each token,
  float to_end[chunk_tokens];      // and from it to the chunk's last.
};

// Each has a sequence as a plane, a token as a row, and boxes of one tile.
struct Maps {
  TensorMap q;
  TensorMap k;
  TensorMap v;
  TensorMap o;
};

// A warp's 16 rows of a product. Sums 8j to 8j + 7 are its square j.
using Sums = float[32];

// Of sums i and i + 1, which are neighbours in a row.
__device__ inline int column_of(int i) { return i / 4 * 8 + threadIdx.x % 4 * 2; }
__device__ inline int warp_in_group() { return threadIdx.x / 32 % 4; }
__device__ inline int row_of(int i) {
  return 16 * warp_in_group() + i / 2 % 2 * 8 + threadIdx.x % 32 / 4;
}

// Square j as a left operand, made of `pair(i)` for its sums i and i + 1.
template <typename Pair>
__device__ inline uint4 operand_of(int j, Pair pair) {
  return {pair(8 * j), pair(8 * j + 2), pair(8 * j + 4), pair(8 * j + 6)};
}

__device__ inline uint32_t pair_in(const uint4& square, int i) {
  return i % 8 == 0 ? square.x : i % 8 == 2 ? square.y : i % 8 == 4 ? square.z : square.w;
}
