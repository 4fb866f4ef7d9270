#pragma once

// The warp that walks a block's tiles and fills their stages.

#include "stage.cuh"

// `tma_boxes` loads a tile's real rows in boxes of `box_rows`, which is cheaper where they are
// many.
enum Loader { tma, tma_boxes, cp_async };
constexpr int box_rows = 16;

// Finds the rows of each tile number, which never falls. All lanes call each function.
template <int BLOCK_M>
class RowTiles {
 public:
  // `counts` holds masked_m, with as much room again after it.
  __device__ RowTiles(const Problem& p, int* counts)
      : p_(p), counts_(counts), ends_(counts + p.experts) {
    count = p.rows / BLOCK_M;
    if (p.expert_rows == 0) return;
    // A lane takes a run of experts, so that one pass of shuffles serves any number.
    const int run = (p.experts + 31) / 32;
    const int first = lane() * run;
    const int end = min(first + run, p.experts);
    const auto tiles_of = [&](int expert) { return (counts[expert] + BLOCK_M - 1U) / BLOCK_M; };
    int own = 0;
    for (int expert = first; expert < end; ++expert) own += tiles_of(expert);
    int sum = own;
    for (int step = 1; step < 32; step *= 2) {
      const int before = __shfl_up_sync(~0U, sum, step);
      if (lane() >= step) sum += before;
    }
    count = __shfl_sync(~0U, sum, 31);
    sum -= own;
    for (int expert = first; expert < end; ++expert) ends_[expert] = sum += tiles_of(expert);
    __syncwarp();
  }

  // Starts the reads that `take` needs, so that they pass while an earlier tile is loaded.
  __device__ void request(int number) {
    if (p_.expert_rows > 0 || number >= count) return;
#pragma unroll
    for (int i = 0; i < marks_per_lane; ++i)
      marks_[i] =
          32 * i + lane() < BLOCK_M ? __ldg(p_.m_indices + number * BLOCK_M + 32 * i + lane()) : -1;
  }

  __device__ Tile take(int number) {
    if (p_.expert_rows == 0) {
      int real_rows = 0;
#pragma unroll
      for (int i = 0; i < marks_per_lane; ++i)
        real_rows += __popc(__ballot_sync(~0U, marks_[i] >= 0));
      return {number * BLOCK_M, real_rows, 0, __shfl_sync(~0U, marks_[0], 0)};
    }
    for (int passed = 32; passed == 32; expert_ += passed)
      passed = __popc(
          __ballot_sync(~0U, expert_ + lane() < p_.experts && ends_[expert_ + lane()] <= number));
    const int first = (number - (expert_ > 0 ? ends_[expert_ - 1] : 0)) * BLOCK_M;
    return {expert_ * p_.expert_rows + first, min(counts_[expert_] - first, BLOCK_M), 0, expert_};
  }

  int count;

 private:
  static constexpr int marks_per_lane = (BLOCK_M + 31) / 32;
  __device__ static int lane() { return threadIdx.x % 32; }

  const Problem& p_;
  int* counts_;
  int* ends_;  // The tiles of this expert and all before it.
  int marks_[marks_per_lane];
  int expert_ = 0;
};

// Rows of `row_bytes`, `stride` apart, from byte `first` on. What lies past a row's end becomes
// zero.
template <int ROWS, int CHUNKS>
__device__ inline void copy_rows(const uint4* to, const uint8_t* from, int rows, size_t stride,
                                 int first, int row_bytes) {
#pragma unroll 4
  for (int i = threadIdx.x % 32; i < rows * CHUNKS; i += 32) {
    const int byte = first + i % CHUNKS * 16;
    copy_async<16>(shared_offset(to) + chunk_offset<ROWS>(i / CHUNKS, i % CHUNKS),
                   from + i / CHUNKS * stride + (byte < row_bytes ? byte : 0), byte < row_bytes);
  }
}

// The scales of `rows` weight rows, for the four blocks from `first_block` on.
template <int ROWS>
__device__ inline void copy_scale_chunks(const uint4* to, const uint32_t* from, int rows,
                                         int first_block, int k_blocks) {
  const int lane = threadIdx.x % 32;
  if (k_blocks % 4 == 0) {
#pragma unroll
    for (int first = 0; first < ROWS; first += 32) {
      const int row = first + lane;
      if (row < rows)
        copy_async_reading_ahead(shared_offset(to + row), from + row * k_blocks + first_block);
    }
  } else if (const int block = first_block + lane % 4; block < k_blocks) {
#pragma unroll 4
    for (int row = lane / 4; row < rows; row += 8)
      copy_async<4>(shared_offset(to + row) + lane % 4 * 4, from + row * k_blocks + block);
  }
}

template <typename S>
__device__ inline void copy_scales(const Problem& p, const Tile& tile, int rows, int step,
                                   typename S::Control& control) {
  const int lane = threadIdx.x % 32;
  const int own_block = lane % S::blocks;
  const int block = step * S::blocks + own_block;
  const int columns = min(S::n, p.n - tile.first_column);
  if (S::has_scale_chunks && step * S::blocks % 4 == 0) {
    copy_scale_chunks<S::n>(control.scale_chunks, p.fp4_scales(tile.expert, tile.first_column),
                            columns, step * S::blocks, p.k_blocks());
  }
  if (S::type == bf16 || block >= p.k_blocks()) return;
  for (int row = lane / S::blocks; row < rows; row += 32 / S::blocks) {
    copy_async<4>(shared_offset(&control.activation_scales[own_block][row]),
                  p.sfa + (tile.first_row + row) * p.k_blocks() + block);
  }
  if constexpr (S::type == fp8) {
    const int run = lane / S::blocks;
    if (128 * run < columns)
      copy_async<4>(shared_offset(&control.weight_scales[own_block][run]),
                    p.fp8_scales(tile.expert, tile.first_column + 128 * run) + block);
  } else if constexpr (!S::has_scale_chunks) {
    const uint32_t* words = p.fp4_scales(tile.expert, tile.first_column) + block;
#pragma unroll
    for (int first = 0; first < S::n; first += 32 / S::blocks) {
      const int row = first + lane / S::blocks;
      if (row < columns)
        copy_async<4>(shared_offset(&control.weight_scales[own_block][row]),
                      words + row * p.k_blocks());
    }
  }
}

// One step along k of a tile. The stage's barrier takes an arrival from each lane's copies, and one
// more from lane 0.
template <typename S, Loader LOADER>
__device__ inline void fill_stage(const Problem& p, const TensorMap* weight_map,
                                  const TensorMap* activation_map, const Tile& tile, int step,
                                  bool skips_padding, typename S::Operands& operands,
                                  typename S::Control& control) {
  const int weight_row = tile.expert * p.n + tile.first_column;
  const bool maps_activations = LOADER == tma && !skips_padding;
  const int boxes = LOADER == tma_boxes ? (tile.real_rows + box_rows - 1) / box_rows : 0;
  if (threadIdx.x % 32 == 0) {
    control.tile = tile;
    if constexpr (LOADER != cp_async) {
      const int mapped_rows = maps_activations ? S::m : boxes * box_rows;
      control.full.arrive_expecting(sizeof operands.weights +
                                    mapped_rows * S::activation_chunks * 16);
      // A map counts elements, but for fp4, whose pairs count as one.
#pragma unroll
      for (int panel = 0; panel < S::weight_chunks / 8; ++panel) {
        const uint32_t to = shared_offset(operands.weights + panel * 8 * S::n);
        const int column = (step * S::weight_chunks / 8 + panel) * 128 / S::activation_bytes;
        // With many rows, the stores would push streamed weights out of L2 before their use.
        if constexpr (LOADER == tma_boxes) {
          control.full.copy_box(to, *weight_map, column, weight_row);
        } else {
          control.full.stream_box(to, *weight_map, column, weight_row);
        }
      }
      for (int panel = 0; panel < S::activation_chunks / 8 && maps_activations; ++panel) {
        control.full.copy_box(
            shared_offset(operands.activations + panel * 8 * S::m), *activation_map,
            (step * S::activation_chunks / 8 + panel) * 128 / S::activation_bytes, tile.first_row);
      }
      for (int row = 0; row < boxes * box_rows; row += box_rows) {
#pragma unroll
        for (int panel = 0; panel < S::blocks; ++panel) {
          control.full.copy_box(shared_offset(operands.activations + (panel * S::m + row) * 8),
                                *activation_map, (step * S::blocks + panel) * 128,
                                tile.first_row + row);
        }
      }
    } else {
      control.full.arrive();
    }
  }
  if constexpr (LOADER == cp_async) {
    const size_t row_bytes = p.k * S::weight_bits / 8;
    copy_rows<S::n, S::weight_chunks>(operands.weights, p.b + weight_row * row_bytes,
                                      min(S::n, p.n - tile.first_column), row_bytes,
                                      step * S::weight_chunks * 16, row_bytes);
  }
  const int rows = skips_padding ? tile.real_rows : S::m;
  if (!maps_activations && LOADER != tma_boxes) {
    const size_t stride = p.lda * S::activation_bytes;
    copy_rows<S::m, S::activation_chunks>(operands.activations, p.a + tile.first_row * stride, rows,
                                          stride, step * S::activation_chunks * 16,
                                          p.k * S::activation_bytes);
  }
  copy_scales<S>(p, tile, rows, step, control);
  control.full.arrive_after_copies();
}

// Fills stages for all of the block's tiles, and then one that says that no work is left.
//
// With `tickets`, a block takes the next free tile after its first two. Blocks then keep together
// where tiles differ in cost, and find in L2 what their neighbours read. The last draw leaves zero.
template <typename S, Loader LOADER>
__device__ inline void produce(const Problem& p, const Ring<S>& stages, const TensorMap* weight_map,
                               const TensorMap* activation_map, bool skips_padding,
                               unsigned* tickets = nullptr) {
  const int steps = (p.k + S::k - 1) / S::k;
  RingPosition ring;
  RowTiles<S::m> row_tiles(p, stages.counts);
  const int column_tiles = (p.n + S::n - 1) / S::n;
  row_tiles.request(blockIdx.x / column_tiles);
  const int tiles = row_tiles.count * column_tiles;
  for (int number = blockIdx.x, next = number + gridDim.x; number < tiles;) {
    Tile tile = row_tiles.take(number / column_tiles);
    tile.first_column = number % column_tiles * S::n;
    row_tiles.request(next / column_tiles);
    const int ticket =
        tickets != nullptr && threadIdx.x % 32 == 0 ? atomicInc(tickets, tiles - 1) : 0;
    for (int step = 0; step < steps && tile.real_rows > 0; ++step, ring.advance(stages.size)) {
      stages.controls[ring.stage].empty.wait(ring.parity ^ 1);
      fill_stage<S, LOADER>(p, weight_map, activation_map, tile, step, skips_padding,
                            stages.operands[ring.stage], stages.controls[ring.stage]);
    }
    number = next;
    next = tickets != nullptr ? 2 * gridDim.x + __shfl_sync(~0U, ticket, 0) : next + gridDim.x;
  }
  auto& last = stages.controls[ring.stage];
  last.empty.wait(ring.parity ^ 1);
  if (threadIdx.x % 32 == 0) {
    last.tile.real_rows = -1;
    last.full.arrive();
  }
  wait_for_copies();
  last.full.arrive();
}
