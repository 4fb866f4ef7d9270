#pragma once

// Quantises the values that one thread holds.

#include <cuda_fp8.h>

#include <cstdint>

enum Format { nvfp4, mxfp4, mxfp8 };
enum Input { bf16, f16, e4m3 };
enum Conversion { compare, arithmetic };

template <Format FORMAT>
constexpr int block_size = FORMAT == nvfp4 ? 16 : 32;

template <Input INPUT>
constexpr int input_bytes = INPUT == e4m3 ? 1 : 2;

// Words that move in the widest loads and stores that their count allows.
template <int COUNT>
struct alignas(COUNT >= 4 ? 16 : 4 * COUNT) Words {
  uint32_t at[COUNT];
};

template <Input INPUT, int VALUES>
using Packed = Words<VALUES * input_bytes<INPUT> / 4>;

template <Format FORMAT, int VALUES>
using Codes = Words<FORMAT == mxfp8 ? VALUES / 4 : VALUES / 8>;

__device__ inline float2 widen_halves(uint32_t pair) {
  return __half22float2(reinterpret_cast<const __half2&>(pair));
}

template <Input INPUT, int VALUES>
__device__ inline void widen(const Packed<INPUT, VALUES>& packed, float (&x)[VALUES]) {
#pragma unroll
  for (int i = 0; i < VALUES / 2; ++i) {
    float2 pair;
    if constexpr (INPUT == bf16) {
      pair = {__uint_as_float(packed.at[i] << 16), __uint_as_float(packed.at[i] & 0xFFFF0000)};
    } else if constexpr (INPUT == f16) {
      pair = widen_halves(packed.at[i]);
    } else {
      const __half2_raw halves =
          __nv_cvt_fp8x2_to_halfraw2(packed.at[i / 2] >> i % 2 * 16, __NV_E4M3);
      pair = widen_halves(halves.x | static_cast<uint32_t>(halves.y) << 16);
    }
    x[2 * i] = pair.x;
    x[2 * i + 1] = pair.y;
  }
}

// Adding 2^23 rounds to a whole number, ties to even, and leaves it in the low bits.
constexpr float rounder = 0x1p23F;
constexpr uint32_t rounder_bits = 0x4B000000;

// The code of a size, plus `rounder_bits`.
template <Conversion CONVERSION>
__device__ inline uint32_t e2m1_size(float v) {
  if constexpr (CONVERSION == compare) {
    return rounder_bits + (v > 0.25F) + (v >= 0.75F) + (v > 1.25F) + (v >= 1.75F) + (v > 2.5F) +
           (v >= 3.5F) + (v > 5);
  } else {
    // The code is the least of 2v, v + 2, v / 2 + 4 and 7. Each is rounded only once.
    const uint32_t fine = __float_as_uint(fmaf(v, 2, rounder));
    const uint32_t middle = __float_as_uint(v + (rounder + 2));
    const uint32_t coarse = __float_as_uint(fmaf(v, 0.5F, rounder + 4));
    return min(min(min(fine, middle), coarse), rounder_bits + 7);
  }
}

template <Conversion CONVERSION>
__device__ inline uint32_t eight_e2m1(const float* x, float multiplier) {
  uint32_t sizes = 0;
  uint32_t tops = 0;
#pragma unroll
  for (int i = 7; i >= 0; --i) {
    // The intrinsic keeps this product from being fused into a sum, which would skip its rounding.
    sizes = sizes * 16 + e2m1_size<CONVERSION>(fabsf(__fmul_rn(x[i], multiplier)));
    tops = __funnelshift_l(__float_as_uint(x[i]), tops, 4);
  }
  return (sizes - rounder_bits * 0x11111111) | (tops & 0x88888888);
}

__device__ inline uint32_t four_e4m3(const float* x, float multiplier) {
  const auto pair = [&](int i) -> uint32_t {
    return __nv_cvt_float2_to_fp8x2({x[i] * multiplier, x[i + 1] * multiplier}, __NV_SATFINITE,
                                    __NV_E4M3);
  };
  return pair(0) | pair(2) << 16;
}

// Returns the scale byte.
template <Format FORMAT>
__device__ inline uint32_t scale_for(float amax, float global_scale, float& multiplier) {
  const float t = amax / (FORMAT == mxfp8 ? 448.0F : 6.0F);
  if constexpr (FORMAT == nvfp4) {
    const uint32_t scale = __nv_cvt_float_to_fp8(global_scale * t, __NV_SATFINITE, __NV_E4M3);
    const float value = widen_halves(__nv_cvt_fp8_to_halfraw(scale, __NV_E4M3).x).x;
    multiplier = scale == 0 ? 0 : global_scale / value;
    return scale;
  } else {
    // Any mantissa carries into the exponent. 2^-127 is a subnormal, with a mantissa of its own.
    const uint32_t scale = t <= 0x1p-127F ? 0 : (__float_as_uint(t) + 0x7FFFFF) >> 23;
    multiplier = __uint_as_float((254 - scale) << 23);
    return scale;
  }
}

template <Format FORMAT, int VALUES>
struct Quantized {
  static constexpr int blocks = VALUES > block_size<FORMAT> ? VALUES / block_size<FORMAT> : 1;
  static constexpr int lanes_per_block = blocks * block_size<FORMAT> / VALUES;

  Codes<FORMAT, VALUES> codes;
  uint32_t scales;  // A byte per block.
};

// Neighbouring lanes share a block that is longer than VALUES, so the whole warp must call this.
template <Input INPUT, Format FORMAT, int VALUES, Conversion CONVERSION>
__device__ inline auto quantize(const Packed<INPUT, VALUES>& packed, float global_scale) {
  using Result = Quantized<FORMAT, VALUES>;
  constexpr int span = VALUES / Result::blocks;
  float x[VALUES];
  widen<INPUT>(packed, x);
  Result result{};
#pragma unroll
  for (int first = 0; first < VALUES; first += span) {
    float amax = 0;
#pragma unroll
    for (int i = first; i < first + span; ++i) amax = fmaxf(amax, fabsf(x[i]));
#pragma unroll
    for (int lane = 1; lane < Result::lanes_per_block; lane *= 2)
      amax = fmaxf(amax, __shfl_xor_sync(~0U, amax, lane));
    float multiplier;
    result.scales |= scale_for<FORMAT>(amax, global_scale, multiplier) << first / span * 8;
    constexpr int per_word = FORMAT == mxfp8 ? 4 : 8;
#pragma unroll
    for (int i = first; i < first + span; i += per_word) {
      result.codes.at[i / per_word] = FORMAT == mxfp8 ? four_e4m3(x + i, multiplier)
                                                      : eight_e2m1<CONVERSION>(x + i, multiplier);
    }
  }
  return result;
}
