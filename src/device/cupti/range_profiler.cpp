#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <algorithm>
#include <cmath>

#include "device/cuda/driver.hpp"
#include "device/cupti/metric_catalogue.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

struct CuptiTarget : CuptiHost {
  KSWEEP_IMPORT(cuptiProfilerInitialize);
  KSWEEP_IMPORT(cuptiDeviceGetChipName);
  KSWEEP_IMPORT(cuptiProfilerGetCounterAvailability);
  KSWEEP_IMPORT(cuptiRangeProfilerEnable);
  KSWEEP_IMPORT(cuptiRangeProfilerGetCounterDataSize);
  KSWEEP_IMPORT(cuptiRangeProfilerCounterDataImageInitialize);
  KSWEEP_IMPORT(cuptiRangeProfilerSetConfig);
  KSWEEP_IMPORT(cuptiRangeProfilerStart);
  KSWEEP_IMPORT(cuptiRangeProfilerStop);
  KSWEEP_IMPORT(cuptiRangeProfilerPushRange);
  KSWEEP_IMPORT(cuptiRangeProfilerPopRange);
  KSWEEP_IMPORT(cuptiRangeProfilerDecodeData);
};

void keep_top_stalls(Counters& counters) {
  constexpr std::size_t most_kept = 3;
  std::multimap<double, std::string, std::greater<>> stalls;
  for (const auto& [name, value] : counters) {
    if (name.starts_with("stall_")) stalls.emplace(value, name);
  }
  std::size_t rank = 0;
  for (const auto& stall : stalls) {
    if (++rank > most_kept) counters.erase(stall.second);
  }
}

// It stays enabled to the end of its process, which times nothing.
class CuptiRangeProfiler : public RangeProfiler {
 public:
  explicit CuptiRangeProfiler(const Strings& words) {
    auto start = KSWEEP_CUPTI_PARAMETERS(CUpti_Profiler_Initialize_Params);
    cupti_.check(cupti_.cuptiProfilerInitialize(&start), "starting its profiler");
    auto chip = KSWEEP_CUPTI_PARAMETERS(CUpti_Device_GetChipName_Params);
    cupti_.check(cupti_.cuptiDeviceGetChipName(&chip), "naming the chip");
    auto enable =
        KSWEEP_CUPTI_PARAMETERS_UP_TO(CUpti_RangeProfiler_Enable_Params, pRangeProfilerObject);
    const Driver driver;
    driver.check(driver.cuCtxGetCurrent(&enable.ctx), "finding the context");

    availability_ = availability(enable.ctx);
    catalogue_.emplace(chip.pChipName, availability_.data());
    counters_ = catalogue_->resolve(words);
    for (const NamedMetric& counter : counters_) metrics_.push_back(counter.metric.c_str());
    schedule_ = catalogue_->schedule(metrics_);
    cupti_.check(cupti_.cuptiRangeProfilerEnable(&enable), "reserving the counters");
    profiler_ = enable.pRangeProfilerObject;
  }

  std::vector<Counters> collect(const Step& set_up, const Step& run, std::size_t ranges) override {
    std::vector<Counters> all;
    for (std::size_t first = 0; first < ranges; first += ranges_at_once) {
      const std::size_t count = std::min(ranges_at_once, ranges - first);
      configure(count);
      for (bool is_done = false; !is_done;) {
        call(cupti_.cuptiRangeProfilerStart,
             KSWEEP_CUPTI_PARAMETERS(CUpti_RangeProfiler_Start_Params));
        for (std::size_t range = first; range < first + count; ++range) {
          set_up(range);
          const std::string name = std::to_string(range);
          auto push = KSWEEP_CUPTI_PARAMETERS(CUpti_RangeProfiler_PushRange_Params);
          push.pRangeName = name.c_str();
          call(cupti_.cuptiRangeProfilerPushRange, push);
          run(range);
          call(cupti_.cuptiRangeProfilerPopRange,
               KSWEEP_CUPTI_PARAMETERS(CUpti_RangeProfiler_PopRange_Params));
        }
        is_done = call(cupti_.cuptiRangeProfilerStop,
                       KSWEEP_CUPTI_PARAMETERS(CUpti_RangeProfiler_Stop_Params))
                      .isAllPassSubmitted != 0;
      }
      if (call(cupti_.cuptiRangeProfilerDecodeData,
               KSWEEP_CUPTI_PARAMETERS(CUpti_RangeProfiler_DecodeData_Params))
              .numOfRangeDropped > 0)
        throw MachineError("CUPTI dropped counts; ask for fewer counters");
      for (std::size_t range = 0; range < count; ++range) all.push_back(values_of(range));
    }
    return all;
  }

 private:
  static constexpr std::size_t ranges_at_once = 64;

  template <typename Parameters>
  Parameters call(CUptiResult (*function)(Parameters*), Parameters parameters) const {
    parameters.pRangeProfilerObject = profiler_;
    cupti_.check(function(&parameters), "counting");
    return parameters;
  }

  std::vector<std::uint8_t> availability(CUcontext context) const {
    auto query = KSWEEP_CUPTI_PARAMETERS_UP_TO(CUpti_Profiler_GetCounterAvailability_Params,
                                               pCounterAvailabilityImage);
    query.ctx = context;
    cupti_.check(cupti_.cuptiProfilerGetCounterAvailability(&query), "finding the counters");
    std::vector<std::uint8_t> image(query.counterAvailabilityImageSize);
    query.pCounterAvailabilityImage = image.data();
    cupti_.check(cupti_.cuptiProfilerGetCounterAvailability(&query), "finding the counters");
    return image;
  }

  void configure(std::size_t ranges) {
    auto size = KSWEEP_CUPTI_PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize_Params);
    size.pMetricNames = metrics_.data();
    size.numMetrics = metrics_.size();
    size.maxNumOfRanges = size.maxNumRangeTreeNodes = ranges;
    counts_.assign(call(cupti_.cuptiRangeProfilerGetCounterDataSize, size).counterDataSize, 0);
    auto clear = KSWEEP_CUPTI_PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params);
    clear.counterDataSize = counts_.size();
    clear.pCounterData = counts_.data();
    call(cupti_.cuptiRangeProfilerCounterDataImageInitialize, clear);

    auto config = KSWEEP_CUPTI_PARAMETERS(CUpti_RangeProfiler_SetConfig_Params);
    config.configSize = schedule_.size();
    config.pConfig = schedule_.data();
    config.counterDataImageSize = counts_.size();
    config.pCounterDataImage = counts_.data();
    config.range = CUPTI_UserRange;
    config.replayMode = CUPTI_UserReplay;
    config.maxRangesPerPass = ranges;
    config.numNestingLevels = config.minNestingLevel = config.targetNestingLevel = 1;
    call(cupti_.cuptiRangeProfilerSetConfig, config);
  }

  Counters values_of(std::size_t range) {
    const std::vector<double> values = catalogue_->evaluate(metrics_, counts_, range);
    Counters counters;
    for (std::size_t i = 0; i < values.size(); ++i) {
      // A ratio of no events has no value.
      if (std::isfinite(values[i])) counters[counters_[i].name] = values[i];
    }
    keep_top_stalls(counters);
    return counters;
  }

  CuptiTarget cupti_;
  std::vector<std::uint8_t> availability_;  // The catalogue keeps pointing to it.
  std::optional<MetricCatalogue> catalogue_;
  std::vector<NamedMetric> counters_;
  std::vector<const char*> metrics_;
  std::vector<std::uint8_t> schedule_;
  std::vector<std::uint8_t> counts_;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
};

}  // namespace

std::unique_ptr<RangeProfiler> make_range_profiler(const Strings& words) {
  require_driver_for("cupti");
  return std::make_unique<CuptiRangeProfiler>(words);
}

}  // namespace ksweep
