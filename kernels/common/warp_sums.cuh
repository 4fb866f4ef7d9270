#pragma once

// Sums of many values over neighbouring lanes.

__device__ inline float add_dot(float sum, float4 a, float4 b) {
  return fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

__device__ inline float warp_sum(float value) {
#pragma unroll
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0U, value, step);
  return value;
}

// Sums each value over a group of LANES lanes. Lane l of the group ends with the sums from number
// l * COUNT / LANES on, at the start of `values`. At each step a lane gives away the half that its
// partner keeps, so COUNT sums take about COUNT shuffles.
template <int LANES, int COUNT>
__device__ inline void sum_together(float (&values)[COUNT]) {
#pragma unroll
  for (int step = LANES / 2; step > 0; step /= 2) {
    const int half = COUNT * step / LANES;
    if (half == 0) values[0] += __shfl_xor_sync(~0U, values[0], step);
    const bool is_upper = (threadIdx.x & step) != 0;
#pragma unroll
    for (int i = 0; i < COUNT / 2; ++i) {
      if (i >= half) continue;
      const float given = is_upper ? values[i] : values[i + half];
      values[i] = (is_upper ? values[i + half] : values[i]) + __shfl_xor_sync(~0U, given, step);
    }
  }
}

// Sums over LANES lanes that lie STEP apart, where lane l holds value number slot ^ l in each slot.
// It ends with sum number l in slot 0. Unlike `sum_together`, no lane has to choose what to give.
template <int STEP, int LANES, int COUNT>
__device__ inline void sum_crossed(float (&values)[LANES][COUNT]) {
#pragma unroll
  for (int half = LANES / 2; half > 0; half /= 2) {
#pragma unroll
    for (int i = 0; i < LANES / 2 * COUNT; ++i) {
      if (i / COUNT >= half) continue;
      values[i / COUNT][i % COUNT] +=
          __shfl_xor_sync(~0U, values[i / COUNT + half][i % COUNT], half * STEP);
    }
  }
}
