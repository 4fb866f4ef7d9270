#include "device/scripted/script.hpp"

#include <nlohmann/json.hpp>

#include "config/vocabulary.hpp"

namespace ksweep {

DeviceScript read_device_script(const std::string& file) {
  const Json json = read_json_file(file);
  const Field root(json, file);
  root.allow_only({"name", "tick_us", "time_us", "lost", "refused", "fault", "hang", "counters",
                   "throttled", "other_processes"});

  Vocabulary per_batch;
  per_batch.provide("batch");
  Vocabulary per_launch = per_batch;
  for (const char* name : {"spent", "sample", "noise", "is_cached", "is_throttled"})
    per_launch.provide(name);
  const auto read = [&](const Vocabulary& names, const char* key, const char* usual) {
    const auto field = root.find(key);
    return field ? names.read(*field) : names.parse(usual, root);
  };

  const auto name = root.find("name");
  const auto tick = root.find("tick_us");
  DeviceScript script{.name = name ? "scripted " + name->string() : "scripted device",
                      .tick_us = tick ? tick->number() : 0.032,
                      .time_us = read(per_launch, "time_us", "spent"),
                      .lost = read(per_launch, "lost", "false"),
                      .refused = read(per_launch, "refused", "false"),
                      .fault = read(per_launch, "fault", "false"),
                      .hang = read(per_launch, "hang", "false"),
                      .throttled = read(per_batch, "throttled", "false"),
                      .other_processes = read(per_batch, "other_processes", "0")};
  if (script.tick_us < 0.001) tick->fail("records count nanoseconds; give 0.001 or more");
  for (const Field& counter : root.members_of("counters"))
    script.counters[counter.name()] = per_launch.read(counter);
  return script;
}

}  // namespace ksweep
