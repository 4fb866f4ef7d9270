#include "results/stored_trace.hpp"

#include <algorithm>
#include <span>

#include "results/import/benchmarks.hpp"
#include "results/json_values.hpp"
#include "results/kernel_names.hpp"
#include "support/error.hpp"
#include "support/printable.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

std::string sizes_text(const Json& list) {
  const auto sizes = list.get<Dimensions>();
  const int used = sizes[2] > 1 ? 3 : sizes[1] > 1 ? 2 : 1;
  return fmt::format("{}", fmt::join(sizes.begin(), sizes.begin() + used, "x"));
}

StoredTrace::Launches read_launches(const Json& row) {
  const Json& times = row.at("time_us");
  return {sizes_text(row.at("grid")),
          sizes_text(row.at("block")),
          row.at("registers"),
          row.at("count"),
          row.at("total_us"),
          row.at("share"),
          times.at("p10"),
          times.at("median"),
          times.at("p90")};
}

Strings totals_of(const auto& part) {
  return {fmt::format("{:.1f}%", 100 * part.share), format_time(part.total_us),
          std::to_string(part.count)};
}

Strings launches_row(const StoredTrace::Launches& one, const std::string& name) {
  Strings row = totals_of(one);
  row.insert(row.end(),
             {format_time(one.median_us), format_time(one.p10_us), format_time(one.p90_us),
              one.grid, one.block, std::to_string(one.registers), name});
  return row;
}

// A retuned kernel has another geometry, so that is a setting and no axis.
BenchmarkFile trace_as_benchmarks(const std::string& file, const Json& root) {
  constexpr double normal_decile_range = 2.563;
  BenchmarkFile read;
  for (const StoredTrace::Function& kernel : read_stored_trace(file, root).kernels) {
    for (const StoredTrace::Launches& one : kernel.by_geometry) {
      const double deviation_us = (one.p90_us - one.p10_us) / normal_decile_range;
      read.benchmarks.push_back({kernel.name,
                                 {},
                                 {{"grid", one.grid}, {"block", one.block}},
                                 time_of_summary(one.median_us, deviation_us, one.count)});
    }
  }
  return read;
}

}  // namespace

std::string StoredTrace::idle_text() const {
  if (span_us <= 0) return "";
  const double idle = 1 - busy_us / span_us;
  return fmt::format("Kernels ran for {} of {}: the GPU was idle for {:.1f}% of the time.{}",
                     format_time(busy_us), format_time(span_us), 100 * idle,
                     idle > 0.5 ? " Faster kernels will gain little until the host keeps up." : "");
}

std::vector<Strings> StoredTrace::rows(std::size_t most_kernels) const {
  constexpr std::size_t most_geometries = 4;
  std::vector<Strings> all = {
      {"share", "total", "count", "median", "p10", "p90", "grid", "block", "registers", "kernel"}};
  for (const Function& kernel : std::span(kernels).first(std::min(most_kernels, kernels.size()))) {
    const std::string name = single_line(kernel.short_name);
    const auto& geometries = kernel.by_geometry;
    if (geometries.size() == 1) {
      all.push_back(launches_row(geometries[0], name));
      continue;
    }
    all.push_back(totals_of(kernel));
    all.back().resize(all[0].size());
    all.back().back() = name;
    for (std::size_t i = 0; i < std::min(most_geometries, geometries.size()); ++i)
      all.push_back(launches_row(geometries[i],
                                 fmt::format("  geometry {} of {}", i + 1, geometries.size())));
  }
  return all;
}

bool is_trace(const Json& root) {
  return root.contains("kernels") && root.contains("lost_launches");
}

StoredTrace read_stored_trace(const std::string& file, const Json& root) {
  if (member_or_empty(root, "format") != 1)
    throw InputError("{}: format: this version reads traces of format 1; upgrade ksweep", file);
  StoredTrace trace;
  std::map<std::string, std::size_t> positions;
  reading(file, "kernels", [&] {
    trace = {root.at("program"), {}, root.value("span_us", 0.0), root.value("busy_us", 0.0)};
    for (const Json& row : root.at("kernels")) {
      const auto [place, is_new] = positions.try_emplace(row.at("name"), trace.kernels.size());
      if (is_new) trace.kernels.push_back({place->first});
      StoredTrace::Function& kernel = trace.kernels[place->second];
      const StoredTrace::Launches& own = kernel.by_geometry.emplace_back(read_launches(row));
      kernel.count += own.count;
      kernel.total_us += own.total_us;
      kernel.share += own.share;
    }
  });
  std::stable_sort(trace.kernels.begin(), trace.kernels.end(),
                   [](const auto& a, const auto& b) { return a.total_us > b.total_us; });
  Strings names;
  for (const StoredTrace::Function& kernel : trace.kernels) names.push_back(kernel.name);
  names = distinct_short_names(names);
  for (std::size_t i = 0; i < names.size(); ++i) trace.kernels[i].short_name = names[i];
  return trace;
}

const BenchmarkFormat trace_benchmark_format = {"ksweep trace", is_trace, trace_as_benchmarks};

}  // namespace ksweep
