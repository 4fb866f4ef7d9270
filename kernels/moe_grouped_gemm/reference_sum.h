#pragma once

// One output of the grouped GEMM, in double and written as the maths reads. The tuned kernels share
// nothing with it.

#include "../common/small_floats.h"

namespace moe_reference {

enum Weights { bf16, fp8, fp4 };

struct Operands {
  const void* a;
  const float* sfa;
  const void* b;
  const void* sfb;
  long long n;
  long long k;
  long long lda;
};

// The value of each byte, looked up since decoding it anew would take most of the time.
struct ByteValues {
  double e4m3;
  double e2m1;  // Of the low four bits.
  double ue8m0;
};

PORTABLE ByteValues values_of(int byte) {
  return {small_floats::e4m3_value(byte), small_floats::e2m1_value(byte % 16),
          ldexp(1.0, byte - 127)};
}

PORTABLE double bf16_at(const void* values, long long i) {
  const unsigned bits = static_cast<unsigned>(static_cast<const unsigned short*>(values)[i]) << 16;
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

PORTABLE int byte_at(const void* bytes, long long i) {
  return static_cast<const unsigned char*>(bytes)[i];
}

// Of D[r, n] for a row of expert e: the terms k = first, first + step, ...
PORTABLE double sum(Weights type, const Operands& x, const ByteValues* value, long long e,
                    long long r, long long n, int first = 0, int step = 1) {
  const long long k_blocks = (x.k + 127) / 128;
  const long long row = e * x.n + n;
  double total = 0;
  for (int k = first; k < x.k; k += step) {
    if (type == bf16) {
      total += bf16_at(x.a, r * x.lda + k) * bf16_at(x.b, row * x.k + k);
      continue;
    }
    const double a = value[byte_at(x.a, r * x.lda + k)].e4m3 * x.sfa[r * k_blocks + k / 128];
    if (type == fp8) {
      const long long block = (e * ((x.n + 127) / 128) + n / 128) * k_blocks + k / 128;
      total +=
          a * value[byte_at(x.b, row * x.k + k)].e4m3 * static_cast<const float*>(x.sfb)[block];
    } else {
      const int pair = byte_at(x.b, (row * x.k + k) / 2);
      total += a * value[k % 2 == 0 ? pair : pair / 16].e2m1 *
               value[byte_at(x.sfb, (row * x.k + k) / 32)].ue8m0;
    }
  }
  return total;
}

}  // namespace moe_reference
