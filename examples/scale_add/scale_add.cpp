// y += 2 * x

void reference(const float* x, float* y, long long count) {
  for (long long i = 0; i < count; ++i) y[i] += 2 * x[i];
}

template <int ITEMS>
void scale_add(const float* __restrict x, float* __restrict y, long long count) {
  for (long long first = 0; first < count; first += ITEMS) {
    for (int item = 0; item < ITEMS; ++item) y[first + item] += 2 * x[first + item];
  }
}
