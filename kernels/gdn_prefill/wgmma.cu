// The chunked gated delta rule in one kernel, on bf16 inputs. Some warpgroups take turns to fetch
// and mix chunks. The others each walk them with 64 rows of the state in registers, and work on
// transposes: their rows are values, and their columns tokens.

#include "wgmma_mix.cuh"

template <int WALKERS, int STAGES>
struct Shared {
  Operands operands[STAGES];
  Tile values[WALKERS][2];  // A chunk's outputs leave from the tile that brought its values.
  Control controls[STAGES];
  Barrier values_loaded[WALKERS][2];
};

template <int WALKERS, int MIXERS, int STAGES>
__device__ inline void mix_chunks(const ProblemOf<bf16>& p, const Maps& maps,
                                  Shared<WALKERS, STAGES>& shared, int mixer) {
  PerToken g = load_gates(p, p.g, mixer);
  PerToken beta = load_gates(p, p.beta, mixer);
  for (int chunk = mixer; chunk * chunk_tokens < p.tokens; chunk += MIXERS) {
    Operands& operands = shared.operands[chunk % STAGES];
    Control& control = shared.controls[chunk % STAGES];
    const int parity = chunk / STAGES % 2;
    control.empty.wait(parity ^ 1);
    if (threadIdx.x % 128 == 0) {
      const int first = chunk * chunk_tokens;
      const int column = p.head() * head_size;
      control.loaded.arrive_expecting(sizeof operands.k + sizeof operands.q);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        control.loaded.copy_box(shared_offset(i < 2 ? &operands.k[i] : &operands.q[i - 2]),
                                i < 2 ? maps.k : maps.q, column + i % 2 * 64, first, blockIdx.z);
      }
#pragma unroll
      for (int i = 0; i < 4 && first + MIXERS * chunk_tokens < p.tokens; ++i) {
        (i < 2 ? maps.k : maps.q)
            .prefetch_box(column + i % 2 * 64, first + MIXERS * chunk_tokens, blockIdx.z);
      }
    }
    control.loaded.wait(parity);
    mix(operands, control, g, beta);
    control.mixed.arrive();
    g = load_gates(p, p.g, chunk + MIXERS);
    beta = load_gates(p, p.beta, chunk + MIXERS);
  }
}

// Between a square and its transpose, once each of its four matrices is transposed.
__device__ inline uint4 swap_corners(const uint4& m) { return {m.x, m.z, m.y, m.w}; }

__device__ inline float2 factors_at(const float* per_token, int i) {
  return reinterpret_cast<const float2&>(per_token[column_of(i)]);
}

__device__ inline void round_sums(const Sums& sums, uint4 (&squares)[4]) {
#pragma unroll
  for (int j = 0; j < 4; ++j)
    squares[j] = operand_of(j, [&](int i) { return pack_bf16(sums[i], sums[i + 1]); });
  pin(squares);
}

// Starts a product with the tile's transpose.
__device__ inline void multiply(Sums& sums, const uint4 (&left)[4], const Tile& right, bool adds) {
#pragma unroll
  for (int j = 0; j < 4; ++j)
    wgmma_bf16(sums, left[j], right.operand() + j * next_columns, adds || j > 0);
}

// What the state says of the chunk's keys and queries. It then decays to the chunk's end.
__device__ inline void recall(Sums (&state)[2], const Operands& chunk, const Control& control,
                              Sums& recalled, Sums& outputs) {
  // Half of the state at a time, since the registers hold no more.
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    uint4 rounded[4];
    round_sums(state[half], rounded);
#pragma unroll
    for (float& sum : state[half]) sum *= control.from_start[chunk_tokens - 1];
    pin(state[half]);
    begin_products();
    multiply(recalled, rounded, chunk.k[half], half > 0);
    multiply(outputs, rounded, chunk.q[half], half > 0);
    commit_products();
    finish_products();
    pin(recalled);
    pin(outputs);
  }
}

// Adds the chunk to the state, and turns the tile's values into outputs. The last product, which
// finishes the state, is left running.
__device__ inline void learn(Sums (&state)[2], const Operands& chunk, const Control& control,
                             const Sums& recalled, Sums& outputs, Tile& values, float scale) {
  uint4 surprises[4];
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    const uint4 square = swap_corners(load_matrices<true>(values.square(j, warp_in_group())));
    surprises[j] = operand_of(j, [&](int i) {
      const float2 value = unpack_bf16(pair_in(square, i));
      const float2 kept = factors_at(control.from_start, i);
      outputs[i] *= kept.x;
      outputs[i + 1] *= kept.y;
      return pack_bf16(value.x - kept.x * recalled[i], value.y - kept.y * recalled[i + 1]);
    });
  }
  pin(surprises);
  Sums news;
  begin_products();
  multiply(news, surprises, chunk.inverse, false);
  commit_products();
  finish_products();
  pin(news);

  uint4 plain[4];
  uint4 decayed[4];
  round_sums(news, plain);
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    decayed[j] = operand_of(j, [&](int i) {
      const float2 kept = factors_at(control.to_end, i);
      return pack_bf16(kept.x * news[i], kept.y * news[i + 1]);
    });
  }
  pin(decayed);
  pin(outputs);
  begin_products();
  multiply(outputs, plain, chunk.p, true);
  commit_products();
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    wgmma_bf16<true>(state[i % 2], decayed[i / 2],
                     chunk.k[0].operand() + i % 2 * next_tile + i / 2 * next_rows, true);
  }
  commit_products();
  finish_products<1>();
  pin(outputs);
  __syncwarp();
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    const uint4 square =
        operand_of(j, [&](int i) { return pack_bf16(scale * outputs[i], scale * outputs[i + 1]); });
    store_matrices<true>(values.square(j, warp_in_group()), swap_corners(square));
  }
}

template <int WALKERS, int STAGES>
__device__ inline void walk_chunks(const ProblemOf<bf16>& p, const Maps& maps,
                                   Shared<WALKERS, STAGES>& shared, int walker) {
  const int first_value = (blockIdx.x * WALKERS + walker) * 64;
  const int column = blockIdx.y * head_size + first_value;
  const bool is_leader = threadIdx.x % 128 == 0;
  const auto fetch_values = [&](int chunk) {
    if (chunk * chunk_tokens >= p.tokens) return;
    Barrier& loaded = shared.values_loaded[walker][chunk % 2];
    loaded.arrive_expecting(sizeof(Tile));
    loaded.copy_box(shared_offset(&shared.values[walker][chunk % 2]), maps.v, column,
                    chunk * chunk_tokens, blockIdx.z);
    if ((chunk + 1) * chunk_tokens < p.tokens)
      maps.v.prefetch_box(column, (chunk + 1) * chunk_tokens, blockIdx.z);
  };
  if (is_leader) fetch_values(0);
  const auto state_at = [&](int i) { return (first_value + row_of(i)) * head_size + column_of(i); };
  Sums state[2];
#pragma unroll
  for (int i = 0; i < 64; i += 2) {
    const float2 pair = __ldcs(reinterpret_cast<const float2*>(p.s0 + state_at(i)));
    state[i / 32][i % 32] = pair.x;
    state[i / 32][i % 32 + 1] = pair.y;
  }

  for (int chunk = 0; chunk * chunk_tokens < p.tokens; ++chunk) {
    Control& control = shared.controls[chunk % STAGES];
    Tile& values = shared.values[walker][chunk % 2];
    control.mixed.wait(chunk / STAGES % 2);
    Sums recalled;
    Sums outputs;
    recall(state, shared.operands[chunk % STAGES], control, recalled, outputs);
    if (is_leader) {
      wait_for_stores();
      fetch_values(chunk + 1);
    }
    shared.values_loaded[walker][chunk % 2].wait(chunk / 2 % 2);
    learn(state, shared.operands[chunk % STAGES], control, recalled, outputs, values, p.scale);
    fence_async_reads();
    sync_warpgroup();
    if (is_leader)
      maps.o.store_box(shared_offset(&values), column, chunk * chunk_tokens, blockIdx.z);
    finish_products();
    pin(state[0]);
    pin(state[1]);
    control.empty.arrive();
  }
#pragma unroll
  for (int i = 0; i < 64; i += 2)
    reinterpret_cast<float2&>(p.s1[state_at(i)]) = {state[i / 32][i % 32],
                                                    state[i / 32][i % 32 + 1]};
  if (is_leader) wait_for_stores();
}

template <int CTAS, int MIXERS, int STAGES, int WALKERS = 2 / CTAS>
__global__ void __launch_bounds__(128 * (WALKERS + MIXERS), 1)
    prefill_wgmma(const ProblemOf<bf16> whole, const __grid_constant__ Maps maps) {
  // A mixer that ran further ahead could mistake a barrier's phase.
  static_assert(MIXERS <= STAGES);
  extern __shared__ __align__(1024) uint8_t memory[];
  auto& shared = reinterpret_cast<Shared<WALKERS, STAGES>&>(memory[0]);
  if (threadIdx.x < STAGES) {
    shared.controls[threadIdx.x].loaded.init(1);
    shared.controls[threadIdx.x].mixed.init(128);
    shared.controls[threadIdx.x].empty.init(128 * WALKERS);
  }
  if (threadIdx.x < 2 * WALKERS) shared.values_loaded[threadIdx.x / 2][threadIdx.x % 2].init(1);
  if (threadIdx.x < 4) (&maps.q)[threadIdx.x].prefetch();
  __syncthreads();
  constexpr bool is_crowded = WALKERS == 2 && MIXERS == 2;
  const int group = __shfl_sync(~0U, threadIdx.x / 128, 0);
  if (group >= WALKERS) {
    shrink_registers_to<is_crowded ? 80 : 88>();
    mix_chunks<WALKERS, MIXERS>(whole.own_head(), maps, shared, group - WALKERS);
  } else {
    grow_registers_to<is_crowded ? 176 : 208>();
    walk_chunks(whole.own_head(), maps, shared, group);
  }
}
