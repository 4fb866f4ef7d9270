#include "../faults.h"

#include <chrono>
#include <map>

inline void spend(int microseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < end) {
  }
}

void reference(const float* x, float* y, long long n) {
  for (long long i = 0; i < n; ++i) y[i] = right_value(x[i]);
}

template <Fault FAULT>
void affine(float* x, float* y, long long n) {
  static std::map<long long, int> calls;
  const int earlier = calls[n]++;
  for (long long i = 0; i < n; ++i) run_element<FAULT>(x, y, n, i, earlier, spend);
}
