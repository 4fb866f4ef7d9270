#include "results/import/gbench.hpp"

#include <charconv>
#include <cmath>

#include "results/json_values.hpp"
#include "stats/student.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

// The rows that share a name.
struct Repetitions {
  std::vector<double> times_us;
  std::map<std::string, double> aggregates_us;
  std::size_t count = 1;
  std::optional<std::string> error;

  void add(const Json& row) {
    if (row.value("error_occurred", false)) {
      error = row.value("error_message", "");
      return;
    }
    const std::string aggregate = row.value("aggregate_name", "");
    if (row.value("skipped", false) || !(aggregate.empty() || aggregate == "median" ||
                                         aggregate == "mean" || aggregate == "stddev"))
      return;
    const std::map<std::string, double> units = {{"ns", 1e-3}, {"us", 1}, {"ms", 1e3}, {"s", 1e6}};
    const auto unit = units.find(row.value("time_unit", "ns"));
    if (unit == units.end())
      throw std::invalid_argument("the \"time_unit\" is not ns, us, ms or s");
    const double time = row.at("real_time").get<double>() * unit->second;
    if (!(time < 1e18 && (time > 1e-12 || aggregate == "stddev")))
      throw std::invalid_argument("the \"real_time\" must be above 0");
    aggregate.empty() ? times_us.push_back(time) : void(aggregates_us[aggregate] = time);
    count = row.value("repetitions", std::size_t{1});
  }

  std::optional<Estimate> time() const {
    if (times_us.size() > 1) return estimate_median(times_us, 0);
    if (times_us.size() == 1) return Estimate{times_us[0], times_us[0], times_us[0], 1};
    const auto centre = aggregates_us.find(aggregates_us.contains("median") ? "median" : "mean");
    if (centre == aggregates_us.end()) return std::nullopt;
    const double middle = centre->second;
    if (count < 2 || !aggregates_us.contains("stddev")) return Estimate{middle, middle, middle, 1};
    const double half =
        1.25 * student_quantile(0.05, count - 1) * aggregates_us.at("stddev") / std::sqrt(count);
    return Estimate{middle, middle - half, middle + half, count};
  }
};

Bindings arguments_in(const Strings& parts) {
  const std::set<std::string> settings = {"manual_time",    "real_time", "process_time",
                                          "iterations",     "repeats",   "min_time",
                                          "min_warmup_time"};
  Bindings shape;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::size_t colon = parts[i].find(':');
    if (settings.contains(parts[i].substr(0, colon))) continue;
    const std::string text = parts[i].substr(colon + 1);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    shape.push_back(
        {colon == std::string::npos ? fmt::format("arg{}", i - 1) : parts[i].substr(0, colon),
         error == std::errc() && std::to_string(number) == text ? Value(number) : Value(text)});
  }
  return shape;
}

}  // namespace

std::vector<Results> read_gbench(const StoredFile& stored) {
  const std::string& file = stored.name();
  const Json& root = stored.root();
  Strings names;
  std::map<std::string, Repetitions> by_name;
  std::size_t position = 0;
  for (const Json& row : member_or_empty(root, "benchmarks")) {
    reading(file, fmt::format("benchmarks[{}]", position++), [&] {
      const auto [entry, is_new] =
          by_name.try_emplace(row.contains("run_name") ? row["run_name"] : row.at("name"));
      if (is_new) names.push_back(entry->first);
      entry->second.add(row);
    });
  }
  Environment environment;
  reading(file, "context", [&] {
    const Json& context = member_or_empty(root, "context");
    environment = {"", context.value("device", ""), context.value("timer", ""),
                   context.value("cache", "")};
  });
  std::map<std::string, Results> families;
  for (const std::string& name : names) {
    const Repetitions& rows = by_name[name];
    const auto time = rows.time();
    if (!time && !rows.error) continue;
    const Strings parts = split(name, '/');
    Results& family = families[parts[0]];
    family.kernel = parts[0];
    family.environment = environment;
    ShapeResult& shape = family.shapes.emplace_back(ShapeResult{arguments_in(parts)});
    rows.error ? shape.variants.push_back({{}, {Status::launch_error, *rows.error}})
               : void(shape.winner = Finalist{{}, *time});
  }
  std::vector<Results> all;
  for (auto& family : families) all.push_back(std::move(family.second));
  return all;
}

}  // namespace ksweep
