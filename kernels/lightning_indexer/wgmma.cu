// The indexer in FP8. Keys are the products' rows and stay in registers, while a producer warp
// streams queries through a ring. A product's columns are eight tokens of eight heads, so a thread
// meets every head of its scores, and sums them alone.

#include "../common/pipeline.cuh"
#include "../common/wgmma.cuh"
#include "pieces.cuh"

constexpr int stage_heads = 16;
constexpr int stages = 8;

struct Ring {
  uint4 queries[stages][stage_heads][8 * head_size / 16];  // By token, swizzled.
  float4 weights[stages][stage_heads / 4][8];              // By token.
  Barrier full[stages];
  Barrier empty[stages];
};

// A tile is eight tokens by BLOCK_KEYS keys. Tokens count first, and a block takes a run of tiles,
// so that it seldom needs new keys.
template <int BLOCK_KEYS>
struct Tiles {
  int first_key;
  int first_token;
  int left;

  __device__ explicit Tiles(const Problem& p) {
    const int64_t down = (p.tokens + 7) / 8;
    const int64_t all = down * ((p.keys + BLOCK_KEYS - 1) / BLOCK_KEYS);
    const int64_t first = all * blockIdx.x / gridDim.x;
    left = all * (blockIdx.x + 1) / gridDim.x - first;
    first_key = first / down * BLOCK_KEYS;
    first_token = first % down * 8;
  }

  __device__ void advance(const Problem& p) {
    --left;
    first_token += 8;
    if (first_token < p.tokens) return;
    first_token = 0;
    first_key += BLOCK_KEYS;
  }
};

template <int BLOCK_KEYS>
__device__ inline void produce(const Problem& p, const TensorMap& queries, Ring& ring) {
  const int lane = threadIdx.x % 32;
  RingPosition at;
  for (Tiles<BLOCK_KEYS> tiles(p); tiles.left > 0; tiles.advance(p)) {
    for (int head = 0; head < p.heads; head += stage_heads, at.advance(stages)) {
      ring.empty[at.stage].wait(at.parity ^ 1);
      Barrier& full = ring.full[at.stage];
      if (lane == 0) {
        full.arrive_expecting(sizeof ring.queries[0]);
        full.copy_box(shared_offset(ring.queries[at.stage]), queries, 0,
                      blockIdx.z * p.tokens + tiles.first_token, head);
      }
      copy_async<16>(shared_offset(&ring.weights[at.stage][lane / 8][lane % 8]),
                     p.w + p.row(tiles.first_token + lane % 8, head + lane / 8 * 4));
      full.arrive_after_copies();
    }
  }
  wait_for_copies();
}

// A thread's four neighbouring keys: two rows of each of two products.
struct Keys {
  uint4 codes[2][pieces];
  float scales[4];

  __device__ void load(const Problem& p, int first) {
    const auto word = [&](int key, int at) {
      return __ldg(reinterpret_cast<const uint32_t*>(p.key<e4m3>(first + key)) + at);
    };
#pragma unroll
    for (int i = 0; i < 2 * pieces; ++i) {
      const int key = i / pieces * 2;
      const int at = i % pieces * 8 + threadIdx.x % 4;
      codes[i / pieces][i % pieces] = {word(key, at), word(key + 1, at), word(key, at + 4),
                                       word(key + 1, at + 4)};
    }
#pragma unroll
    for (int key = 0; key < 4; ++key) scales[key] = __uint_as_float(word(key, head_size / 4));
#pragma unroll
    for (int i = 0; i < 2 * pieces; ++i) pin(codes[i / pieces][i % pieces]);
  }
};

// The second product runs while the first one's heads are summed.
__device__ inline void add_stage(const Keys& keys, const Ring& ring, int stage,
                                 float (&sums)[2][4]) {
  const uint64_t queries = swizzled_operand(shared_offset(ring.queries[stage]));
#pragma unroll
  for (int head = 0; head < stage_heads; head += 8) {
    float dots[2][32];
#pragma unroll
    for (int m = 0; m < 2; ++m) {
      begin_products();
#pragma unroll
      for (int piece = 0; piece < pieces; ++piece) {
        wgmma_e4m3(dots[m], keys.codes[m][piece],
                   queries + (head * 8 * head_size + piece * 32) / 16, piece > 0);
      }
      commit_products();
    }
    float weights[2][8];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      reinterpret_cast<float4*>(weights[i % 2])[i / 2] =
          ring.weights[stage][head / 4 + i / 2][threadIdx.x % 4 * 2 + i % 2];
    }
#pragma unroll
    for (int m = 0; m < 2; ++m) {
      m == 0 ? finish_products<1>() : finish_products();
      pin(dots[m]);
#pragma unroll
      for (int i = 0; i < 32; ++i)
        sums[m][i % 4] = fmaf(weights[i % 2][i / 4], fmaxf(dots[m][i], 0), sums[m][i % 4]);
      pin(sums[m]);
    }
  }
}

template <bool ALIGNED, int BLOCK_KEYS>
__device__ inline void consume(const Problem& p, Ring& ring) {
  RingPosition at;
  for (Tiles<BLOCK_KEYS> tiles(p); tiles.left > 0;) {
    const int key = tiles.first_key + threadIdx.x / 4 * 4;
    Keys keys;
    keys.load(p, key);
    do {
      const int token = tiles.first_token + threadIdx.x % 4 * 2;
      const uint2 masks[] = {load_mask<ALIGNED>(p, token, key),
                             load_mask<ALIGNED>(p, token + 1, key)};
      float sums[2][4] = {};
#pragma unroll 1
      for (int head = 0; head < p.heads; head += stage_heads, at.advance(stages)) {
        ring.full[at.stage].wait(at.parity);
        add_stage(keys, ring, at.stage, sums);
        ring.empty[at.stage].arrive();
      }
#pragma unroll
      for (int odd = 0; odd < 2; ++odd) {
        const float4 mask = widen(masks[odd]);
        const auto score = [&](int i, float own_mask) {
          return fmaf(sums[i / 2][i % 2 * 2 + odd], keys.scales[i], own_mask);
        };
        store_scores<ALIGNED>(
            p, token + odd, key,
            {score(0, mask.x), score(1, mask.y), score(2, mask.z), score(3, mask.w)});
      }
      tiles.advance(p);
    } while (tiles.left > 0 && tiles.first_token > 0);
  }
}

// BLOCK_KEYS threads consume. The producer has a warpgroup, so that it can give registers away.
template <bool ALIGNED, int BLOCK_KEYS>
__global__ void __launch_bounds__(BLOCK_KEYS + 128, 1)
    indexer_wgmma(const Problem whole, const __grid_constant__ TensorMap queries) {
  extern __shared__ __align__(1024) uint8_t shared[];
  Ring& ring = *reinterpret_cast<Ring*>(shared);
  if (threadIdx.x == 0) queries.prefetch();
  if (threadIdx.x < stages) {
    ring.full[threadIdx.x].init(33);
    ring.empty[threadIdx.x].init(BLOCK_KEYS);
  }
  __syncthreads();
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (warp >= BLOCK_KEYS / 32) {
    if constexpr (BLOCK_KEYS == 384) shrink_registers_to<32>();
    if (warp == BLOCK_KEYS / 32) produce<BLOCK_KEYS>(whole.own_stream<e4m3>(), queries, ring);
  } else {
    if constexpr (BLOCK_KEYS == 384) grow_registers_to<160>();
    consume<ALIGNED, BLOCK_KEYS>(whole.own_stream<e4m3>(), ring);
  }
}
