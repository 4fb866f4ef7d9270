#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "expr/value.hpp"
#include "model/region.hpp"
#include "model/resources.hpp"
#include "model/status.hpp"
#include "stats/estimate.hpp"

// What a results file holds. Times are in microseconds. docs/results.md describes the keys.
namespace ksweep {

inline constexpr int results_format = 1;

/// As a results file keeps it: to the nanosecond, up to 1,000 s.
double rounded_time(double microseconds);

/// One compiled function.
struct BuildRecord {
  std::string implementation;
  std::string entry;
  Strings macros;
  std::optional<Resources> resources;

  bool operator==(const BuildRecord&) const = default;
};

using Dimensions = std::array<std::int64_t, 3>;

/// How one GPU launch was shaped.
struct Geometry {
  Dimensions grid = {1, 1, 1};
  Dimensions block = {1, 1, 1};
  Dimensions cluster = {1, 1, 1};
  std::int64_t shared_memory = 0;
};

struct VariantName {
  std::string implementation;
  Bindings parameters;

  bool operator==(const VariantName&) const = default;

  /// "vector BLOCK=256 ITEMS=4"
  std::string text() const {
    return parameters.empty() ? implementation : implementation + " " + describe(parameters);
  }
};

/// Equal for the same variant, whatever the order of its parameters.
std::string key_of(const VariantName& name);

/// By ksweep's own names, or by CUPTI's for metrics that the user named.
using Counters = std::map<std::string, double>;

struct VariantResult {
  VariantName name;
  Outcome outcome{};
  std::optional<Estimate> time{};  ///< From the race.
  std::size_t voided_samples = 0;
  bool tied = false;  ///< Its interval overlaps the winner's.
  std::vector<BuildRecord> builds{};
  Counters counters{};              ///< Under --counters-top.
  std::optional<bool> certified{};  ///< Nothing where it was not put through certification.
  bool has_hazard = false;
  std::size_t checked_launches = 0;  ///< In certification.
  bool screened = false;  ///< Its time in a layer is only estimated, from one launch alone.
};

/// Why a finalist takes as long as it does.
struct Explanation {
  std::string ceiling{};  ///< The one that binds it; empty where no work is known.
  double share = 0;       ///< Of that ceiling.
  std::string reading{};
};

/// The winner or the baseline, timed again on fresh samples.
struct Finalist {
  VariantName name;
  Estimate time{};
  std::vector<double> samples{};
  std::vector<Geometry> launches{};
  Counters counters{};
  std::optional<Explanation> explanation{};
};

/// The GPU's state while a shape was timed.
struct Noise {
  unsigned least_sm_mhz = 0;
  unsigned most_sm_mhz = 0;
  unsigned memory_mhz = 0;
  std::set<std::string> throttle_reasons{};
  std::size_t redone_samples = 0;
  std::size_t throttled_samples = 0;  ///< Kept, since redoing them did not help.
  unsigned other_processes = 0;       ///< Those that only compute.
  double warm_up_seconds = 0;
  unsigned graphics_processes = 0;
  std::set<std::string> unknown{};  ///< The results' keys of what the GPU never reported.

  /// Both spans of time as one.
  Noise joined(Noise later) const;
};

struct ShapeResult {
  Bindings shape;
  std::optional<std::string> skipped{};
  std::optional<Finalist> winner{};
  std::optional<Finalist> baseline{};
  std::vector<VariantResult> variants{};
  std::uint64_t untried = 0;
  std::optional<double> work_bytes{};
  std::optional<double> work_flops{};
  Strings warnings{};
  std::optional<Noise> noise{};
  std::optional<double> weight{};  ///< Its share of the traffic, in any unit.
  /// Set only where conditions were merged into one shape: the time that counts as zero regret.
  std::optional<Estimate> ideal{};
  bool held_out = false;  ///< Drawn from the ranges to judge the fit, which it did not shape.

  /// Null where it is not listed.
  const VariantResult* find(const VariantName& name) const;

  /// The least time of the race; null without a valid variant. `left_out` names implementations.
  const VariantResult* fastest(const std::set<std::string>& left_out = {}) const;

  /// Sets each variant's `tied` from the times and the winner.
  void mark_ties();

  /// The runner-up's time over the winner's, less 1; both from the race.
  std::optional<double> margin() const;
  std::size_t ties() const;
  std::optional<double> speedup() const;
  std::optional<double> gigabytes_per_second(const Finalist& finalist) const;
  std::optional<double> teraflops(const Finalist& finalist) const;
};

/// What ksweep's own probes reach on a GPU.
struct Ceilings {
  double read_gb_per_s = 0;
  double read_write_gb_per_s = 0;
  double fp32_tflop_per_s = 0;
  double matrix_tflop_per_s = 0;  ///< Of bf16; 0 where no probe reaches their peak.
  double empty_kernel_us = 0;
};

struct Environment {
  std::string target;
  std::string device;
  std::string timer;
  std::string cache;
  double tick_us = 0;
  std::string driver{};
  std::string compiler{};
  Bindings facts{};  ///< What expressions saw as device.*.
  // What the clocks allow on paper; 0 where unknown.
  double peak_gb_per_s = 0;
  double peak_fp32_tflop_per_s = 0;
  std::optional<Ceilings> ceilings{};
};

struct Provenance {
  std::string version;
  std::string date;
  std::string sweep;   ///< The file's name alone.
  std::string commit;  ///< Of the sweep's repository; empty outside one.
  bool dirty = false;
  std::string config_digest;
  std::string source_digest;
  std::uint64_t seed = 0;
  std::string baseline{};  ///< The name alone of the file that --baseline gave.
  std::string baseline_digest{};
};

/// A launch as the config wrote it, with defines expanded.
struct LaunchText {
  std::string entry;
  Strings grid{};
  Strings block{};
  Strings cluster{};
  std::string shared_memory{};
  std::string pdl{};
  std::string cooperative{};
};

/// What a dispatch table needs to know of an implementation without its config.
struct ImplementationSummary {
  std::string name;
  std::vector<std::pair<std::string, std::vector<Value>>> parameters{};
  Strings require{};
  std::vector<LaunchText> launches{};
  std::map<std::string, std::map<std::string, double>> own_tolerance{};  ///< By buffer.
};

struct SearchSummary {
  std::string strategy;
  std::optional<std::size_t> budget{};
  std::optional<double> time_limit_seconds{};
  std::size_t fixed_samples = 0;
};

/// How a dispatch table did at shapes that it had not seen.
struct Validation {
  struct Checked {
    Bindings shape;
    std::optional<VariantName> pick{};
    std::optional<double> regret{};  ///< Nothing where the table has no pick that works.
  };

  std::string table;  ///< The file's name alone.
  double max_regret = 0;
  double mean_regret = 0;
  double worst_regret = 0;
  bool passed = true;
  std::vector<Checked> shapes{};
  std::optional<double> p95_regret{};
  std::optional<std::array<double, 2>> mean_interval{};  ///< At 95%.
};

inline constexpr std::size_t most_shards = 100'000;

/// Which of a sweep's shapes a file holds: shard i has every `count`-th, from the i-th on.
struct Shards {
  std::set<std::size_t> indexes{};
  std::size_t count = 1;
  std::size_t shapes = 0;  ///< Of the whole sweep.
  std::string shapes_digest{};
};

struct CertificationSummary {
  std::string sanitizer{};  ///< "ran", "off" or "not installed"; empty where there can be none.
};

struct Results {
  std::string kernel;
  Bindings default_shape;
  bool verified = true;
  bool complete = true;  ///< False when some shapes were never reached.
  Environment environment;
  SearchSummary search;
  Provenance provenance;
  std::vector<ImplementationSummary> implementations;
  std::vector<ShapeResult> shapes;
  std::optional<Validation> validation;
  std::optional<Shards> shards;
  Strings conditions;  ///< Axes that a table must not branch on.
  Strings layout;      ///< Parameters that the inputs must be laid out for.
  std::optional<CertificationSummary> certification{};  ///< Nothing where none took place.
  std::vector<Region> ranges{};  ///< Where `run` chose the shapes; empty where they were listed.

  /// Then only those shapes are a fair sample of the ranges.
  bool holds_shapes_out() const;
};

/// Results, with the name of their file for messages.
struct ResultsFile {
  std::string name;
  Results results;
};

}  // namespace ksweep
