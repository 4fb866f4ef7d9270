#pragma once

inline __device__ void spend(int microseconds) {
  const auto now = [] {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const auto start = now(); now() - start < 1000ULL * microseconds;) {
  }
}
