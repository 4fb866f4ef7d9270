#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace ksweep {

/// One kernel's run, as the GPU's profiler saw it.
struct KernelRecord {
  enum class Origin { variant, sample_marker, housekeeping, transfer };

  Origin origin = Origin::variant;
  std::uint64_t launch_order = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::size_t sample = 0;  ///< Markers only: the sample that follows.
};

/// In `launches`, for a launcher: its sample is every kernel, memset and copy up to ksweep's next
/// kernel.
inline constexpr std::size_t any_launches = 0;

/// Sample i spans the variant's records between its marker and the next. It is void unless these
/// are exactly `launches[i]`, all with sound timestamps. Times are in µs.
std::vector<std::optional<double>> times_from_records(std::vector<KernelRecord> records,
                                                      const std::vector<std::size_t>& launches);

}  // namespace ksweep
