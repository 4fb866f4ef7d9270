#pragma once

#include <functional>
#include <memory>

#include "model/results.hpp"

// Hardware counters, through CUPTI's range profiler. Each call throws MachineError without it.
namespace ksweep {

struct MetricDescription {
  std::string name;
  std::string meaning;
};

/// Every metric of a chip, such as "GH100". It needs no GPU.
std::vector<MetricDescription> list_metrics(const std::string& chip);

/// A counter as results name it, and the metric behind it.
struct NamedMetric {
  std::string name;
  std::string metric;
};

/// What the sets and metrics in `words` stand for on a chip. It needs no GPU. Throws InputError for
/// a metric that the chip lacks.
std::vector<NamedMetric> resolve_counters(const std::string& chip, const Strings& words);

/// Counts in the current context, whose GPU is the first.
class RangeProfiler {
 public:
  using Step = std::function<void(std::size_t range)>;

  virtual ~RangeProfiler() = default;

  /// Calls `set_up` and then `run` for each range, in as many passes as the counters need. Only
  /// `run` is counted. Both must leave the GPU idle.
  virtual std::vector<Counters> collect(const Step& set_up, const Step& run,
                                        std::size_t ranges) = 0;
};

std::unique_ptr<RangeProfiler> make_range_profiler(const Strings& words);

}  // namespace ksweep
