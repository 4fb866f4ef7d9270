#include "dispatch/export/formats.hpp"
#include "results/json_values.hpp"
#include "support/error.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

// All integer axes where they fit the three places; else those that vary.
std::vector<std::size_t> size_axes(const Pool& pool, const Bindings& axes) {
  std::vector<std::size_t> integers;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (std::holds_alternative<std::int64_t>(axes[i].value)) integers.push_back(i);
  }
  const std::vector<std::size_t> varying = varying_axes(pool);
  Strings names;
  bool has_text = false;
  for (const std::size_t axis : varying) {
    names.push_back(axes[axis].name);
    has_text |= std::holds_alternative<std::string>(axes[axis].value);
  }
  if (has_text || varying.size() > 3) {
    throw InputError(
        "wisdom knows a problem by up to three integers, but these results vary {}; run the sweep "
        "in parts with --shape",
        join(names));
  }
  return integers.size() <= 3 ? integers : varying;
}

}  // namespace

NamedText wisdom_file(const Pool& pool, const Table& table) {
  const std::vector<std::size_t> axes = size_axes(pool, table.axes);
  const VariantName* first = nullptr;
  std::string records;
  for (const DeviceTable& device : table.devices) {
    for (const MeasuredShape& shape : device.shapes) {
      if (!shape.pick) continue;
      const VariantName& pick = device.variants[*shape.pick].name;
      if (first == nullptr) first = &pick;
      if (pick.implementation != first->implementation) {
        throw InputError(
            "wisdom is for one implementation, but the table picks both \"{}\" and \"{}\"; sweep "
            "one, or use another --format",
            first->implementation, pick.implementation);
      }
      Json record = {{"config", Json::array()},
                     {"problem_size", Json::array()},
                     {"time", rounded(shape.pick_us / 1e3, 12)},
                     {"environment", {{"device_name", device.environment.device}}}};
      for (const Binding& parameter : first->parameters) {
        const Value* value = find_value(pick.parameters, parameter.name);
        if (value == nullptr)
          throw InputError("{} has no {}; export one config at a time", pick.text(),
                           parameter.name);
        record["config"].push_back(json_of(*value));
      }
      for (const std::size_t axis : axes)
        record["problem_size"].push_back(json_of(shape.shape[axis].value));
      if (axes.empty()) record["problem_size"].push_back(1);
      records += one_line(record) + "\n";
    }
  }
  Json header = {{"version", "1.0"},
                 {"objective", "time"},
                 {"key", table.kernel},
                 {"tunable_parameters", Json::array()}};
  for (const Binding& parameter : first != nullptr ? first->parameters : Bindings()) {
    header["tunable_parameters"].push_back(parameter.name);
  }
  std::string name = table.kernel;
  for (char& c : name) c = is_identifier_part(c) || c == '.' || c == '-' ? c : '_';
  return {name + ".wisdom", one_line(header) + "\n" + records};
}

}  // namespace ksweep
