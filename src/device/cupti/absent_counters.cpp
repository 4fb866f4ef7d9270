// Stands in for the counters where the toolkit has no range profiler.

#include "device/cupti/counters.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

[[noreturn]] void refuse_counters() {
  throw MachineError(
      "counters need ksweep built with CUDA 12.6 or later; build it again with that");
}

}  // namespace

std::vector<MetricDescription> list_metrics(const std::string& /*chip*/) { refuse_counters(); }

std::vector<NamedMetric> resolve_counters(const std::string& /*chip*/, const Strings& /*words*/) {
  refuse_counters();
}

std::unique_ptr<RangeProfiler> make_range_profiler(const Strings& /*words*/) { refuse_counters(); }

}  // namespace ksweep
