#pragma once

// The work on buffers that verification needs, written once for the CPU and the GPU. A task is cut
// into 16-byte chunks that any thread may take.

#ifndef __CUDACC_RTC__
#include <cmath>

#include "model/elements.hpp"
#endif

namespace ksweep {

/// Tells ksweep's own GPU kernels from a user's in a profiler's records. No name has it by chance.
constexpr const char* own_kernel_prefix = "ksweep_7c1f9a52_";

enum class TaskKind : unsigned char {
  set,       ///< data = `pattern` in every byte
  copy,      ///< data = other
  disguise,  ///< data = other with every element changed
  normal,    ///< mean a, deviation b
  uniform,   ///< from a up to b
  sequence,  ///< a + b * index
  blank,     ///< data = 0 in each run of `run_length` elements whose byte in other is 0
  scale,     ///< data = a + b * (other - a)
  // The kinds below add to a tally.
  expect_pattern,  ///< Counts bytes that differ from `pattern`, and mends them.
  expect_copy,     ///< Counts bytes that differ from other, and mends them.
  compare,         ///< Counts elements further from other than a + b * |other|.
  spot_check,      ///< The same for one chunk in each `run_length`, from chunk `seed` on.
  compare_rows,    ///< Counts rows of `run_length` elements whose NMSE against other is over a.
  census,          ///< Counts odd values; a is the absolute tolerance.
  checksum,
};

struct Task {
  TaskKind kind = TaskKind::set;
  Format format{};
  unsigned char pattern = 0;
  bool sum_squares = false;
  bool skips_zeros = false;  ///< In comparisons: where other is 0, a mask may hide the element.
  unsigned tally = 0;
  unsigned char* data = nullptr;  ///< Aligned to a chunk, like `other`.
  const unsigned char* other = nullptr;
  Bits first = 0;  ///< Elements before it are left alone; it lies in the first chunk.
  Bits end = 0;    ///< In elements.
  Bits seed = 0;
  Bits run_length = 1;
  Bits gap = 0;  ///< In a copy: the chunks of other to pass over after each `run_length` of them.
  double a = 0;
  double b = 0;
};

// Named positions in Tally::counts.
enum Count : unsigned char {
  mismatches = 0,
  unwritten = 1,
  not_numbers = 2,
  overflows = 3,
  non_finite = 0,
  negligible = 1,
  subnormals = 3,
  zeros = 4,
  checksum_value = 0,
  count_slots = 5
};

struct Tally {
  Bits counts[count_slots] = {};  // NOLINT(modernize-avoid-c-arrays): NVRTC has no <array>.
  double squared_error = 0;
  double squared_expected = 0;
  Bits example = 0;  ///< One mismatch's index plus 1, or 0.
  double got = 0;
  double expected = 0;
};

struct alignas(16) Chunk {
  Bits low;
  Bits high;
};

KSWEEP_PORTABLE Bits elements_per_chunk(Format format) { return 128U / format.bits; }

/// A warp shares the steps of one row.
constexpr Bits steps_per_row = 32;

KSWEEP_PORTABLE Bits chunk_count(const Task& task) {
  if (task.kind == TaskKind::compare_rows) return task.end / task.run_length * steps_per_row;
  const Bits all = (task.end * task.format.bits + 127) / 128;
  if (task.kind != TaskKind::spot_check) return all;
  return (all + task.run_length - 1 - task.seed) / task.run_length;
}

KSWEEP_PORTABLE bool compares(TaskKind kind) {
  return kind == TaskKind::compare || kind == TaskKind::spot_check;
}

KSWEEP_PORTABLE Bits element_of(Chunk chunk, Format format, int position) {
  const int bit = position * format.bits;
  return ((bit < 64 ? chunk.low : chunk.high) >> (bit & 63)) & low_mask(format.bits);
}

KSWEEP_PORTABLE void set_element(Chunk& chunk, Format format, int position, Bits value) {
  const int bit = position * format.bits;
  const Bits mask = low_mask(format.bits) << (bit & 63);
  const Bits word = ((bit < 64 ? chunk.low : chunk.high) & ~mask) | value << (bit & 63);
  chunk = bit < 64 ? Chunk{word, chunk.high} : Chunk{chunk.low, word};
}

KSWEEP_PORTABLE bool has_nan(Format format) {
  return format.encoding == Encoding::ieee || format.encoding == Encoding::nan_only;
}

/// Outputs of formats with a NaN start as all ones. The others start as the expected value with
/// these bits flipped, so an unwritten element can never be right by chance.
constexpr Bits disguise_bits = 0x5555555555555555ULL;

KSWEEP_PORTABLE bool is_poison(Format format, Bits got, Bits expected) {
  const Bits poison = has_nan(format) ? ~0ULL : expected ^ disguise_bits;
  return got == (poison & low_mask(format.bits));
}

KSWEEP_PORTABLE double generated_value(const Task& task, Bits index) {
  if (task.kind == TaskKind::sequence) return task.a + task.b * static_cast<double>(index);
  const Bits random = scramble(task.seed, index);
  if (task.kind == TaskKind::uniform) {
    const double share = static_cast<double>(random >> 11) * 0x1p-53;
    if (is_float(task.format)) return task.a + share * (task.b - task.a);
    return floor(task.a + share * (task.b - task.a + 1));
  }
  // Box and Muller's transform.
  const float radius = (static_cast<float>(static_cast<unsigned>(random >> 32)) + 0.5F) * 0x1p-32F;
  const float turn = static_cast<float>(static_cast<unsigned>(random)) * 0x1p-32F;
#ifdef __CUDACC_RTC__
  const float normal = sqrtf(-2 * logf(radius)) * cospif(2 * turn);
#else
  const float normal = sqrtf(-2 * logf(radius)) * cosf(6.2831853F * turn);
#endif
  // The last term fills the low digits, or doubles would hold only a float's worth.
  return task.a + task.b * normal * (1 + static_cast<double>(turn) * 0x1p-24);
}

KSWEEP_PORTABLE void note_mismatch(Tally& tally, Bits index, double got, double expected) {
  if (tally.counts[mismatches]++ != 0) return;
  tally.example = index + 1;
  tally.got = got;
  tally.expected = expected;
}

KSWEEP_PORTABLE void compare_element(const Task& task, Format format, Bits index, Bits got_bits,
                                     Bits expected_bits, Tally& tally) {
  const double got = decode(format, got_bits);
  const double expected = decode(format, expected_bits);
  double error = magnitude(got - expected);
  // Doubles cannot tell all 64-bit integers apart.
  if (!is_float(format) && got_bits != expected_bits && error < 1) error = 1;
  if (is_finite(error)) {
    if (task.sum_squares) {
      tally.squared_error += error * error;
      tally.squared_expected += expected * expected;
    }
    if (error <= task.a + task.b * magnitude(expected)) return;
  } else if (got == expected) {
    return;  // The same infinity.
  }
  if (task.skips_zeros && expected_bits == 0) return;
  note_mismatch(tally, index, got, expected);
  // Next to the largest number, rounding alone can overflow.
  if (!is_finite(got) && 2 * magnitude(expected) < decode(format, largest_finite(format)))
    ++tally.counts[overflows];
  const bool poisoned = is_poison(format, got_bits, expected_bits);
  tally.counts[unwritten] += poisoned ? 1 : 0;
  tally.counts[not_numbers] += !poisoned && !(magnitude(got) >= 0) ? 1 : 0;
}

KSWEEP_PORTABLE void count_element(const Task& task, Format format, Bits bits, Tally& tally) {
  const double size = magnitude(decode(format, bits));
  const bool below_normal = (bits & low_mask(format.bits - 1)) >> format.mantissa_bits == 0;
  tally.counts[non_finite] += is_finite(size) ? 0 : 1;
  tally.counts[not_numbers] += size >= 0 ? 0 : 1;
  tally.counts[negligible] += size <= task.a ? 1 : 0;
  tally.counts[subnormals] += is_float(format) && below_normal && size > 0 ? 1 : 0;
  tally.counts[zeros] += size == 0 ? 1 : 0;
}

KSWEEP_PORTABLE bool reads_other(TaskKind kind) {
  return kind == TaskKind::copy || kind == TaskKind::disguise || kind == TaskKind::scale ||
         kind == TaskKind::expect_copy || compares(kind);
}

/// What `data` should hold, or is compared with.
KSWEEP_PORTABLE Chunk wanted_chunk(const Task& task, Bits chunk) {
  const Bits repeated = task.pattern * 0x0101010101010101ULL;
  if (!reads_other(task.kind)) return {repeated, repeated};
  if (task.gap != 0) chunk += chunk / task.run_length * task.gap;
  const Chunk other = reinterpret_cast<const Chunk*>(task.other)[chunk];
  if (task.kind != TaskKind::disguise) return other;
  return {other.low ^ disguise_bits, other.high ^ disguise_bits};
}

/// Elements `from` to `to` of one chunk.
KSWEEP_PORTABLE void run_elements(const Task& task, Format format, Bits chunk, int from, int to,
                                  Chunk wanted, Tally& tally) {
  Chunk* const place = reinterpret_cast<Chunk*>(task.data) + chunk;
  const Bits start = chunk * elements_per_chunk(format);
  Chunk data = *place;
  if (compares(task.kind)) {
    for (int i = from; i < to; ++i) {
      compare_element(task, format, start + i, element_of(data, format, i),
                      element_of(wanted, format, i), tally);
    }
    return;
  }
  if (task.kind == TaskKind::census) {
    for (int i = from; i < to; ++i) count_element(task, format, element_of(data, format, i), tally);
    return;
  }
  const bool generates = task.kind >= TaskKind::normal && task.kind <= TaskKind::sequence;
  const bool shares_chunk = format.bits == 8 && to - from < 16;
  for (int i = from; i < to; ++i) {
    const Bits value = generates ? encode(format, generated_value(task, start + i))
                                 : element_of(wanted, format, i);
    if (task.kind >= TaskKind::expect_pattern && element_of(data, format, i) != value) {
      note_mismatch(tally, start + i, 0, 0);
    }
    set_element(data, format, i, value);
    // A buffer's last bytes share a chunk with its guard zone, which another task may be mending.
    if (shares_chunk) task.data[chunk * sizeof(Chunk) + i] = static_cast<unsigned char>(value);
  }
  if (!shares_chunk) *place = data;
}

KSWEEP_PORTABLE void blank_chunk(const Task& task, Bits chunk) {
  Chunk* const place = reinterpret_cast<Chunk*>(task.data) + chunk;
  const Bits start = chunk * elements_per_chunk(task.format);
  const Bits next = start + elements_per_chunk(task.format);
  Bits run = start / task.run_length;
  if (next <= (run + 1) * task.run_length) {
    if (task.other[run] == 0) *place = {0, 0};
    return;
  }
  Chunk data = *place;
  for (Bits i = start; i < next && i < task.end; ++i) {
    if (i == (run + 1) * task.run_length) ++run;
    if (task.other[run] == 0) set_element(data, task.format, static_cast<int>(i - start), 0);
  }
  *place = data;
}

KSWEEP_PORTABLE void scale_chunk(const Task& task, Bits chunk) {
  Chunk* const place = reinterpret_cast<Chunk*>(task.data) + chunk;
  const Chunk other = wanted_chunk(task, chunk);
  const Bits each = elements_per_chunk(task.format);
  Chunk data = *place;
  for (Bits i = 0; i < each && chunk * each + i < task.end; ++i) {
    const Bits bits = element_of(other, task.format, static_cast<int>(i));
    const double value = decode(task.format, bits);
    set_element(data, task.format, static_cast<int>(i),
                is_finite(value) ? encode(task.format, task.a + task.b * (value - task.a)) : bits);
  }
  *place = data;
}

/// The tally's example is a row, and `got` is its NMSE.
KSWEEP_PORTABLE void compare_row(const Task& task, Bits step, Tally& tally) {
#ifdef __CUDACC_RTC__
  constexpr Bits lanes = steps_per_row;
#else
  constexpr Bits lanes = 1;
#endif
  const Bits row = step / steps_per_row;
  const Bits lane = step % steps_per_row;
  if (lane >= lanes) return;
  const auto value_at = [&](const unsigned char* data, Bits index) {
    const Bits bit = index * task.format.bits;
    const Bits word = reinterpret_cast<const Bits*>(data)[bit / 64];
    return decode(task.format, word >> bit % 64 & low_mask(task.format.bits));
  };
  double squared_error = 0;
  double squared_expected = 0;
#ifdef __CUDACC_RTC__
#pragma unroll 1  // Every run from an empty cache waits for this code to compile.
#endif
  for (Bits i = row * task.run_length + lane; i < (row + 1) * task.run_length; i += lanes) {
    const double expected = value_at(task.other, i);
    const double error = value_at(task.data, i) - expected;
    if (!is_finite(error)) continue;  // The comparison of elements judges those.
    squared_error += error * error;
    squared_expected += expected * expected;
  }
#ifdef __CUDACC_RTC__
  for (int other = lanes / 2; other > 0; other /= 2) {
    squared_error += __shfl_down_sync(~0U, squared_error, other);
    squared_expected += __shfl_down_sync(~0U, squared_expected, other);
  }
#endif
  if (lane == 0 && squared_error > task.a * squared_expected)
    note_mismatch(tally, row, squared_error / squared_expected, 0);
}

/// `step` counts from 0 below the task's `chunk_count`.
KSWEEP_PORTABLE void run_chunk(const Task& task, Bits step, Tally& tally) {
  if (task.kind == TaskKind::compare_rows) return compare_row(task, step, tally);
  const Bits chunk = task.kind == TaskKind::spot_check ? task.seed + step * task.run_length : step;
  Chunk* const place = reinterpret_cast<Chunk*>(task.data) + chunk;
  if (task.kind == TaskKind::checksum) {
    const Chunk data = *place;
    tally.counts[checksum_value] += scramble(data.low, chunk) ^ scramble(data.high, ~chunk);
    return;
  }
  if (task.kind == TaskKind::blank) return blank_chunk(task, chunk);
  if (task.kind == TaskKind::scale) return scale_chunk(task, chunk);
  const Chunk wanted = wanted_chunk(task, chunk);
  const Bits left_bits = task.end * task.format.bits - chunk * 128;
  const int from = chunk == 0 ? static_cast<int>(task.first) : 0;
  const bool is_whole = from == 0 && left_bits >= 128;
  if (is_whole && task.kind <= TaskKind::disguise) {
    *place = wanted;
    return;
  }
  const bool passes_if_equal = compares(task.kind) && !task.sum_squares && !is_float(task.format);
  if (task.kind == TaskKind::expect_pattern || task.kind == TaskKind::expect_copy ||
      passes_if_equal) {
    const Chunk data = *place;
    if (data.low == wanted.low && data.high == wanted.high) return;
  }
  // With the format as a constant, the commonest cases run at the memory's speed.
  if (is_whole && task.format.bits == 32 && is_float(task.format)) {
    run_elements(task, {Encoding::ieee, 32, 23}, chunk, 0, 4, wanted, tally);
    return;
  }
  if (is_whole && task.format.bits == 16 && task.format.mantissa_bits == 7) {
    run_elements(task, {Encoding::ieee, 16, 7}, chunk, 0, 8, wanted, tally);
    return;
  }
  const int to = static_cast<int>(left_bits >= 128 ? 128 : left_bits) / task.format.bits;
  run_elements(task, task.format, chunk, from, to, wanted, tally);
}

}  // namespace ksweep
