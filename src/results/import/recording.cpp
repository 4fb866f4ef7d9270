#include "results/import/recording.hpp"

#include <cmath>
#include <numeric>

#include "results/import/loose_json.hpp"
#include "results/json_values.hpp"
#include "support/digest.hpp"
#include "support/encoding.hpp"
#include "support/gzip.hpp"
#include "support/location.hpp"

namespace ksweep {
namespace {

using Tree = SortedJson;

const Tree& member(const Tree& object, const char* key) {
  static const Tree absent;
  return object.is_object() && object.contains(key) ? object[key] : absent;
}

std::string text_or(const Tree& value, const std::string& fallback) {
  return value.is_string() && !value.get_ref<const std::string&>().empty()
             ? value.get<std::string>()
             : fallback;
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::vector<double> numbers_in(const Tree& list) {
  std::vector<double> numbers;
  for (const Tree& item : list) {
    if (item.is_number()) numbers.push_back(item);
  }
  return numbers;
}

Estimate recorded_time(double time, const Tree& raw_samples, double microseconds_per_unit,
                       const Location& where) {
  const double time_us = time * microseconds_per_unit;
  if (!(time_us > 1e-9 && time_us < 1e18))
    where.fail("{} is not a time; correct or remove this entry", time);
  const std::vector<double> samples = numbers_in(raw_samples);
  const double half_width =
      samples.size() < 2 ? 0 : mean_half_width(samples) * microseconds_per_unit;
  return {time_us, std::max(0.0, time_us - half_width), time_us + half_width,
          std::max<std::size_t>(samples.size(), 1)};
}

std::vector<Value> values_in(const Tree& object, const Strings& parameters, const Location& where) {
  std::vector<Value> values;
  for (const std::string& name : parameters) {
    if (!object.is_object() || !object.contains(name)) {
      where.fail("the parameter \"{}\" is missing; add it, or remove this entry", name);
    }
    values.push_back(value_from_json(object[name]));
  }
  return values;
}

// Trimmed caches keep the parameters only in each entry's key.
Tree parameters_in_key(const std::string& key, const Strings& names) {
  Tree object = Tree::object();
  const Strings words = split(key, ',');
  for (std::size_t i = 0; i < words.size() && words.size() == names.size(); ++i) {
    const Tree number = Tree::parse(words[i], nullptr, false);
    object[names[i]] = number.is_number() ? number : Tree(words[i]);
  }
  return object;
}

Outcome recorded_failure(Status status, const std::string& word) {
  return {status, "recorded as " + shorten(word, 200)};
}

Status status_of_cache_failure(const std::string& word) {
  if (word.starts_with("Invalid")) return Status::excluded;
  return word.starts_with("Compil") ? Status::compile_error : Status::launch_error;
}

Bindings shape_of(const Tree& problem_size) {
  Bindings shape;
  for (const Tree& size : problem_size) {
    if (!size.is_number_integer() || shape.size() == 3) return {};
    shape.push_back({fmt::format("size_{}", "xyz"[shape.size()]), size.get<std::int64_t>()});
  }
  return shape;
}

void read_cache(const Tree& root, Recording& recording) {
  const std::string file = recording.file.string();
  recording.kernel = text_or(member(root, "kernel_name"), recording.kernel);
  recording.device = text_or(member(root, "device_name"), recording.device);
  recording.shape = shape_of(member(root, "problem_size"));
  for (const Tree& name : member(root, "tune_params_keys"))
    recording.parameters.push_back(text_or(name, ""));
  if (recording.parameters.empty() || !root["cache"].is_object()) {
    Location{file, "tune_params_keys"}.fail(
        "a Kernel Tuner cache lists its parameters here, and has an object under \"cache\"");
  }
  for (const auto& [key, entry] : root["cache"].items()) {
    const Location where{file, "cache." + shorten(key, 80)};
    RecordedVariant variant{
        entry.contains(recording.parameters[0])
            ? values_in(entry, recording.parameters, where)
            : values_in(parameters_in_key(key, recording.parameters), recording.parameters, where)};
    const Tree& time = member(entry, "time");
    // Before it wrote words for failures, Kernel Tuner wrote 1e20.
    const bool is_stand_in =
        (time.is_number() && time >= 1e20) || (time.is_null() && entry.contains("time"));
    const std::string failure =
        text_or(member(entry, "__error__"), text_or(time, is_stand_in ? "ErrorConfig" : ""));
    if (!failure.empty()) {
      variant.outcome = recorded_failure(status_of_cache_failure(failure), failure);
    } else if (time.is_number()) {
      variant.time = recorded_time(time, member(entry, "times"), 1e3, where);
    } else {
      where.fail("it has no \"time\"; replay needs one in every entry that ran");
    }
    recording.variants.push_back(std::move(variant));
  }
}

double microseconds_per(const std::string& unit, const Location& where) {
  // Kernel Tuner has spelt one of them with a single l.
  const std::map<std::string, double> units = {
      {"seconds", 1e6},    {"s", 1e6}, {"milliseconds", 1e3}, {"miliseconds", 1e3}, {"ms", 1e3},
      {"microseconds", 1}, {"us", 1},  {"nanoseconds", 1e-3}, {"ns", 1e-3}};
  if (!units.contains(unit)) {
    where.fail("unknown time unit \"{}\"; use seconds, milliseconds, microseconds or nanoseconds",
               shorten(unit, 40));
  }
  return units.at(unit);
}

Estimate t4_time(const Tree& result, double file_unit, const Location& where) {
  const Tree& runtimes = member(member(result, "times"), "runtimes");
  for (const Tree& measurement : member(result, "measurements")) {
    if (member(measurement, "name") != "time" || !member(measurement, "value").is_number())
      continue;
    const std::string unit = text_or(member(measurement, "unit"), "");
    const double to_file_unit = unit.empty() ? 1 : microseconds_per(unit, where) / file_unit;
    return recorded_time(measurement["value"].get<double>() * to_file_unit, runtimes, file_unit,
                         where);
  }
  const std::vector<double> samples = numbers_in(runtimes);
  if (samples.empty()) where.fail("it has no \"time\" measurement and no \"runtimes\"; add either");
  return recorded_time(mean_of(samples), runtimes, file_unit, where);
}

Status status_of_t4(const Tree& result, const Location& where) {
  const std::map<std::string, Status> statuses = {
      {"correct", Status::ok},           {"compile", Status::compile_error},
      {"runtime", Status::launch_error}, {"correctness", Status::wrong},
      {"timeout", Status::timeout},      {"constraints", Status::excluded}};
  const auto status = statuses.find(text_or(member(result, "invalidity"), ""));
  if (status == statuses.end()) {
    where.fail(
        "set \"invalidity\" to correct, compile, runtime, correctness, timeout or constraints");
  }
  return status->second == Status::ok && member(result, "correctness") == 0 ? Status::wrong
                                                                            : status->second;
}

void read_t4(const Tree& root, Recording& recording) {
  const std::string file = recording.file.string();
  const double unit = microseconds_per(text_or(member(member(root, "metadata"), "timeunit"), "ms"),
                                       {file, "metadata.timeunit"});
  for (const Tree& result : root["results"]) {
    const Location where{file, fmt::format("results[{}]", recording.variants.size())};
    const Tree& configuration = member(result, "configuration");
    if (!configuration.is_object()) where.fail("it has no \"configuration\" object; add one");
    if (recording.variants.empty()) {
      for (const auto& parameter : configuration.items())
        recording.parameters.push_back(parameter.key());
    }
    if (configuration.size() > recording.parameters.size()) {
      where.fail("it has more parameters than results[0]; give every result the same ones");
    }
    RecordedVariant variant{values_in(configuration, recording.parameters, where)};
    if (const Status status = status_of_t4(result, where); status == Status::ok) {
      variant.time = t4_time(result, unit, where);
    } else {
      variant.outcome =
          recorded_failure(status, status == Status::wrong ? "incorrect" : result["invalidity"]);
    }
    recording.variants.push_back(std::move(variant));
  }
}

}  // namespace

Recording read_recording(const fs::path& file) {
  const Location whole{file.string(), ""};
  const std::string text = decode_text(read_maybe_gzipped(file, most_recording_bytes));
  const std::string name = file.filename();
  Recording recording{file, digest_of(text), name.substr(0, name.find('.', 1)),
                      "an unnamed device"};
  MendedJson json = without_non_finite(text);
  if (json.is_too_deep) {
    whole.fail("nesting is past the limit of {} levels; this is no recorded space",
               most_json_depth);
  }
  close_cache(json);
  Tree root;
  try {
    root = Tree::parse(json.text);
  } catch (const Tree::exception& error) {
    whole.fail("not valid JSON: {}; give a whole Kernel Tuner cache or T4 file",
               shorten(error.what(), 300));
  }
  if (!member(root, "cache").is_null()) {
    read_cache(root, recording);
  } else if (member(root, "results").is_array()) {
    read_t4(root, recording);
  } else {
    whole.fail("{}; give a Kernel Tuner cache (with \"cache\") or T4 results (with \"results\")",
               member(root, "ConfigurationSpace").is_null() ? "this is no recorded space"
                                                            : "a T1 file holds no times");
  }
  std::erase_if(recording.variants,
                [](const RecordedVariant& one) { return one.outcome.status == Status::excluded; });
  if (recording.variants.empty()) whole.fail("it records no variant; give a file with results");
  return recording;
}

}  // namespace ksweep
