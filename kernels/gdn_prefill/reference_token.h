#pragma once

// One token of the gated delta rule for one row of the state, in double and written as the maths
// reads. The tuned kernels share nothing with it.

#include "../common/portable.h"

namespace prefill_reference {

constexpr int head_size = 128;

// Updates the row, and returns its output.
template <typename Element>
PORTABLE double take_token(double* row, const Element* q, const Element* k, double v, double g,
                           double beta, double scale) {
  const double decay = exp(g);
  double recalled = 0;
  for (int d = 0; d < head_size; ++d) {
    row[d] *= decay;
    recalled += row[d] * float{k[d]};
  }
  const double news = beta * (v - recalled);
  double output = 0;
  for (int d = 0; d < head_size; ++d) {
    row[d] += news * float{k[d]};
    output += row[d] * float{q[d]};
  }
  return scale * output;
}

}  // namespace prefill_reference
