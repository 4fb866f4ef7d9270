#pragma once

// Number formats, for the CPU and (through NVRTC) the GPU: this file includes nothing.

#ifdef __CUDACC_RTC__
#define KSWEEP_PORTABLE __device__ __forceinline__
#else
#define KSWEEP_PORTABLE inline __attribute__((always_inline))
#endif

namespace ksweep {

using Bits = unsigned long long;

enum class Encoding : unsigned char {
  unsigned_integer,
  signed_integer,
  ieee,         ///< The top exponent holds infinities and NaNs.
  nan_only,     ///< All ones is NaN, and there is no infinity.
  finite_only,  ///< Every pattern is a number.
};

struct Format {
  Encoding encoding = Encoding::unsigned_integer;
  unsigned char bits = 8;
  unsigned char mantissa_bits = 0;
};

KSWEEP_PORTABLE bool is_float(Format format) { return format.encoding >= Encoding::ieee; }

KSWEEP_PORTABLE Bits low_mask(int bits) { return bits >= 64 ? ~0ULL : (1ULL << bits) - 1; }

template <typename To, typename From>
KSWEEP_PORTABLE To reinterpret_bits(From from) {
  To to;
#ifdef __CUDACC_RTC__
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

KSWEEP_PORTABLE double power_of_two(int exponent) {
  return reinterpret_bits<double>(static_cast<Bits>(exponent + 1023) << 52);
}

KSWEEP_PORTABLE double infinity() { return reinterpret_bits<double>(0x7FFULL << 52); }
KSWEEP_PORTABLE double not_a_number() { return reinterpret_bits<double>(0xFFFULL << 51); }
KSWEEP_PORTABLE double magnitude(double value) { return value < 0 ? -value : value; }
KSWEEP_PORTABLE bool is_finite(double value) { return magnitude(value) < infinity(); }

KSWEEP_PORTABLE int exponent_bias(Format format) {
  return (1 << (format.bits - format.mantissa_bits - 2)) - 1;
}

/// The pattern of the largest finite number of a float format.
KSWEEP_PORTABLE Bits largest_finite(Format format) {
  const Bits all_ones = low_mask(format.bits - 1);
  if (format.encoding == Encoding::ieee) return all_ones - (1ULL << format.mantissa_bits);
  return format.encoding == Encoding::nan_only ? all_ones - 1 : all_ones;
}

KSWEEP_PORTABLE double decode_small_float(Format format, Bits bits) {
  const Bits size = bits & low_mask(format.bits - 1);
  const int exponent = static_cast<int>(size >> format.mantissa_bits);
  const auto digits = static_cast<unsigned>((size & low_mask(format.mantissa_bits)) |
                                            (exponent > 0 ? 1ULL << format.mantissa_bits : 0));
  double value = digits * power_of_two((exponent > 0 ? exponent : 1) - exponent_bias(format) -
                                       format.mantissa_bits);
  if (size > largest_finite(format)) {
    const bool is_infinite =
        format.encoding == Encoding::ieee && size == largest_finite(format) + 1;
    value = is_infinite ? infinity() : not_a_number();
  }
  return size == bits ? value : -value;
}

KSWEEP_PORTABLE long long sign_extended(Format format, Bits bits) {
  return static_cast<long long>(bits << (64 - format.bits)) >> (64 - format.bits);
}

KSWEEP_PORTABLE double decode(Format format, Bits bits) {
  if (format.encoding == Encoding::unsigned_integer) return static_cast<double>(bits);
  if (!is_float(format)) return static_cast<double>(sign_extended(format, bits));
  if (format.bits == 64) return reinterpret_bits<double>(bits);
  if (format.bits == 32) return reinterpret_bits<float>(static_cast<unsigned>(bits));
  return decode_small_float(format, bits);
}

/// To the nearest whole number, ties to even.
KSWEEP_PORTABLE double nearest_whole(double value) {
  const double shift = value < 0 ? -power_of_two(52) : power_of_two(52);
  return magnitude(value) < power_of_two(52) ? (value + shift) - shift : value;
}

KSWEEP_PORTABLE Bits encode_small_float(Format format, double value) {
  const double size = magnitude(value);
  const int least_exponent = 1 - exponent_bias(format);
  int exponent = static_cast<int>((reinterpret_bits<Bits>(size) >> 52) & 0x7FF) - 1023;
  exponent = exponent < least_exponent ? least_exponent : exponent;
  Bits bits = largest_finite(format);
  if (exponent <= exponent_bias(format) + 1) {
    // A mantissa that rounds up past its top carries into the exponent by itself.
    const double digits = nearest_whole(size * power_of_two(format.mantissa_bits - exponent));
    const Bits rounded = (static_cast<Bits>(exponent - least_exponent) << format.mantissa_bits) +
                         static_cast<Bits>(digits);
    bits = rounded < bits ? rounded : bits;
  }
  return value < 0 ? bits | 1ULL << (format.bits - 1) : bits;
}

KSWEEP_PORTABLE Bits encode_integer(Format format, double value) {
  const bool is_signed = format.encoding == Encoding::signed_integer;
  const int size_bits = format.bits - (is_signed ? 1 : 0);
  const double whole = nearest_whole(value);
  if (whole >= power_of_two(size_bits)) return low_mask(size_bits);
  if (whole >= 0) return static_cast<Bits>(whole);
  if (!is_signed) return 0;
  if (whole <= -power_of_two(size_bits)) return 1ULL << size_bits;
  return static_cast<Bits>(static_cast<long long>(whole)) & low_mask(format.bits);
}

/// Rounds a finite number to nearest, ties to even. Integers and narrow floats saturate.
KSWEEP_PORTABLE Bits encode(Format format, double value) {
  if (!is_float(format)) return encode_integer(format, value);
  if (format.bits == 64) return reinterpret_bits<Bits>(value);
  if (format.bits == 32) return reinterpret_bits<unsigned>(static_cast<float>(value));
  return encode_small_float(format, value);
}

/// SplitMix64's output function: element i's randomness needs no state, on any device.
KSWEEP_PORTABLE Bits scramble(Bits seed, Bits index) {
  Bits z = seed + (index + 1) * 0x9E3779B97F4A7C15ULL;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}

}  // namespace ksweep
