#include "dispatch/export/formats.hpp"
#include "results/json_values.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

const char* invalidity_of(Status status) {
  switch (status) {
    case Status::ok:
      return "correct";
    case Status::excluded:
      return "constraints";
    case Status::compile_error:
      return "compile";
    case Status::wrong:
      return "correctness";
    case Status::timeout:
      return "timeout";
    default:
      return "runtime";
  }
}

Json t4_result(Json configuration, const VariantResult& variant) {
  Json result = {{"configuration", std::move(configuration)},
                 {"times", {{"runtimes", Json::array()}}},
                 {"invalidity", invalidity_of(variant.outcome.status)},
                 {"correctness", variant.outcome.ok() ? 1 : 0},
                 {"objectives", {"time"}},
                 {"measurements", Json::array()}};
  if (variant.time) {
    const double milliseconds = rounded(variant.time->median / 1e3, 12);
    result["times"]["runtimes"].push_back(milliseconds);
    result["measurements"].push_back({{"name", "time"}, {"value", milliseconds}, {"unit", "ms"}});
  }
  return result;
}

}  // namespace

// T4 has no shapes or implementations, only configurations. So axes and the implementation become
// keys of each configuration, and all rows get the same keys.
std::string t4_json(const Pool& pool) {
  Json blank = Json::object();
  std::set<std::string> implementations;
  for (const Results& device : pool.devices) {
    for (const ShapeResult& shape : device.shapes) {
      for (const VariantResult& variant : shape.variants) {
        implementations.insert(variant.name.implementation);
        for (const Binding& parameter : variant.name.parameters) blank[parameter.name] = "";
      }
    }
  }
  const std::vector<std::size_t> axes = varying_axes(pool);
  Strings results;
  for (const Results& device : pool.devices) {
    for (const ShapeResult& shape : device.shapes) {
      for (const VariantResult& variant : shape.variants) {
        Json configuration = blank;
        if (pool.devices.size() > 1) configuration["device"] = device.environment.device;
        for (const std::size_t axis : axes)
          configuration[shape.shape[axis].name] = json_of(shape.shape[axis].value);
        if (implementations.size() > 1 || blank.empty())
          configuration["implementation"] = variant.name.implementation;
        for (const auto& [name, value] : variant.name.parameters)
          configuration[name] = json_of(value);
        results.push_back(one_line(t4_result(std::move(configuration), variant)));
      }
    }
  }
  Strings lines =
      member_lines({{"schema_version", "1.0.0"}, {"metadata", {{"timeunit", "milliseconds"}}}});
  lines.push_back("\"results\": " + json_block("[]", results, 1));
  return json_block("{}", lines, 0) + "\n";
}

}  // namespace ksweep
