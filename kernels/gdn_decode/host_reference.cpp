// The decode step's reference on the CPU, for bf16 held as 16-bit patterns.

#include <bit>
#include <cmath>
#include <cstdint>

#include "reference_row.h"

namespace gdn_reference {

inline double from_bf16(std::uint16_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
}

// Rounds once, from the double, to eight significant bits.
inline std::uint16_t to_bf16(double value) {
  int exponent = 0;
  const double digits = std::nearbyint(std::ldexp(std::frexp(value, &exponent), 8));
  return std::bit_cast<std::uint32_t>(static_cast<float>(std::ldexp(digits, exponent - 8))) >> 16;
}

inline void decode(const std::uint16_t* q, const std::uint16_t* k, const std::uint16_t* v,
                   const std::uint16_t* a, const std::uint16_t* b, const float* a_log,
                   const float* dt_bias, float* state, std::uint16_t* o, std::int64_t batch,
                   int heads, int value_heads, float scale, bool l2norm) {
  for (std::int64_t pair = 0; pair < batch * value_heads; ++pair) {
    const std::int64_t value_head = pair % value_heads;
    const std::int64_t head = pair / value_heads * heads + value_head / (value_heads / heads);
    const Gates gate =
        gates(from_bf16(a[pair]), from_bf16(b[pair]), a_log[value_head], dt_bias[value_head]);
    for (std::int64_t row = pair * head_size; row < (pair + 1) * head_size; ++row) {
      o[row] = to_bf16(update_row(
          state + row * head_size, [&](int j) { return from_bf16(q[head * head_size + j]); },
          [&](int j) { return from_bf16(k[head * head_size + j]); }, from_bf16(v[row]), gate, scale,
          l2norm));
    }
  }
}

}  // namespace gdn_reference
