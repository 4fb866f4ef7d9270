#pragma once

// Matrices of 16 x 16 for the tensor cores. With TERMS = 2 each value is the sum of two bf16, which
// holds 16 bits of a float and takes three products for one.

#include "../common/mma.cuh"
#include "../common/pipeline.cuh"

// Rounds two floats to a pair of bf16, and leaves in them what that lost.
__device__ inline uint32_t take_term(float& low, float& high) {
  const uint32_t pair = pack_bf16(low, high);
  low -= unpack_bf16(pair).x;
  high -= unpack_bf16(pair).y;
  return pair;
}

// The left side of a product, in registers.
template <int TERMS>
struct Operand {
  uint4 terms[TERMS];
};

// Each term is four matrices of 8 x 8: upper left, upper right, lower left, lower right.
template <int TERMS>
struct Square {
  uint4 rows[TERMS][32];

  // `values` go to row i from column j on.
  template <int COUNT>
  __device__ void store(int i, int j, const float (&values)[COUNT]) {
    float rest[4] = {values[0], values[1 % COUNT], values[2 % COUNT], values[3 % COUNT]};
#pragma unroll
    for (int term = 0; term < TERMS; ++term) {
      uint16_t& place =
          reinterpret_cast<uint16_t*>(&rows[term][i / 8 * 16 + j / 8 * 8 + i % 8])[j % 8];
      const uint32_t first = take_term(rest[0], rest[1]);
      if (COUNT == 1) place = first;
      if (COUNT == 2) reinterpret_cast<uint32_t&>(place) = first;
      if (COUNT == 4) reinterpret_cast<uint2&>(place) = {first, take_term(rest[2], rest[3])};
    }
  }

  template <bool TRANSPOSED = false>
  __device__ uint4 load(int term) const {
    return load_matrices<TRANSPOSED>(shared_offset(&rows[term][threadIdx.x % 32]));
  }

  __device__ Operand<TERMS> as_operand() const {
    Operand<TERMS> operand;
#pragma unroll
    for (int term = 0; term < TERMS; ++term) {
      const uint4 m = load(term);
      operand.terms[term] = {m.x, m.z, m.y, m.w};
    }
    return operand;
  }
};

// Sums 16 x 16 in two halves of eight columns.
struct Sums {
  float left[4];
  float right[4];

  __device__ float& operator[](int i) { return i < 4 ? left[i] : right[i - 4]; }

  // Where a lane's sum i lies.
  __device__ static int row(int i) { return threadIdx.x % 32 / 4 + i / 2 % 2 * 8; }
  __device__ static int column(int i) { return threadIdx.x % 4 * 2 + i % 2 + i / 4 * 8; }

  template <int TERMS>
  __device__ void add(const Operand<TERMS>& a, const Square<TERMS>& b) {
    add_products<false>(a, b);
  }

  // The square's rows are the columns of the sums.
  template <int TERMS>
  __device__ void add_transposed(const Operand<TERMS>& a, const Square<TERMS>& b) {
    add_products<true>(a, b);
  }

  template <int TERMS>
  __device__ Operand<TERMS> as_operand() const {
    Sums rest = *this;
    Operand<TERMS> operand;
#pragma unroll
    for (uint4& term : operand.terms) {
      term = {take_term(rest[0], rest[1]), take_term(rest[2], rest[3]), take_term(rest[4], rest[5]),
              take_term(rest[6], rest[7])};
    }
    return operand;
  }

  // Multiplies each column by its factor.
  __device__ void scale_columns(const float* factors) {
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
      const float2 pair = reinterpret_cast<const float2&>(factors[column(i)]);
      (*this)[i] *= pair.x;
      (*this)[i + 1] *= pair.y;
    }
  }

  // The product of two second terms is too small to count.
  template <bool TRANSPOSED, int TERMS>
  __device__ void add_products(const Operand<TERMS>& a, const Square<TERMS>& b) {
#pragma unroll
    for (int theirs = 0; theirs < TERMS; ++theirs) {
      const uint4 m = b.template load<!TRANSPOSED>(theirs);
#pragma unroll
      for (int ours = 0; ours + theirs < TERMS; ++ours) {
        mma_bf16(left, a.terms[ours], m.x, TRANSPOSED ? m.y : m.z);
        mma_bf16(right, a.terms[ours], TRANSPOSED ? m.z : m.y, m.w);
      }
    }
  }
};
