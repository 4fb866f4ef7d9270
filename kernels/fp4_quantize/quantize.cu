// Block-scaled quantisation, in two designs. See docs/fp4_quantize.md.

#include "convert.cuh"

// The scale bytes of a matrix. TILE_ROWS is 128 or 8, or 1 for the linear layout.
template <int TILE_ROWS>
struct Scales {
  uint8_t* bytes;
  unsigned blocks;  // Per row.

  __device__ unsigned tiles() const { return (blocks + 3) / 4; }
  __device__ unsigned padded_blocks() const { return TILE_ROWS == 1 ? blocks : 4 * tiles(); }
  __device__ static unsigned padded_rows(unsigned rows) {
    return (rows + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS;
  }

  __device__ uint8_t& at(unsigned row, unsigned block) const {
    if (TILE_ROWS == 1) return bytes[row * blocks + block];
    const unsigned line = TILE_ROWS == 128 ? row % 32 * 4 + row / 32 % 4 : row % 8;
    return bytes[((row / TILE_ROWS * tiles() + block / 4) * TILE_ROWS + line) * 4 + block % 4];
  }

  __device__ void clear_four(unsigned row, unsigned tile) const {
    reinterpret_cast<uint32_t&>(at(row, 4 * tile)) = 0;
  }

  // `piece` counts runs of VALUES along the row.
  template <Format FORMAT, int VALUES>
  __device__ void store(unsigned row, unsigned piece, const Quantized<FORMAT, VALUES>& own) const {
    if (piece % own.lanes_per_block != 0) return;
    uint8_t& first = at(row, piece * VALUES / block_size<FORMAT>);
    own.blocks == 1 ? void(first = own.scales)
                    : void(reinterpret_cast<uint16_t&>(first) = own.scales);
  }
};

// For rows that start at any byte, and end anywhere in a block.
template <Input INPUT, int VALUES>
__device__ Packed<INPUT, VALUES> load_ragged(const uint8_t* row, unsigned piece, unsigned columns) {
  constexpr int bytes = VALUES * input_bytes<INPUT>;
  Packed<INPUT, VALUES> packed{};
#pragma unroll
  for (int i = 0; i < bytes; ++i) {
    if (piece * bytes + i < columns * input_bytes<INPUT>)
      packed.at[i / 4] |= static_cast<uint32_t>(row[piece * bytes + i]) << i % 4 * 8;
  }
  return packed;
}

// How a row of padding is zeroed: in the data's own loop, or by a loop that only stores.
enum Padding { inline_test, bytes, words };

// Blocks stride over rows, and threads along a row.
template <Input INPUT, Format FORMAT, int TILE_ROWS, bool RAGGED, int VALUES, Padding PADDING>
__global__ void __launch_bounds__(512)
    quantize_rows(const uint8_t* __restrict__ x, const float* __restrict__ global_scale,
                  Codes<FORMAT, VALUES>* __restrict__ y, uint8_t* __restrict__ scale_bytes,
                  unsigned rows, unsigned columns) {
  constexpr int size = block_size<FORMAT>;
  const Scales<TILE_ROWS> scales{scale_bytes, (columns + size - 1) / size};
  const unsigned pieces = scales.blocks * size / VALUES;
  const unsigned padded_pieces = scales.padded_blocks() * size / VALUES;
  const float scale = FORMAT == nvfp4 ? *global_scale : 0;
  const unsigned lane = threadIdx.x % 32;
  for (unsigned row = blockIdx.x; row < scales.padded_rows(rows); row += gridDim.x) {
    if (PADDING != inline_test && row >= rows) {
      const unsigned stores = PADDING == words ? scales.tiles() : scales.padded_blocks();
      for (unsigned i = threadIdx.x; i < stores; i += blockDim.x)
        PADDING == words ? scales.clear_four(row, i) : void(scales.at(row, i) = 0);
      continue;
    }
    const uint8_t* line = x + static_cast<size_t>(row) * columns * input_bytes<INPUT>;
    for (unsigned piece = threadIdx.x; piece - lane < padded_pieces; piece += blockDim.x) {
      Quantized<FORMAT, VALUES> own{};
      if (row < rows) {
        Packed<INPUT, VALUES> packed{};
        if (piece < pieces) {
          packed = RAGGED ? load_ragged<INPUT, VALUES>(line, piece, columns)
                          : reinterpret_cast<const Packed<INPUT, VALUES>*>(line)[piece];
        }
        // Columns of padding hold zeros, whose scale is 0.
        own = quantize<INPUT, FORMAT, VALUES, arithmetic>(packed, scale);
        if (piece < pieces) y[static_cast<size_t>(row) * pieces + piece] = own.codes;
      }
      if (piece < padded_pieces) scales.store(row, piece, own);
    }
  }
}

// The matrix as one long row, so that no lane idles whatever the width. The grid's last blocks zero
// the rows of padding, a word per thread.
template <Input INPUT, Format FORMAT, int TILE_ROWS, int VALUES, int PIECES, Conversion CONVERSION>
__global__ void __launch_bounds__(512)
    quantize_flat(const Packed<INPUT, VALUES>* __restrict__ x,
                  const float* __restrict__ global_scale, Codes<FORMAT, VALUES>* __restrict__ y,
                  uint8_t* __restrict__ scale_bytes, unsigned rows, unsigned columns) {
  const Scales<TILE_ROWS> scales{scale_bytes, columns / block_size<FORMAT>};
  const unsigned per_row = columns / VALUES;
  const unsigned count = rows * per_row;
  const unsigned first = blockIdx.x * blockDim.x * PIECES;
  if (first >= count) {
    const unsigned word = (gridDim.x - 1 - blockIdx.x) * blockDim.x + threadIdx.x;
    const unsigned line = word % TILE_ROWS;
    const unsigned row =
        rows / TILE_ROWS * TILE_ROWS + (TILE_ROWS == 128 ? line / 4 + line % 4 * 32 : line);
    if (row >= rows && word / TILE_ROWS < scales.tiles()) scales.clear_four(row, word / TILE_ROWS);
    return;
  }
  Packed<INPUT, VALUES> packed[PIECES];
#pragma unroll
  for (int i = 0; i < PIECES; ++i)
    packed[i] = x[min(first + i * blockDim.x + threadIdx.x, count - 1)];
  const float scale = FORMAT == nvfp4 ? *global_scale : 0;
#pragma unroll
  for (int i = 0; i < PIECES; ++i) {
    const unsigned index = first + i * blockDim.x + threadIdx.x;
    const unsigned row = index / per_row;
    const unsigned piece = index - row * per_row;
    const auto own = quantize<INPUT, FORMAT, VALUES, CONVERSION>(packed[i], scale);
    if (index >= count) continue;
    y[index] = own.codes;
    scales.store(row, piece, own);
    if (TILE_ROWS == 1 || piece + 1 < per_row) continue;
    for (unsigned block = scales.blocks; block % 4 != 0; ++block) scales.at(row, block) = 0;
  }
}
