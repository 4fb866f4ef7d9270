// The chunked gated delta rule on tensor cores, with bf16 operands and float sums. The first kernel
// does, for all chunks at once, what does not depend on the state. The second walks the chunks.

#include "problem.cuh"
#include "squares.cuh"

constexpr int head_squares = head_size / 16;

// What a chunk's value heads share.
template <int CHUNK, int TERMS>
struct Vectors {
  Square<TERMS> k[CHUNK / 16][head_squares];
  Square<TERMS> q[CHUNK / 16][head_squares];
};

// The rest of a chunk. Triangles hold their squares on and below the diagonal.
template <int CHUNK, int TERMS>
struct Mixing {
  static constexpr int squares = CHUNK / 16 * (CHUNK / 16 + 1) / 2;
  __device__ static int at(int i, int j) { return i * (i + 1) / 2 + j; }

  Square<TERMS> inverse[squares];  // (I + L)^-1 times beta
  Square<TERMS> p[squares];
  float from_start[CHUNK];  // The decay up to each token,
  float to_end[CHUNK];      // and from it to the chunk's last.
};

template <int CHUNK, int TERMS>
struct Scratch {
  Vectors<CHUNK, TERMS>* vectors;
  Mixing<CHUNK, TERMS>* mixings;

  // Of this block's head.
  __device__ Scratch own_head(const Problem& p) const {
    const size_t chunks = (p.tokens + CHUNK - 1) / CHUNK;
    return {vectors + (blockIdx.z * p.heads + p.head()) * chunks,
            mixings + (blockIdx.z * p.value_heads + blockIdx.y) * chunks};
  }
};

// A block per chunk and value head.
template <int CHUNK, int TERMS>
__global__ void __launch_bounds__(128, CHUNK* TERMS >= 64 ? 4 : 6)
    prefill_mix(const Problem whole, const Scratch<CHUNK, TERMS> all) {
  constexpr int stride = CHUNK + 4;
  struct Shared {
    Vectors<CHUNK, TERMS> vectors;
    float l[CHUNK][stride];
    float gate_sums[CHUNK];
    float beta[CHUNK];
  };
  extern __shared__ uint4 memory[];
  Shared& shared = reinterpret_cast<Shared&>(memory[0]);
  const Problem p = whole.own_head();
  const Scratch<CHUNK, TERMS> scratch = all.own_head(p);
  Mixing<CHUNK, TERMS>& mixing = scratch.mixings[blockIdx.x];
  const int first = blockIdx.x * CHUNK;
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;

  // Missing tokens become zeros, which leave the state alone.
  const auto gate = [&](const float* gates, int i) {
    return first + i < p.tokens ? __ldg(gates + p.gate_at(first + i)) : 0;
  };
  const float beta = threadIdx.x < CHUNK ? gate(p.beta, threadIdx.x) : 0;
  const float gates[] = {gate(p.g, lane), CHUNK > 32 ? gate(p.g, 32 + lane) : 0};
  // A warp reads 8 tokens by 16 values at a time, which is half a square.
#pragma unroll 2
  for (int square_i = 0; square_i < CHUNK / 16; ++square_i) {
    const int i = warp % 2 * 8 + lane / 4;
    const int token = first + 16 * square_i + i;
    const auto* from = reinterpret_cast<const float4*>((warp < 2 ? p.k : p.q) +
                                                       p.key_at(min(token, p.tokens - 1)));
    float4 fours[head_squares];
#pragma unroll
    for (int d = 0; d < head_squares; ++d) fours[d] = __ldg(from + 4 * d + lane % 4);
#pragma unroll
    for (int d = 0; d < head_squares; ++d) {
      const float4 four = token < p.tokens ? fours[d] : float4{};
      (warp < 2 ? shared.vectors.k : shared.vectors.q)[square_i][d].store(
          i, lane % 4 * 4, {four.x, four.y, four.z, four.w});
    }
  }
  if (threadIdx.x < CHUNK) shared.beta[threadIdx.x] = beta;
  if (warp == 0)
    sum_gates<CHUNK>([&](int i) { return i < 32 ? gates[0] : gates[1]; }, shared.gate_sums);
  __syncthreads();
  // The value heads that share these vectors each save a part of them.
  constexpr int pieces = sizeof shared.vectors / sizeof(uint4);
  for (int i = 128 * p.place_in_head() + threadIdx.x; i < pieces;
       i += 128 * (p.value_heads / p.heads))
    reinterpret_cast<uint4*>(scratch.vectors + blockIdx.x)[i] = memory[i];

  for (int task = warp; task < 2 * mixing.squares; task += 4) {
    const bool is_p = task % 2 == 1;
    const int square_i = (sqrtf(8 * (task / 2) + 2) - 1) / 2;
    const int square_j = task / 2 - mixing.at(square_i, 0);
    Sums sums{};
#pragma unroll
    for (int d = 0; d < head_squares; ++d) {
      sums.add_transposed((is_p ? shared.vectors.q : shared.vectors.k)[square_i][d].as_operand(),
                          shared.vectors.k[square_j][d]);
    }
#pragma unroll
    for (int n = 0; n < 8; n += 2) {
      const int i = 16 * square_i + sums.row(n);
      const int j = 16 * square_j + sums.column(n);
      const float factor = is_p ? 1 : shared.beta[i];
      const float2 pair = {
          j <= i ? sums[n] * factor * __expf(shared.gate_sums[i] - shared.gate_sums[j]) : 0,
          j < i ? sums[n + 1] * factor * __expf(shared.gate_sums[i] - shared.gate_sums[j + 1]) : 0};
      if (is_p) {
        mixing.p[task / 2].store(i % 16, j % 16, {pair.x, pair.y});
      } else {
        reinterpret_cast<float2&>(shared.l[i][j]) = pair;
      }
    }
  }
  __syncthreads();
  if (threadIdx.x >= CHUNK) return;

  const int j = threadIdx.x;
  mixing.from_start[j] = __expf(shared.gate_sums[j]);
  mixing.to_end[j] = __expf(shared.gate_sums[CHUNK - 1] - shared.gate_sums[j]);
  float column[CHUNK];
#pragma unroll
  for (int i = 0; i < CHUNK; ++i) column[i] = i == j ? beta : 0;
  substitute_forward<CHUNK, stride>(shared.l[0], column);
#pragma unroll
  for (int i = 0; i < CHUNK; ++i) {
    if (j / 16 <= i / 16)
      mixing.inverse[mixing.at(i / 16, j / 16)].store(i % 16, j % 16, {column[i]});
  }
}

template <int CHUNK, int TERMS>
struct Stage {
  Vectors<CHUNK, TERMS> vectors;
  Mixing<CHUNK, TERMS> mixing;
  Barrier full;
  Barrier empty;
};

// A warp keeps 16 rows of the state as sums, which also serve as operands, and works on transposes:
// its rows are values and its columns tokens. A lane's rows g and g + 8 are the values 2g and 2g
// + 1. One more warp fetches the chunks.
template <int CHUNK, int TERMS, int CTAS, int WARPS = head_squares / CTAS>
__global__ void __launch_bounds__(32 * WARPS + 32)
    prefill_walk(const Problem whole, const Scratch<CHUNK, TERMS> all, int stage_count) {
  constexpr int squares = CHUNK / 16;
  extern __shared__ uint4 memory[];
  auto* const stages = reinterpret_cast<Stage<CHUNK, TERMS>*>(memory);
  const Problem p = whole.own_head();
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < stage_count) {
    stages[threadIdx.x].full.init(1);
    stages[threadIdx.x].empty.init(32 * WARPS);
  }
  __syncthreads();
  RingPosition ring;
  if (threadIdx.x / 32 == WARPS) {
    const Scratch<CHUNK, TERMS> scratch = all.own_head(p);
    for (int chunk = 0; chunk * CHUNK < p.tokens; ++chunk, ring.advance(stage_count)) {
      Stage<CHUNK, TERMS>& stage = stages[ring.stage];
      stage.empty.wait(ring.parity ^ 1);
      if (lane == 0) {
        stage.full.arrive_expecting(sizeof stage.vectors + sizeof stage.mixing);
        stage.full.copy_bulk(shared_offset(&stage.vectors), scratch.vectors + chunk,
                             sizeof stage.vectors);
        stage.full.copy_bulk(shared_offset(&stage.mixing), scratch.mixings + chunk,
                             sizeof stage.mixing);
      }
      for (int i = lane; i < CHUNK * WARPS; i += 32)
        prefetch_to_l2(p.v + p.value_at(min((chunk + 1) * CHUNK + i / WARPS, p.tokens - 1)) +
                       (blockIdx.x * WARPS + i % WARPS) * 16);
    }
    return;
  }

  const int value = (blockIdx.x * WARPS + threadIdx.x / 32) * 16 + lane / 4 * 2;
  const auto state_at = [&](int d, int i) {
    return (value + i / 2 % 2) * head_size + 16 * d + Sums::column(i);
  };
  Sums state[head_squares];
#pragma unroll
  for (int n = 0; n < 8 * head_squares; n += 2) {
    const float2 pair = reinterpret_cast<const float2&>(p.s0[state_at(n / 8, n % 8)]);
    state[n / 8][n % 8] = pair.x;
    state[n / 8][n % 8 + 1] = pair.y;
  }
  // Sums 0, 1, 4 and 5 of a square are a lane's four tokens; two further on lies the next value.
  const auto sum_of = [](int n) { return n % 2 + n / 2 % 2 * 4; };
  const auto token_of = [&](int n) { return n / 4 * 16 + Sums::column(sum_of(n)); };
  float2 values[4 * squares];
  const auto load_values = [&](int first) {
#pragma unroll
    for (int n = 0; n < 4 * squares; ++n)
      values[n] = __ldcs(reinterpret_cast<const float2*>(
          p.v + p.value_at(min(first + token_of(n), p.tokens - 1)) + value));
  };
  load_values(0);

  for (int first = 0; first < p.tokens; first += CHUNK, ring.advance(stage_count)) {
    Stage<CHUNK, TERMS>& stage = stages[ring.stage];
    const Mixing<CHUNK, TERMS>& mixing = stage.mixing;
    stage.full.wait(ring.parity);
    Sums recalled[squares] = {};
    Sums outputs[squares] = {};
#pragma unroll
    for (int d = 0; d < head_squares; ++d) {
      const auto a = state[d].template as_operand<TERMS>();
#pragma unroll
      for (int i = 0; i < squares; ++i) {
        recalled[i].add_transposed(a, stage.vectors.k[i][d]);
        outputs[i].add_transposed(a, stage.vectors.q[i][d]);
      }
    }

    Operand<TERMS> surprises[squares];
#pragma unroll
    for (int i = 0; i < squares; ++i) {
      recalled[i].scale_columns(mixing.from_start + 16 * i);
      outputs[i].scale_columns(mixing.from_start + 16 * i);
#pragma unroll
      for (int n = 0; n < 4; ++n) {
        recalled[i][sum_of(n)] = values[4 * i + n].x - recalled[i][sum_of(n)];
        recalled[i][sum_of(n) + 2] = values[4 * i + n].y - recalled[i][sum_of(n) + 2];
      }
      surprises[i] = recalled[i].template as_operand<TERMS>();
    }
    load_values(first + CHUNK);

    Sums news[squares] = {};
#pragma unroll
    for (int j = 0; j < squares; ++j) {
#pragma unroll
      for (int i = j; i < squares; ++i)
        news[i].add_transposed(surprises[j], mixing.inverse[mixing.at(i, j)]);
    }
    const float decay = mixing.from_start[CHUNK - 1];
#pragma unroll
    for (int n = 0; n < 8 * head_squares; ++n) state[n / 8][n % 8] *= decay;
#pragma unroll
    for (int j = 0; j < squares; ++j) {
      const auto plain = news[j].template as_operand<TERMS>();
#pragma unroll
      for (int i = j; i < squares; ++i) outputs[i].add_transposed(plain, mixing.p[mixing.at(i, j)]);
      news[j].scale_columns(mixing.to_end + 16 * j);
      const auto decayed = news[j].template as_operand<TERMS>();
#pragma unroll
      for (int d = 0; d < head_squares; ++d) state[d].add(decayed, stage.vectors.k[j][d]);
    }
    // Every lane arrives, since racecheck takes one arrival for the whole warp for a hazard.
    stage.empty.arrive();

    // One test for a whole chunk, in place of a branch around each store.
    const auto store_outputs = [&](auto is_present) {
#pragma unroll
      for (int n = 0; n < 4 * squares; ++n) {
        const int token = first + token_of(n);
        const float2 pair = {p.scale * outputs[n / 4][sum_of(n)],
                             p.scale * outputs[n / 4][sum_of(n) + 2]};
        if (is_present(token))
          __stcs(reinterpret_cast<float2*>(p.o + p.value_at(token) + value), pair);
      }
    };
    if (first + CHUNK <= p.tokens) {
      store_outputs([](int) { return true; });
    } else {
      store_outputs([&](int token) { return token < p.tokens; });
    }
  }
#pragma unroll
  for (int n = 0; n < 8 * head_squares; n += 2)
    reinterpret_cast<float2&>(p.s1[state_at(n / 8, n % 8)]) = {state[n / 8][n % 8],
                                                               state[n / 8][n % 8 + 1]};
}
