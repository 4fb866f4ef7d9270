#pragma once

#include <cupti_profiler_host.h>

#include <span>

#include "compile/cuda/toolkit.hpp"
#include "device/cupti/counters.hpp"

namespace ksweep {

template <typename Parameters>
Parameters with_size(std::size_t size) {
  Parameters parameters{};
  parameters.structSize = size;
  return parameters;
}

/// Every structure of CUPTI's profiler starts with its size, which leaves out padding at its end.
#define KSWEEP_CUPTI_PARAMETERS(Type) with_size<Type>(Type##_STRUCT_SIZE)

/// For one that grew after CUDA 12.6. Every CUPTI takes its first size, and only later ones more.
#define KSWEEP_CUPTI_PARAMETERS_UP_TO(Type, field) \
  with_size<Type>(CUPTI_PROFILER_STRUCT_SIZE(Type, field))

/// With the libraries that hold its metrics. Throws MachineError.
SharedLibrary load_cupti_for_counters();

struct CuptiHost {
  SharedLibrary library = load_cupti_for_counters();

  KSWEEP_IMPORT(cuptiGetResultString);
  KSWEEP_IMPORT(cuptiProfilerHostInitialize);
  KSWEEP_IMPORT(cuptiProfilerHostDeinitialize);
  KSWEEP_IMPORT(cuptiProfilerHostGetBaseMetrics);
  KSWEEP_IMPORT(cuptiProfilerHostGetSubMetrics);
  KSWEEP_IMPORT(cuptiProfilerHostGetMetricProperties);
  KSWEEP_IMPORT(cuptiProfilerHostConfigAddMetrics);
  KSWEEP_IMPORT(cuptiProfilerHostGetConfigImageSize);
  KSWEEP_IMPORT(cuptiProfilerHostGetConfigImage);
  KSWEEP_IMPORT(cuptiProfilerHostEvaluateToGpuValues);

  /// Throws MachineError, with the fix.
  void check(CUptiResult result, std::string_view doing) const;
};

/// A chip's metrics: their names, how to schedule them, and how to read them from raw counts.
class MetricCatalogue {
 public:
  explicit MetricCatalogue(const std::string& chip, const std::uint8_t* availability = nullptr);
  MetricCatalogue(const MetricCatalogue&) = delete;
  MetricCatalogue& operator=(const MetricCatalogue&) = delete;
  ~MetricCatalogue();

  std::vector<MetricDescription> descriptions() const;
  std::vector<NamedMetric> resolve(const Strings& words) const;

  /// Only once per catalogue.
  std::vector<std::uint8_t> schedule(std::span<const char*> metrics);
  std::vector<double> evaluate(std::span<const char*> metrics, std::span<const std::uint8_t> counts,
                               std::size_t range) const;

 private:
  std::string base_of(const std::string& metric) const;
  std::string checked_name(const std::string& word) const;

  CuptiHost cupti_;
  std::string chip_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
  std::map<std::string, CUpti_MetricType> types_;
};

}  // namespace ksweep
