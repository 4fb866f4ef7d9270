#pragma once

// What the float chunked form needs of a chunk that does not depend on the state. One warp fills
// it.

#include <math_constants.h>

#include "../common/pipeline.cuh"
#include "../common/warp_sums.cuh"
#include "problem.cuh"

constexpr int quads = head_size / 4;

// Rows are padded by a quad, so that lanes at different tokens read other banks.
template <int CHUNK, int BLOCK_ROWS>
struct ChunkStage {
  static constexpr int triangle_stride = CHUNK + 4;

  float4 k[CHUNK][quads];
  float4 q[CHUNK][quads];
  float v[CHUNK][BLOCK_ROWS + 4];
  float solver[CHUNK][triangle_stride];  // First L, then (I + L)^-1 diag(beta).
  float p[CHUNK][triangle_stride];
  float gate_sums[CHUNK];
  float beta[CHUNK];
  Barrier full;
  Barrier empty;

  // `fill` never writes P's tiles above the diagonal.
  __device__ void clear_triangle() {
    for (int at = lane(); at < CHUNK * CHUNK; at += 32) p[at / CHUNK][at % CHUNK] = 0;
  }

  __device__ void fill(const Problem& problem, int first) {
    load(problem, first);
    sum_gates<CHUNK>([&](int i) { return gate_sums[i]; }, gate_sums);
    __syncwarp();
    find_triangles();
    __syncwarp();
    invert();
  }

 private:
  __device__ static int lane() { return threadIdx.x % 32; }

  // Missing tokens become zeros, which leave the state alone.
  __device__ void load(const Problem& problem, int first) {
    const auto token = [&](int i) { return min(first + i, problem.tokens - 1); };
    const auto exists = [&](int i) { return first + i < problem.tokens; };
#pragma unroll 8
    for (int i = 0; i < CHUNK; ++i) {
      const int from = problem.key_at(token(i)) + 4 * lane();
      copy_async<16>(shared_offset(&k[i][lane()]), problem.k + from, exists(i));
      copy_async<16>(shared_offset(&q[i][lane()]), problem.q + from, exists(i));
    }
    for (int at = 4 * lane(); at < CHUNK * BLOCK_ROWS; at += 4 * 32) {
      const int i = at / BLOCK_ROWS;
      const int row = at % BLOCK_ROWS;
      copy_async<16>(shared_offset(&v[i][row]),
                     problem.v + problem.value_at(token(i)) + blockIdx.x * BLOCK_ROWS + row,
                     exists(i));
    }
    for (int i = lane(); i < CHUNK; i += 32) {
      const int from = problem.gate_at(token(i));
      copy_async<4>(shared_offset(&gate_sums[i]), problem.g + from, exists(i));
      copy_async<4>(shared_offset(&beta[i]), problem.beta + from, exists(i));
    }
    wait_for_copies();
    __syncwarp();
  }

  // L and P, in tiles of 4 x 4 on and below the diagonal. Eight lanes split a tile's dot products.
  __device__ void find_triangles() {
    constexpr int tiles = CHUNK / 4 * (CHUNK / 4 + 1) / 2;
    const int part = lane() % 8;
#pragma unroll 1
    for (int first_tile = 0; first_tile < tiles; first_tile += 4) {
      const int tile = min(first_tile + lane() / 8, tiles - 1);
      const int tile_row = (sqrtf(8 * tile + 2) - 1) / 2;
      const int first_i = 4 * tile_row;
      const int first_j = 4 * (tile - tile_row * (tile_row + 1) / 2);
      float dots[8][4] = {};  // By product and i, in the order of `sum_crossed`, and by j.
#pragma unroll 1
      for (int done = 0; done < quads; done += 8) {
        float4 keys[4];
#pragma unroll
        for (int j = 0; j < 4; ++j) keys[j] = k[first_j + j][done + part];
#pragma unroll
        for (int slot = 0; slot < 8; ++slot) {
          const int row = slot ^ part;
          const float4 left = (row < 4 ? k : q)[first_i + row % 4][done + part];
#pragma unroll
          for (int j = 0; j < 4; ++j) dots[slot][j] = add_dot(dots[slot][j], left, keys[j]);
        }
      }
      sum_crossed<1>(dots);
      float(&own)[4] = dots[0];
      const int i = first_i + part % 4;
      const float factor = part < 4 ? beta[i] : 1;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const float gap = gate_sums[i] - gate_sums[first_j + j];
        own[j] *= factor * __expf(first_j + j <= i ? gap : -CUDART_INF_F);
      }
      reinterpret_cast<float4&>((part < 4 ? solver : p)[i][first_j]) = {own[0], own[1], own[2],
                                                                        own[3]};
    }
  }

  // A lane solves for a column. A later column meets the finished ones only as factors of zero.
  __device__ void invert() {
#pragma unroll 1
    for (int done = 0; done < CHUNK; done += 32) {
      const int j = (done + lane()) % CHUNK;
      float column[CHUNK];
#pragma unroll
      for (int i = 0; i < CHUNK; ++i) column[i] = i == j ? beta[j] : 0;
      substitute_forward<CHUNK, triangle_stride>(solver[0], column);
      __syncwarp();
#pragma unroll
      for (int i = 0; i < CHUNK; ++i) {
        if (lane() < CHUNK) solver[i][j] = column[i];
      }
      __syncwarp();
    }
  }
};
