// One token of the gated delta rule. docs/gdn_decode.md has the maths and the knobs.
//
// A warp takes a row of the state at a time, four adjacent floats per lane. With r the old row,
//   d = beta * (v - alpha * r.k),   new row = alpha * r + d * k,   o = alpha * r.q + d * k.q,
// so both of a row's reductions read the old row and run side by side.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

using bf16 = __nv_bfloat16;
using f16 = __half;

constexpr int head_size = 128;
constexpr int lanes = 32;

template <typename T>
struct alignas(8) Four {
  T x, y, z, w;
};

template <typename T>
__device__ __forceinline__ float4 widen(Four<T> four) {
  return {static_cast<float>(four.x), static_cast<float>(four.y), static_cast<float>(four.z),
          static_cast<float>(four.w)};
}

__device__ __forceinline__ float warp_dot(float4 a, float4 b) {
  float sum = (a.x * b.x + a.y * b.y) + (a.z * b.z + a.w * b.w);
#pragma unroll
  for (int step = lanes / 2; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  return sum;
}

struct Gates {
  float alpha;
  float beta;
};

// The four raw scalars, kept apart from their use so that their loads can be issued early.
template <typename T>
struct RawGates {
  T a, b;
  float a_log, dt_bias;

  __device__ __forceinline__ Gates activate() const {
    const float x = static_cast<float>(a) + dt_bias;
    const float softplus = x <= 20.0F ? __logf(1.0F + __expf(x)) : x;
    return {__expf(-__expf(a_log) * softplus),
            __fdividef(1.0F, 1.0F + __expf(-static_cast<float>(b)))};
  }
};

// Feeds a thread its part of each tile. STAGES 0 loads straight to registers; more pass through a
// cp.async ring. A thread reads back only what it copied itself, so the ring needs no barrier.
template <int ROWS, int TILES, int STAGES, int THREADS>
class TileFeed {
 public:
  __device__ __forceinline__ TileFeed(const float4* first, float4* ring)
      : first_(first), ring_(ring + threadIdx.x) {
    if constexpr (STAGES == 0) {
      load(0);
    } else {
#pragma unroll
      for (int tile = 0; tile < STAGES; ++tile) copy(tile);
    }
  }

  __device__ __forceinline__ void take(int tile, float4 (&rows)[ROWS]) {
    if constexpr (STAGES > 0) asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 1) : "memory");
#pragma unroll
    for (int i = 0; i < ROWS; ++i) rows[i] = STAGES == 0 ? next_[i] : *slot(tile, i);
    if constexpr (STAGES == 0) load(tile + 1);
  }

  /// Once the tile's rows were used, its stage can take another.
  __device__ __forceinline__ void release(int tile) {
    if constexpr (STAGES > 0) copy(tile + STAGES);
  }

 private:
  __device__ __forceinline__ const float4* source(int tile, int i) const {
    return first_ + (tile * ROWS + i) * THREADS;
  }

  __device__ __forceinline__ float4* slot(int tile, int i) const {
    return ring_ + (tile % (STAGES > 0 ? STAGES : 1) * ROWS + i) * THREADS;
  }

  __device__ __forceinline__ void load(int tile) {
    if (tile >= TILES) return;
#pragma unroll
    for (int i = 0; i < ROWS; ++i) next_[i] = __ldcg(source(tile, i));
  }

  __device__ __forceinline__ void copy(int tile) {
    if (tile < TILES) {
#pragma unroll
      for (int i = 0; i < ROWS; ++i) {
        const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(slot(tile, i)));
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(source(tile, i))
                     : "memory");
      }
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  }

  const float4* first_;
  float4* ring_;
  float4 next_[ROWS];
};

// The grid is (CTAS, value heads, batch), and the ring is dynamic shared memory. With PDL, the
// first tiles of the state load while the kernel before, which writes q, k, v, a and b, is still
// ending.
template <typename T, int CTAS, bool EARLY_GATES, int TILE_ROWS, int STAGES, int THREADS,
          int MIN_BLOCKS, bool PDL = false>
__global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    gdn_decode(const T* q, const T* k, const T* v, const T* a, const T* b, const float* a_log,
               const float* dt_bias, float* state, T* o, int heads, int value_heads, float scale,
               int l2norm) {
  constexpr int warps = THREADS / lanes;
  constexpr int block_rows = head_size / CTAS;
  constexpr int tiles = block_rows / TILE_ROWS;
  constexpr int warp_rows = TILE_ROWS / warps;
  extern __shared__ float4 ring[];
  __shared__ float block_v[block_rows];

  const unsigned lane = threadIdx.x % lanes;
  const unsigned warp = threadIdx.x / lanes;
  const unsigned value_head = blockIdx.y;
  const size_t pair = static_cast<size_t>(blockIdx.z) * value_heads + value_head;
  const size_t first_row = pair * head_size + blockIdx.x * block_rows;
  float4* const own_state = reinterpret_cast<float4*>(state) + first_row * lanes + threadIdx.x;
  TileFeed<warp_rows, tiles, STAGES, THREADS> feed(own_state, ring);
  if constexpr (PDL) asm volatile("griddepcontrol.wait;" ::: "memory");

  RawGates<T> raw;
  const auto read_gates = [&] { raw = {a[pair], b[pair], a_log[value_head], dt_bias[value_head]}; };
  if constexpr (EARLY_GATES) read_gates();

  // The half keeps the float quotient clear of whole numbers; an integer division costs far more.
  const auto group = static_cast<unsigned>(__fdividef((value_head + 0.5F) * heads, value_heads));
  const size_t head = static_cast<size_t>(blockIdx.z) * heads + group;
  const Four<T> q_raw = reinterpret_cast<const Four<T>*>(q)[head * lanes + lane];
  const Four<T> k_raw = reinterpret_cast<const Four<T>*>(k)[head * lanes + lane];
#pragma unroll
  for (int i = 0; i < block_rows; i += THREADS) {
    const unsigned row = i + threadIdx.x;
    if (row < block_rows) block_v[row] = static_cast<float>(v[first_row + row]);
  }
  __syncthreads();
  if constexpr (!EARLY_GATES) read_gates();

  // The norms scale the dot products afterwards, so no row's reduction waits for them.
  const float4 query = widen(q_raw);
  const float4 key = widen(k_raw);
  const float q_squares = warp_dot(query, query);
  const float k_squares = warp_dot(key, key);
  const float key_query = warp_dot(key, query);
  const float q_factor = l2norm ? scale * rsqrtf(q_squares + 1e-6F) : scale;
  const float k_factor = l2norm ? rsqrtf(k_squares + 1e-6F) : 1.0F;
  const auto [alpha, beta] = raw.activate();

#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    float4 rows[warp_rows];
    feed.take(tile, rows);
    float row_key[warp_rows];
    float row_query[warp_rows];
#pragma unroll
    for (int i = 0; i < warp_rows; ++i) {
      row_key[i] = warp_dot(rows[i], key);
      row_query[i] = warp_dot(rows[i], query);
    }
    feed.release(tile);
#pragma unroll
    for (int i = 0; i < warp_rows; ++i) {
      const unsigned row = tile * TILE_ROWS + i * warps + warp;
      const float step = beta * k_factor * (block_v[row] - alpha * k_factor * row_key[i]);
      own_state[(tile * warp_rows + i) * THREADS] = {
          alpha * rows[i].x + step * key.x, alpha * rows[i].y + step * key.y,
          alpha * rows[i].z + step * key.z, alpha * rows[i].w + step * key.w};
      const float output = q_factor * (alpha * row_query[i] + step * key_query);
      if (lane == 0) o[first_row + row] = static_cast<T>(output);
    }
  }
}
