#include <fmt/format.h>

#include <algorithm>

#include "dispatch/export/formats.hpp"
#include "model/regret.hpp"

namespace ksweep {
namespace {

std::string csv_cell(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return to_token(value);
  // A spreadsheet would run these as formulas.
  std::string cell = text->find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : *text) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",;\"\r\n\t") == std::string::npos ? cell : '"' + cell + '"';
}

Strings parameter_names(const Pool& pool) {
  Strings names;
  for (const Results& device : pool.devices) {
    for (const ShapeResult& shape : device.shapes) {
      for (const VariantResult& variant : shape.variants) {
        for (const Binding& parameter : variant.name.parameters) {
          if (std::find(names.begin(), names.end(), parameter.name) == names.end())
            names.push_back(parameter.name);
        }
      }
    }
  }
  return names;
}

std::string csv_heading(const Bindings& axes, const Strings& parameters) {
  const Strings last = {"status", "time_us", "low_us", "high_us", "samples",
                        "regret", "winner",  "pick",   "detail"};
  std::set<std::string> taken(last.begin(), last.end());
  taken.insert({"kernel", "device", "implementation"});
  std::string line = "kernel,device,";
  const auto add = [&](std::string name) {
    while (!taken.insert(name).second) name += '_';
    line += csv_cell(name) + ",";
  };
  for (const Binding& axis : axes) add(axis.name);
  line += "implementation,";
  for (const std::string& name : parameters) add(name);
  return line + join(last, ",") + "\n";
}

MeasuredShape under_one_condition(const ShapeResult& shape, const DeviceTable& device) {
  MeasuredShape measured{.shape = shape.shape, .pick = device.select(shape.shape)};
  if (const VariantResult* fastest = shape.fastest()) {
    measured.winner = fastest->name;
    measured.winner_us = fastest->time->median;
  }
  return measured;
}

}  // namespace

std::string csv_text(const Pool& pool, const Table& table) {
  const Strings parameters = parameter_names(pool);
  std::string text = csv_heading(table.axes, parameters);
  for (std::size_t i = 0; i < pool.devices.size(); ++i) {
    const DeviceTable& device = table.devices[i];
    for (std::size_t at = 0; at < pool.devices[i].shapes.size(); ++at) {
      const MeasuredShape measured = table.conditions.empty()
                                         ? device.shapes[at]
                                         : under_one_condition(pool.devices[i].shapes[at], device);
      std::string start = csv_cell(table.kernel) + "," + csv_cell(device.environment.device) + ",";
      for (const Binding& axis : measured.shape) start += csv_cell(axis.value) + ",";
      for (const VariantResult& variant : pool.devices[i].shapes[at].variants) {
        text += start + csv_cell(variant.name.implementation) + ",";
        for (const std::string& name : parameters) {
          const Value* value = find_value(variant.name.parameters, name);
          text += (value == nullptr ? "" : csv_cell(*value)) + ",";
        }
        const auto& time = variant.time;
        text += fmt::format(
            "{},{},{},{:d},{:d},{}\n", name_of(variant.outcome.status),
            time ? fmt::format("{},{},{},{}", time->median, time->low, time->high, time->samples)
                 : ",,,",
            time && measured.winner
                ? fmt::format("{:.5f}", regret_of(time->median, measured.winner_us))
                : "",
            variant.name == measured.winner,
            measured.pick && variant.name == device.variants[*measured.pick].name,
            csv_cell(variant.outcome.detail));
      }
    }
  }
  return text;
}

}  // namespace ksweep
