#include <fmt/format.h>

#include "dispatch/export/formats.hpp"
#include "results/json_values.hpp"
#include "support/units.hpp"

namespace ksweep {

std::string benchmark_name(const std::string& kernel, const Bindings& shape) {
  std::string name = kernel;
  for (const auto& [axis, value] : shape) name += fmt::format("/{}:{}", axis, to_token(value));
  return name;
}

// Readers pair rows by name, so the winner goes in the label; and one zero would spoil their mean.
std::string gbench_json(const Pool& pool) {
  Strings rows;
  Strings devices;
  for (const Results& device : pool.devices) {
    devices.push_back(device.environment.device);
    for (const ShapeResult& shape : device.shapes) {
      if (!shape.winner) continue;
      const std::string name = benchmark_name(device.kernel, shape.shape) +
                               (pool.devices.size() > 1 ? "/device:" + devices.back() : "") +
                               "/manual_time";
      const Estimate& time = shape.winner->time;
      Json row = {{"name", name},
                  {"run_name", name},
                  {"run_type", "iteration"},
                  {"repetitions", 1},
                  {"repetition_index", 0},
                  {"threads", 1},
                  {"iterations", time.samples},
                  {"real_time", time.median},
                  {"cpu_time", time.median},
                  {"time_unit", "us"},
                  {"label", shape.winner->name.text()}};
      if (shape.work_bytes)
        row["bytes_per_second"] = rounded(*shape.work_bytes / time.median * 1e6);
      rows.push_back(one_line(row));
    }
  }
  const Results& first = pool.devices[0];
  Strings lines = member_lines({{"context",
                                 {{"json_schema_version", 1},
                                  {"executable", "ksweep"},
                                  {"date", first.provenance.date},
                                  {"device", join(devices)},
                                  {"timer", first.environment.timer},
                                  {"cache", first.environment.cache}}}});
  lines.push_back("\"benchmarks\": " + json_block("[]", rows, 1));
  return json_block("{}", lines, 0) + "\n";
}

}  // namespace ksweep
