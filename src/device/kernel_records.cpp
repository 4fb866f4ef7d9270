#include "device/kernel_records.hpp"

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
  std::optional<std::size_t> open_sample;
  std::vector<KernelRecord> own;
  bool takes_transfers = false;
  // A sample counts only if the next marker arrived. Otherwise the next sample's records could
  // stand in for a missing one.
  const auto close_before = [&](std::size_t next_sample) {
    if (open_sample && *open_sample + 1 == next_sample && next_sample <= launches.size() &&
        !own.empty() &&
        (own.size() == launches[*open_sample] || launches[*open_sample] == any_launches)) {
      times[*open_sample] = span_us(own);
    }
    own.clear();
  };
  for (const KernelRecord& record : records) {
    if (record.origin == Origin::variant || (record.origin == Origin::transfer && takes_transfers))
      own.push_back(record);
    if (record.origin == Origin::housekeeping) takes_transfers = false;
    if (record.origin != Origin::sample_marker) continue;
    close_before(record.sample);
    open_sample = record.sample;
    takes_transfers = record.sample < launches.size() && launches[record.sample] == any_launches;
  }
  close_before(launches.size());
  return times;
}

}  // namespace ksweep
