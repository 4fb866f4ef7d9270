#pragma once

#include <vector>

#include "model/results.hpp"
#include "support/files.hpp"

namespace ksweep {

inline constexpr std::uint64_t most_recording_bytes = 512 << 20;

struct RecordedVariant {
  std::vector<Value> values;  ///< In the order of Recording::parameters.
  Outcome outcome{};
  Estimate time{};  ///< The recorded time, in µs, with the interval of its samples' mean.
};

/// A space that another tuner has measured. Combinations that broke a constraint are left out.
struct Recording {
  fs::path file;
  std::string digest{};
  std::string kernel{};
  std::string device{};
  Bindings shape{};
  Strings parameters{};
  std::vector<RecordedVariant> variants{};
};

/// Reads a Kernel Tuner cache or T4 results, plain or gzipped. Throws InputError.
Recording read_recording(const fs::path& file);

}  // namespace ksweep
