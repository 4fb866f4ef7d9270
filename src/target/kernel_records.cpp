#include "target/kernel_records.hpp"

#include <algorithm>
#include <span>

namespace ksweep {
namespace {

std::optional<double> span_us(std::span<const KernelRecord> records) {
  std::uint64_t start = records.front().start_ns;
  std::uint64_t end = 0;
  for (const KernelRecord& record : records) {
    if (record.start_ns == 0 || record.end_ns <= record.start_ns) return std::nullopt;
    start = std::min(start, record.start_ns);
    end = std::max(end, record.end_ns);
  }
  return static_cast<double>(end - start) / 1e3;
}

}  // namespace

std::vector<std::optional<double>> times_from_records(std::vector<KernelRecord> records,
                                                      const std::vector<std::size_t>& launches) {
  using Origin = KernelRecord::Origin;
  std::stable_sort(
      records.begin(), records.end(),
      [](const KernelRecord& a, const KernelRecord& b) { return a.launch_order < b.launch_order; });
  std::vector<std::optional<double>> times(launches.size());
  for (auto marker = records.begin(); marker != records.end(); ++marker) {
    if (marker->origin != Origin::sample_marker || marker->sample >= launches.size()) continue;
    const auto next = std::find_if(marker + 1, records.end(), [](const KernelRecord& record) {
      return record.origin != Origin::variant;
    });
    // Without the next sample's marker or another kernel of ours, its records could be mixed in.
    const bool is_closed = next != records.end() && (next->origin == Origin::housekeeping ||
                                                     next->sample == marker->sample + 1);
    const std::span<const KernelRecord> own(marker + 1, next);
    if (is_closed && !own.empty() && own.size() == launches[marker->sample]) {
      times[marker->sample] = span_us(own);
    }
  }
  return times;
}

}  // namespace ksweep
