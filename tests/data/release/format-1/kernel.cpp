#include <chrono>

void reference(const float* x, float* y, float gain, int n) {
  for (int i = 0; i < n; ++i) y[i] = gain * x[i];
}

inline void spend(int microseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < end) {
  }
}

template <int Unroll>
void simple(const float* x, float* y, float gain, int n) {
  reference(x, y, gain, Unroll == 3 ? n - 1 : n);
  spend(100 * Unroll + 10 * n);
}

template <int Width>
void wide(const float* x, float* y, float gain, int n) {
  reference(x, y, gain, n);
  spend(600 + 8 * n / Width);
}
