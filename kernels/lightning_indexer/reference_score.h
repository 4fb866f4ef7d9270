#pragma once

// One score of the indexer, in double and written as the maths reads. The tuned kernels share
// nothing with it.

#include "../common/portable.h"

namespace indexer_reference {

constexpr int head_size = 128;

// `q` and `w` are one token's; `k(d)` is the key's value d.
template <typename Query, typename Key>
PORTABLE double score(const Query* q, const float* w, int heads, Key k, double mask) {
  double sum = 0;
  for (int h = 0; h < heads; ++h) {
    double dot = 0;
    for (int d = 0; d < head_size; ++d) dot += static_cast<double>(q[h * head_size + d]) * k(d);
    sum += w[h] * (dot > 0 ? dot : 0);
  }
  return sum + mask;
}

}  // namespace indexer_reference
