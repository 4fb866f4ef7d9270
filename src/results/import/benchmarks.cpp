#include "results/import/benchmarks.hpp"

#include <algorithm>
#include <cmath>

#include "results/json_values.hpp"
#include "stats/student.hpp"
#include "support/number.hpp"

namespace ksweep {
namespace {

bool is_plausible_time(double time_us) { return time_us > 1e-12 && time_us < 1e18; }

}  // namespace

const BenchmarkFormat* benchmark_format(const Json& root) {
  for (const BenchmarkFormat* format : {&nvbench_format, &pytest_benchmark_format, &gbench_format,
                                        &llama_bench_format, &trace_benchmark_format}) {
    if (format->matches(root)) return format;
  }
  return nullptr;
}

bool some_benchmark_has(const Json& root, const char* key) {
  const Json& rows = member_or_empty(root, "benchmarks");
  return rows.is_array() &&
         std::any_of(rows.begin(), rows.end(), [&](const Json& row) { return row.contains(key); });
}

Value axis_value_of(const std::string& text) {
  const auto number = whole_text_as<std::int64_t>(text);
  return number && std::to_string(*number) == text ? Value(*number) : Value(text);
}

std::optional<Estimate> time_of_samples(const std::vector<double>& samples_us) {
  if (samples_us.empty() || !std::all_of(samples_us.begin(), samples_us.end(), is_plausible_time))
    return std::nullopt;
  return samples_us.size() > 1 ? estimate_median(samples_us, 0)
                               : time_of_summary(samples_us[0], 0, 1);
}

std::optional<Estimate> time_of_summary(double centre_us, double deviation_us, std::size_t count) {
  constexpr double median_over_mean_error = 1.25;
  if (!is_plausible_time(centre_us)) return std::nullopt;
  if (count < 2 || !(deviation_us >= 0 && deviation_us < 1e18))
    return Estimate{centre_us, centre_us, centre_us, 1};
  const double error = median_over_mean_error * deviation_us / centre_us / std::sqrt(count);
  const double factor = std::exp(std::min(student_quantile(0.05, count - 1) * error, 20.0));
  return Estimate{centre_us, centre_us / factor, centre_us * factor, count};
}

}  // namespace ksweep
