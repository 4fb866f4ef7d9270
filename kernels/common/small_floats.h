#pragma once

// E2M1, E4M3 and UE8M0 as their definitions read, for references. The tuned kernels do not use
// this.

#include "portable.h"

namespace small_floats {

// Of a code without its sign.
PORTABLE float size_of(int code, int mantissa_bits, int bias) {
  const int exponent = code >> mantissa_bits;
  const int mantissa = code - (exponent << mantissa_bits);
  if (exponent == 0) return ldexpf(mantissa, 1 - bias - mantissa_bits);
  return ldexpf((1 << mantissa_bits) + mantissa, exponent - bias - mantissa_bits);
}

PORTABLE float e2m1_value(int code) { return (code < 8 ? 1 : -1) * size_of(code % 8, 1, 1); }
PORTABLE float e4m3_value(int code) { return (code < 128 ? 1 : -1) * size_of(code % 128, 3, 7); }

// Ties go to the even code, and anything past the last code becomes it.
template <typename ValueOf>
PORTABLE int nearest_code(float size, int last, ValueOf value_of) {
  int low = 0;
  for (int high = last; high - low > 1;) {
    const int middle = (low + high) / 2;
    (value_of(middle) <= size ? low : high) = middle;
  }
  const float halfway = (value_of(low) + value_of(low + 1)) / 2;
  return size > halfway || (size == halfway && low % 2 == 1) ? low + 1 : low;
}

PORTABLE int e2m1_code(float x) {
  return (copysignf(1, x) < 0 ? 8 : 0) +
         nearest_code(fabsf(x), 7, [](int code) { return e2m1_value(code); });
}

PORTABLE int e4m3_code(float x) {
  return (copysignf(1, x) < 0 ? 128 : 0) +
         nearest_code(fabsf(x), 126, [](int code) { return e4m3_value(code); });
}

// Rounds up to a power of two.
PORTABLE int ue8m0_code(float x) {
  if (x == 0) return 0;
  int exponent = 0;
  const int code = (frexpf(x, &exponent) == 0.5F ? 126 : 127) + exponent;
  return code < 0 ? 0 : code > 254 ? 254 : code;
}

}  // namespace small_floats
