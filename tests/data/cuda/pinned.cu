// One chain of dependent loads, so its time is the latency of wherever the lines are.

enum Policy { plain, evict_last };

template <Policy POLICY>
__global__ void chase(const unsigned* zeros, unsigned* sum, int lines) {
  unsigned long long policy = 0;
  if (POLICY == evict_last) {
    asm volatile("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  }
  unsigned total = 0;
  for (int line = 0; line < lines; ++line) {
    const unsigned* place = zeros + line * 1024 + total;
    unsigned value;
    if (POLICY == evict_last) {
      asm volatile("ld.global.cg.L2::cache_hint.u32 %0, [%1], %2;"
                   : "=r"(value)
                   : "l"(place), "l"(policy));
    } else {
      value = __ldcg(place);
    }
    total += value;
  }
  *sum = total + 1;
}
