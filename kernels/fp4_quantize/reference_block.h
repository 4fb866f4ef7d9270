#pragma once

// One block of the quantisation, and where its scale goes, written as the maths reads. The tuned
// kernels share nothing with it.

#include "../common/small_floats.h"

namespace fp4_reference {

enum Format { nvfp4, mxfp4, mxfp8 };

PORTABLE int block_size(Format format) { return format == nvfp4 ? 16 : 32; }
PORTABLE int block_bytes(Format format) { return format == mxfp8 ? 32 : block_size(format) / 2; }

// Writes the block's codes and returns its scale byte. `x(i)` is its value i.
template <typename Values>
PORTABLE int quantize_block(Format format, Values x, float global_scale, unsigned char* codes) {
  float amax = 0;
  for (int i = 0; i < block_size(format); ++i) amax = fmaxf(amax, fabsf(x(i)));
  const float t = amax / (format == mxfp8 ? 448.0F : 6.0F);
  int scale = 0;
  float multiplier = 0;
  if (format == nvfp4) {
    scale = small_floats::e4m3_code(global_scale * t);
    if (scale != 0) multiplier = global_scale / small_floats::e4m3_value(scale);
  } else {
    scale = small_floats::ue8m0_code(t);
    if (amax != 0) multiplier = ldexpf(1, 127 - scale);
  }
  for (int i = 0; i < block_bytes(format); ++i) {
    codes[i] = format == mxfp8 ? small_floats::e4m3_code(x(i) * multiplier)
                               : small_floats::e2m1_code(x(2 * i) * multiplier) +
                                     16 * small_floats::e2m1_code(x(2 * i + 1) * multiplier);
  }
  return scale;
}

// `tile_rows` is 128 or 8, or 1 for the linear layout.
PORTABLE long long scale_offset(int tile_rows, long long r, long long c, long long blocks_per_row) {
  const long long tiles_per_row = (blocks_per_row + 3) / 4;
  if (tile_rows == 128)
    return (r / 128 * tiles_per_row + c / 4) * 512 + r % 32 * 16 + r % 128 / 32 * 4 + c % 4;
  if (tile_rows == 8) return (r / 8 * tiles_per_row + c / 4) * 32 + r % 8 * 4 + c % 4;
  return r * blocks_per_row + c;
}

}  // namespace fp4_reference
