#pragma once

// Random numbers for generator kernels. Each depends only on a seed and an index.

#include <cstdint>

struct Random {
  uint64_t bits;

  // SplitMix64's output function.
  __device__ Random(uint64_t seed, uint64_t index)
      : bits(seed + (index + 1) * 0x9E3779B97F4A7C15ULL) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
    bits ^= bits >> 31;
  }

  __device__ unsigned below(unsigned count) const { return (bits >> 32) % count; }

  // From 0 up to 1.
  __device__ float share() const { return (bits & 0xFFFFFF) * 0x1p-24F; }
  __device__ float between(float low, float high) const { return low + (high - low) * share(); }

  __device__ float normal() const {
    return sqrtf(-2 * __logf(((bits >> 40) + 1) * 0x1p-24F)) * __cosf(6.2831853F * share());
  }
};

// Gives each buffer numbers of its own from the run's seed.
__device__ inline uint64_t stream_of(uint64_t seed, unsigned buffer) {
  return Random(~seed, buffer).bits;
}
