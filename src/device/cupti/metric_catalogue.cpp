#include "device/cupti/metric_catalogue.hpp"

#include <algorithm>

#include "model/counter_sets.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

struct SetMember {
  CounterSet set;
  NamedMetric counter;
};

// Where a name is listed with several metrics, the first that the chip has is used. Percentages are
// of the cycles in which a unit had work, since a profiled range also spans the profiler's own
// delays.
std::vector<SetMember> set_members() {
  using enum CounterSet;
  const std::string share = ".avg.pct_of_peak_sustained_active";
  std::vector<SetMember> members = {
      {memory, {"dram_read_bytes", "dram__bytes_read.sum"}},
      {memory, {"dram_read_bytes", "dram__bytes_op_read.sum"}},
      {memory, {"dram_write_bytes", "dram__bytes_write.sum"}},
      {memory, {"dram_write_bytes", "dram__bytes_op_write.sum"}},
      {memory, {"l2_hit_pct", "lts__t_sector_hit_rate.pct"}},
      {memory, {"l1_pipe_pct", "l1tex__data_pipe_lsu_wavefronts" + share}},
      {memory, {"shared_wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"}},
      {memory, {"shared_bank_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"}},
      {memory, {"local_load_bytes", "l1tex__t_bytes_pipe_lsu_mem_local_op_ld.sum"}},
      {memory, {"local_store_bytes", "l1tex__t_bytes_pipe_lsu_mem_local_op_st.sum"}},
      {compute, {"tensor_pipe_pct", "sm__pipe_tensor_cycles_active" + share}},
      {compute, {"fma_pipe_pct", "sm__pipe_fma_cycles_active" + share}},
      {compute, {"alu_pipe_pct", "sm__pipe_alu_cycles_active" + share}},
      {compute, {"issue_pct", "sm__inst_executed" + share}},
      {compute, {"warp_instructions", "sm__inst_executed.sum"}},
      {occupancy, {"achieved_occupancy_pct", "sm__warps_active" + share}}};
  for (const char* reason :
       {"barrier", "branch_resolving", "dispatch_stall", "drain", "gmma", "imc_miss", "lg_throttle",
        "long_scoreboard", "math_pipe_throttle", "membar", "mio_throttle", "no_instruction",
        "short_scoreboard", "sleeping", "tex_throttle", "wait"}) {
    members.push_back({stalls,
                       {fmt::format("stall_{}_pct", reason),
                        fmt::format("smsp__warp_issue_stalled_{}_per_warp_active.pct", reason)}});
  }
  return members;
}

const char* fix_for_missing_metrics(CUptiResult result) {
  if (result != CUPTI_ERROR_NOT_INITIALIZED && result != CUPTI_ERROR_UNKNOWN)
    return "set CUDA_HOME to a toolkit that supports the chip";
  return "it needs its own libnvperf_host.so beside it, and some releases after 13.0 need a driver";
}

}  // namespace

SharedLibrary load_cupti_for_counters() {
  SharedLibrary cupti =
      load_toolkit_library("cupti", "counters need CUPTI; install it with the CUDA toolkit");
  if (cupti.find("cuptiProfilerHostInitialize") == nullptr) {
    throw MachineError(
        "counters need the CUPTI of CUDA 12.6 or later, and {} is older; set CUDA_HOME to a newer "
        "toolkit",
        cupti.path().string());
  }
  // CUPTI opens these by their names alone, and would find another toolkit's or none. One that is
  // loaded already comes first.
  for (const char* name : {"libnvperf_host.so", "libnvperf_target.so"}) {
    const fs::path beside = cupti.path().parent_path() / name;
    if (fs::exists(beside)) const SharedLibrary preloaded(beside, {}, "CUPTI is damaged");
  }
  return cupti;
}

void CuptiHost::check(CUptiResult result, std::string_view doing) const {
  if (result == CUPTI_SUCCESS) return;
  constexpr const char* permit =
      "run as root (in a container, with --cap-add SYS_ADMIN), or have `options nvidia "
      "NVreg_RestrictProfilingToAdminUsers=0` put in /etc/modprobe.d and reboot";
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
    throw MachineError("the driver lets only administrators read counters; {}", permit);
  const char* name = "an unknown error";
  cuptiGetResultString(result, &name);
  throw MachineError("CUPTI failed {} with {}; stop other profilers and pause DCGM, or {}", doing,
                     name, permit);
}

MetricCatalogue::MetricCatalogue(const std::string& chip, const std::uint8_t* availability)
    : chip_(chip) {
  auto start = KSWEEP_CUPTI_PARAMETERS_UP_TO(CUpti_Profiler_Host_Initialize_Params, pHostObject);
  start.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER;
  start.pChipName = chip.c_str();
  start.pCounterAvailabilityImage = availability;
  if (const CUptiResult result = cupti_.cuptiProfilerHostInitialize(&start)) {
    throw MachineError("{} gives no metrics for the chip {}; {}", cupti_.library.path().string(),
                       chip, fix_for_missing_metrics(result));
  }
  host_ = start.pHostObject;
  for (const auto type :
       {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    auto list = KSWEEP_CUPTI_PARAMETERS(CUpti_Profiler_Host_GetBaseMetrics_Params);
    list.pHostObject = host_;
    list.metricType = type;
    cupti_.check(cupti_.cuptiProfilerHostGetBaseMetrics(&list), "listing metrics");
    for (const char* name : std::span(list.ppMetricNames, list.numMetrics)) {
      // Those with a group in front of their name are for sampling over time.
      if (std::strchr(name, '.') == nullptr) types_[name] = type;
    }
  }
}

MetricCatalogue::~MetricCatalogue() {
  auto end = KSWEEP_CUPTI_PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params);
  end.pHostObject = host_;
  cupti_.cuptiProfilerHostDeinitialize(&end);
}

std::vector<MetricDescription> MetricCatalogue::descriptions() const {
  std::vector<MetricDescription> all;
  for (const auto& [name, type] : types_) {
    auto query =
        KSWEEP_CUPTI_PARAMETERS_UP_TO(CUpti_Profiler_Host_GetMetricProperties_Params, metricType);
    query.pHostObject = host_;
    query.pMetricName = name.c_str();
    const bool is_known = cupti_.cuptiProfilerHostGetMetricProperties(&query) == CUPTI_SUCCESS;
    all.push_back({name, is_known && query.pDescription != nullptr ? query.pDescription : ""});
  }
  return all;
}

std::string MetricCatalogue::base_of(const std::string& metric) const {
  const std::string base = metric.substr(0, metric.find('.'));
  return types_.contains(base) ? base : "";
}

// With the usual suffix, where it has none.
std::string MetricCatalogue::checked_name(const std::string& word) const {
  const std::string base = base_of(word);
  if (base.empty()) {
    Strings known;
    for (const auto& metric : types_) known.push_back(metric.first);
    const std::string* near = nearest_name(word.substr(0, word.find('.')), known);
    throw InputError("counters: the chip {} has no metric \"{}\"; {}`ksweep counters` lists them",
                     chip_, shorten(word, 120),
                     near == nullptr ? "" : fmt::format("did you mean \"{}\"? ", *near));
  }
  constexpr std::array usual_suffixes = {".sum", ".pct", ".avg.pct_of_peak_sustained_active"};
  if (word == base) return base + usual_suffixes.at(types_.at(base));
  auto list = KSWEEP_CUPTI_PARAMETERS(CUpti_Profiler_Host_GetSubMetrics_Params);
  list.pHostObject = host_;
  list.metricType = types_.at(base);
  list.pMetricName = base.c_str();
  cupti_.check(cupti_.cuptiProfilerHostGetSubMetrics(&list), "listing metrics");
  const Strings suffixes(list.ppSubMetrics, list.ppSubMetrics + list.numOfSubmetrics);
  const std::string suffix = word.substr(base.size());
  if (std::find(suffixes.begin(), suffixes.end(), suffix) == suffixes.end()) {
    throw InputError("counters: {} has no suffix \"{}\"; {}", base, shorten(suffix, 80),
                     suggest(suffix, suffixes));
  }
  return word;
}

std::vector<NamedMetric> MetricCatalogue::resolve(const Strings& words) const {
  std::vector<NamedMetric> chosen;
  const auto add = [&](const NamedMetric& counter) {
    if (std::none_of(chosen.begin(), chosen.end(),
                     [&](const NamedMetric& one) { return one.name == counter.name; }))
      chosen.push_back(counter);
  };
  for (const std::string& word : words) {
    const auto wanted = enum_named<CounterSet>(word);
    if (!wanted) {
      const std::string name = checked_name(word);
      add({name, name});
      continue;
    }
    for (const auto& [set, counter] : set_members()) {
      if ((wanted == set || wanted == CounterSet::all) && !base_of(counter.metric).empty())
        add(counter);
    }
  }
  return chosen;
}

std::vector<std::uint8_t> MetricCatalogue::schedule(std::span<const char*> metrics) {
  // Metrics share a pass only when they are added together.
  auto add = KSWEEP_CUPTI_PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params);
  add.pHostObject = host_;
  add.ppMetricNames = metrics.data();
  add.numMetrics = metrics.size();
  cupti_.check(cupti_.cuptiProfilerHostConfigAddMetrics(&add), "scheduling the metrics");
  auto size = KSWEEP_CUPTI_PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params);
  size.pHostObject = host_;
  cupti_.check(cupti_.cuptiProfilerHostGetConfigImageSize(&size), "scheduling the metrics");
  std::vector<std::uint8_t> image(size.configImageSize);
  auto fetch = KSWEEP_CUPTI_PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params);
  fetch.pHostObject = host_;
  fetch.configImageSize = image.size();
  fetch.pConfigImage = image.data();
  cupti_.check(cupti_.cuptiProfilerHostGetConfigImage(&fetch), "scheduling the metrics");
  return image;
}

std::vector<double> MetricCatalogue::evaluate(std::span<const char*> metrics,
                                              std::span<const std::uint8_t> counts,
                                              std::size_t range) const {
  std::vector<double> values(metrics.size());
  auto query = KSWEEP_CUPTI_PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params);
  query.pHostObject = host_;
  query.pCounterDataImage = counts.data();
  query.counterDataImageSize = counts.size();
  query.rangeIndex = range;
  query.ppMetricNames = metrics.data();
  query.numMetrics = metrics.size();
  query.pMetricValues = values.data();
  cupti_.check(cupti_.cuptiProfilerHostEvaluateToGpuValues(&query), "evaluating the metrics");
  return values;
}

std::vector<MetricDescription> list_metrics(const std::string& chip) {
  return MetricCatalogue(chip).descriptions();
}

std::vector<NamedMetric> resolve_counters(const std::string& chip, const Strings& words) {
  return MetricCatalogue(chip).resolve(words);
}

}  // namespace ksweep
