#pragma once

// One list of faults for both targets: y = 3x - 2, done right and in many wrong ways.

#include <cassert>

enum Fault {
  none,
  slow,
  last_is_off,
  one_nan,
  one_infinity,
  writes_nothing,
  writes_past_end,
  writes_before_start,
  copies_past_end,
  changes_input,
  null_pointer,
  fails_assertion,
  hangs,
  does_not_compile,
  drops_ragged_tail,
  right_only_once,
  crashes_when_timed,
  not_allowed,
};

inline float right_value(float x) { return 3 * x - 2; }

/// `calls` counts this variant's earlier launches at this n. `spend` waits some microseconds.
template <Fault FAULT, typename Spend>
void run_element(float* x, float* y, long long n, long long i, int calls, Spend spend) {
  static_assert(FAULT != does_not_compile, "this fault is meant not to compile");
  if (FAULT == writes_nothing || (FAULT == right_only_once && calls > 0)) return;
  if (FAULT != drops_ragged_tail || i < n / 4 * 4) y[i] = right_value(x[i]);
  if (i != n - 1) return;

  if (FAULT == none) spend(100);
  if (FAULT == slow || FAULT == drops_ragged_tail) spend(600);
  if (FAULT == last_is_off) y[i] += 0.01F;
  if (FAULT == one_nan) y[i] = __builtin_bit_cast(float, 0x7FC00000);
  if (FAULT == one_infinity) y[i] = __builtin_bit_cast(float, 0x7F800000);
  if (FAULT == writes_past_end) y[n] = 0;
  if (FAULT == writes_before_start) y[-1] = 0;
  if (FAULT == copies_past_end) y[n] = x[n];
  if (FAULT == changes_input) x[i] += 1;
  if (FAULT == null_pointer || (FAULT == crashes_when_timed && calls > 0)) {
    volatile float* volatile nowhere = nullptr;
    *nowhere = 1;
  }
  assert(FAULT != fails_assertion && "the planted assertion");
  while (FAULT == hangs) spend(1000);
}
