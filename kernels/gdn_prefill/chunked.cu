// The chunked gated delta rule in float, as one kernel with the state in registers. A block takes
// 128 / CTAS rows of one state, and a thread ROWS x COLUMNS of those. See docs/gdn_prefill.md.

#include "../common/pipeline.cuh"
#include "../common/warp_sums.cuh"
#include "problem.cuh"

constexpr int quads = head_size / 4;

__device__ inline void add_scaled(float4& sum, float factor, float4 x) {
  sum = {fmaf(factor, x.x, sum.x), fmaf(factor, x.y, sum.y), fmaf(factor, x.z, sum.z),
         fmaf(factor, x.w, sum.w)};
}

template <int CHUNK, int BLOCK_ROWS>
struct Inputs {
  float4 q[CHUNK][quads];
  float4 k[CHUNK][quads];
  float v[CHUNK][BLOCK_ROWS];
  float g[CHUNK];
  float beta[CHUNK];

  // Missing tokens become zeros, which leave the state alone.
  template <int THREADS>
  __device__ void request(const Problem& p, int first) {
    const auto token = [&](int i) { return min(first + i, p.tokens - 1); };
#pragma unroll
    for (int at = threadIdx.x; at < CHUNK * quads; at += THREADS) {
      const int i = at / quads;
      const int from = p.key_at(token(i)) + at % quads * 4;
      copy_async<16>(shared_offset(&q[i][at % quads]), p.q + from, first + i < p.tokens);
      copy_async<16>(shared_offset(&k[i][at % quads]), p.k + from, first + i < p.tokens);
    }
    for (int at = 4 * threadIdx.x; at < CHUNK * BLOCK_ROWS; at += 4 * THREADS) {
      const int i = at / BLOCK_ROWS;
      copy_async<16>(shared_offset(&v[i][at % BLOCK_ROWS]),
                     p.v + p.value_at(token(i)) + blockIdx.x * BLOCK_ROWS + at % BLOCK_ROWS,
                     first + i < p.tokens);
    }
    for (int i = threadIdx.x; i < CHUNK; i += THREADS) {
      copy_async<4>(shared_offset(&g[i]), p.g + p.gate_at(token(i)), first + i < p.tokens);
      copy_async<4>(shared_offset(&beta[i]), p.beta + p.gate_at(token(i)), first + i < p.tokens);
    }
  }
};

template <int CHUNK, int BLOCK_ROWS>
struct Shared {
  Inputs<CHUNK, BLOCK_ROWS> inputs[2];
  float l[CHUNK][CHUNK];
  float p[CHUNK][CHUNK];
  float news[CHUNK][BLOCK_ROWS];     // First S k, then n.
  float outputs[CHUNK][BLOCK_ROWS];  // S q
  float gate_sums[CHUNK];
  float to_end[CHUNK];  // The decay from each token to the chunk's last.
};

// L and P, in tiles of 4 x 4 on and below the diagonal. Eight lanes split a tile's dot products.
template <int THREADS, int CHUNK, int BLOCK_ROWS>
__device__ inline void find_triangles(const Inputs<CHUNK, BLOCK_ROWS>& in,
                                      Shared<CHUNK, BLOCK_ROWS>& shared) {
  constexpr int tiles = CHUNK / 4 * (CHUNK / 4 + 1) / 2;
  const int part = threadIdx.x % 8;
  for (int warp_tile = threadIdx.x / 32 * 4; warp_tile < tiles; warp_tile += THREADS / 8) {
    const int tile = min(warp_tile + static_cast<int>(threadIdx.x % 32 / 8), tiles - 1);
    const int tile_row = (sqrtf(8 * tile + 2) - 1) / 2;
    const int first_i = 4 * tile_row;
    const int first_j = 4 * (tile - tile_row * (tile_row + 1) / 2);
    float dots[32] = {};  // By product, i and j.
#pragma unroll
    for (int done = 0; done < quads; done += 8) {
      const int quad = done + part;
      float4 keys[4];
#pragma unroll
      for (int j = 0; j < 4; ++j) keys[j] = in.k[first_j + j][quad];
#pragma unroll
      for (int row = 0; row < 8; ++row) {
        const float4 left = (row < 4 ? in.k : in.q)[first_i + row % 4][quad];
#pragma unroll
        for (int j = 0; j < 4; ++j) dots[4 * row + j] = add_dot(dots[4 * row + j], left, keys[j]);
      }
    }
    sum_together<8>(dots);
    const int i = first_i + part % 4;
    const float factor = part < 4 ? in.beta[i] : 1;
#pragma unroll
    for (int j = 0; j < 4; ++j)
      dots[j] *= first_j + j <= i
                     ? factor * __expf(shared.gate_sums[i] - shared.gate_sums[first_j + j])
                     : 0;
    reinterpret_cast<float4&>((part < 4 ? shared.l : shared.p)[i][first_j]) = {dots[0], dots[1],
                                                                               dots[2], dots[3]};
  }
}

template <int CHUNK, int CTAS, int ROWS, int COLUMNS, int MIN_BLOCKS,
          int THREADS = head_size / CTAS / ROWS*(head_size / COLUMNS)>
__global__ void __launch_bounds__(THREADS, MIN_BLOCKS) prefill_chunked(const Problem whole) {
  constexpr int block_rows = head_size / CTAS;
  constexpr int lanes = head_size / COLUMNS;  // That share a row.
  constexpr int own_quads = COLUMNS / 4;
  extern __shared__ float4 memory[];
  auto& shared = reinterpret_cast<Shared<CHUNK, block_rows>&>(memory[0]);
  const Problem p = whole.own_head();
  const int part = threadIdx.x % lanes;
  const int own_row = threadIdx.x / lanes * ROWS;
  const auto state_at = [&](int i) {
    return (blockIdx.x * block_rows + own_row + i / own_quads) * quads + i % own_quads * lanes +
           part;
  };
  shared.inputs[0].template request<THREADS>(p, 0);
  float4 state[ROWS * own_quads];
#pragma unroll
  for (int i = 0; i < ROWS * own_quads; ++i)
    state[i] = reinterpret_cast<const float4*>(p.s0)[state_at(i)];

  for (int first = 0; first < p.tokens; first += CHUNK) {
    wait_for_copies();
    __syncthreads();
    const auto& in = shared.inputs[first / CHUNK % 2];
    if (first + CHUNK < p.tokens)
      shared.inputs[1 - first / CHUNK % 2].template request<THREADS>(p, first + CHUNK);
    // Every warp writes the same sums, which saves a barrier.
    sum_gates<CHUNK>([&](int i) { return in.g[i]; }, shared.gate_sums);
    __syncwarp();
    find_triangles<THREADS>(in, shared);

    constexpr int group = 16 / ROWS;  // Tokens whose sums pass between the lanes together.
#pragma unroll 1
    for (int first_i = 0; first_i < CHUNK; first_i += group) {
      float dots[32] = {};  // By product, token and row.
#pragma unroll
      for (int at = 0; at < own_quads * 2 * group; ++at) {
        const int quad = at / (2 * group);
        const int vector = at % (2 * group);
        const float4 right =
            (vector < group ? in.k : in.q)[first_i + vector % group][quad * lanes + part];
#pragma unroll
        for (int r = 0; r < ROWS; ++r)
          dots[vector * ROWS + r] =
              add_dot(dots[vector * ROWS + r], state[r * own_quads + quad], right);
      }
      sum_together<lanes>(dots);
#pragma unroll
      for (int kept = 0; kept < 32 / lanes; ++kept) {
        const int at = part * (32 / lanes) + kept;
        (at < 16 ? shared.news : shared.outputs)[first_i + at % 16 / ROWS][own_row + at % ROWS] =
            dots[kept];
      }
    }
    __syncthreads();

    for (int row = threadIdx.x; row < block_rows; row += THREADS) {
      float y[CHUNK];
#pragma unroll
      for (int i = 0; i < CHUNK; ++i)
        y[i] = in.beta[i] * (in.v[i][row] - __expf(shared.gate_sums[i]) * shared.news[i][row]);
      substitute_forward<CHUNK, CHUNK>(shared.l[0], y);
#pragma unroll
      for (int i = 0; i < CHUNK; ++i) shared.news[i][row] = y[i];
    }
    const float whole_sum = shared.gate_sums[CHUNK - 1];
    for (int i = THREADS - 1 - threadIdx.x; i < CHUNK; i += THREADS)
      shared.to_end[i] = __expf(whole_sum - shared.gate_sums[i]);
    __syncthreads();

    for (int at = 4 * threadIdx.x; at < CHUNK * block_rows; at += 4 * THREADS) {
      const int i = at / block_rows;
      const int row = at % block_rows;
      const float decay = __expf(shared.gate_sums[i]);
      const float4 recalled = reinterpret_cast<const float4&>(shared.outputs[i][row]);
      float4 sum = {decay * recalled.x, decay * recalled.y, decay * recalled.z, decay * recalled.w};
      for (int first_j = 0; first_j <= i; first_j += 4) {
        const float4 four = reinterpret_cast<const float4&>(shared.p[i][first_j]);
        const float factors[] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (int j = 0; j < 4; ++j)
          add_scaled(sum, factors[j],
                     reinterpret_cast<const float4&>(shared.news[first_j + j][row]));
      }
      if (first + i >= p.tokens) continue;
      reinterpret_cast<float4&>(p.o[p.value_at(first + i) + blockIdx.x * block_rows + row]) = {
          p.scale * sum.x, p.scale * sum.y, p.scale * sum.z, p.scale * sum.w};
    }

    const float decay = __expf(whole_sum);
#pragma unroll
    for (float4& s : state) s = {decay * s.x, decay * s.y, decay * s.z, decay * s.w};
#pragma unroll 8
    for (int j = 0; j < CHUNK; ++j) {
      float news[ROWS];
#pragma unroll
      for (int r = 0; r < ROWS; ++r) news[r] = shared.to_end[j] * shared.news[j][own_row + r];
#pragma unroll
      for (int quad = 0; quad < own_quads; ++quad) {
        const float4 key = in.k[j][quad * lanes + part];
#pragma unroll
        for (int r = 0; r < ROWS; ++r) add_scaled(state[r * own_quads + quad], news[r], key);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < ROWS * own_quads; ++i)
    reinterpret_cast<float4*>(p.s1)[state_at(i)] = state[i];
}
