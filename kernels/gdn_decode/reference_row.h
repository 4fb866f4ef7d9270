#pragma once

// One row of the gated delta rule's decode step, in double and written as the maths reads. The GPU
// and the host reference share it; the tuned kernels share nothing with it.

#ifdef __CUDACC__
#define GDN_REFERENCE __device__ inline
#else
#include <math.h>
#define GDN_REFERENCE inline
#endif

namespace gdn_reference {

constexpr int head_size = 128;

struct Gates {
  double alpha;
  double beta;
};

GDN_REFERENCE Gates gates(double a, double b, double a_log, double dt_bias) {
  const double x = a + dt_bias;
  const double softplus = x <= 20 ? log(1 + exp(x)) : x;
  return {exp(-exp(a_log) * softplus), 1 / (1 + exp(-b))};
}

/// `q` and `k` give an element by its index. Updates `row` and returns its output, unrounded.
template <typename Query, typename Key>
GDN_REFERENCE double update_row(float* row, Query q, Key k, double v, Gates gate, double scale,
                                bool l2norm) {
  double q_squares = 0;
  double k_squares = 0;
  for (int j = 0; j < head_size; ++j) {
    q_squares += q(j) * q(j);
    k_squares += k(j) * k(j);
  }
  const double q_factor = l2norm ? scale / sqrt(q_squares + 1e-6) : scale;
  const double k_factor = l2norm ? 1 / sqrt(k_squares + 1e-6) : 1;

  double recalled = 0;
  for (int j = 0; j < head_size; ++j) recalled += gate.alpha * row[j] * (k(j) * k_factor);
  const double correction = gate.beta * (v - recalled);

  double output = 0;
  for (int j = 0; j < head_size; ++j) {
    const double updated = gate.alpha * row[j] + correction * (k(j) * k_factor);
    row[j] = static_cast<float>(updated);
    output += updated * (q(j) * q_factor);
  }
  return output;
}

}  // namespace gdn_reference
