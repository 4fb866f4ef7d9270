#include <fmt/format.h>

#include "dispatch/export/formats.hpp"
#include "dispatch/export/generated_code.hpp"

namespace ksweep {
namespace {

constexpr std::string_view python_select = R"(def _meets(requirement, shape):
    try:
        return requirement is None or _REQUIREMENTS[requirement](shape)
    except ArithmeticError:
        return False


def select(*, device=None, **shape):
    """The variant to launch, as {"implementation": ..., "parameters": {...}}.

    None where no variant is valid, or the device was not measured. Axes left out take their
    defaults. `device` may be left out while there is only one.
    """
    if not shape.keys() <= AXES.keys():
        unknown = sorted(shape.keys() - AXES.keys())
        raise TypeError(f"unknown axes {unknown}; the axes are {list(AXES)}")
    if device is None:
        if len(DEVICES) > 1:
            raise ValueError(f"pass device=, one of {DEVICES}")
        device = DEVICES[0]
    shape = {**AXES, **shape}
    for covers, picks in _RULES.get(device, ()):
        if covers(shape):
            for index, requirement in picks:
                if _meets(requirement, shape):
                    variant = VARIANTS[index]
                    return {**variant, "parameters": dict(variant["parameters"])}
            break
    return None
)";

std::string python_literal(const Value& value) { return code_literal(value, Language::python); }

std::string python_dict(const Bindings& bindings) {
  Strings items;
  for (const auto& [name, value] : bindings)
    items.push_back(python_literal(name) + ": " + python_literal(value));
  return "{" + join(items) + "}";
}

std::string python_rules(const Table& table, const VariantList& list, ConditionWriter& conditions) {
  std::string text;
  for (std::size_t i = 0; i < table.devices.size(); ++i) {
    const DeviceTable& device = table.devices[i];
    text += fmt::format("    {}: [\n", python_literal(device.environment.device));
    for (const Rule& rule : device.rules) {
      Strings picks;
      for (const std::size_t pick : rule.picks) {
        const auto requirement = conditions.requirement_of(device.variants[pick]);
        picks.push_back(fmt::format("({}, {})", list.positions[i][pick],
                                    requirement ? std::to_string(*requirement) : "None"));
      }
      text += fmt::format("        (lambda s: {}, [{}]),\n",
                          rule.when.empty() ? "True" : conditions.when(rule), join(picks));
    }
    text += "    ],\n";
  }
  return text;
}

}  // namespace

std::string python_module(const Table& table) {
  Strings axes;
  for (const Binding& axis : table.axes) axes.push_back("s[" + python_literal(axis.name) + "]");
  ConditionWriter conditions(table, Language::python, axes);
  const VariantList list(table);
  const std::string rules = python_rules(table, list, conditions);

  // Python looks for an encoding in the first two lines, so users' text comes after them.
  Strings origin = origin_lines(table);
  origin.insert(origin.begin() + 1, "ruff: noqa");
  std::string text =
      fmt::format("# {}\n\nAXES = {}\n", join(origin, "\n# "), python_dict(table.axes));
  Strings devices;
  for (const DeviceTable& device : table.devices)
    devices.push_back(python_literal(device.environment.device));
  text += fmt::format("DEVICES = [{}]\nVARIANTS = [\n", join(devices));
  for (const TableVariant* variant : list.variants) {
    text += fmt::format("    {{\"implementation\": {}, \"parameters\": {}}},{}\n",
                        python_literal(variant->name.implementation),
                        python_dict(variant->name.parameters),
                        variant->own_tolerance.empty() ? "" : "  # own tolerance");
  }
  text += "]\n_REQUIREMENTS = [\n";
  for (const std::string& code : conditions.requirements())
    text += fmt::format("    lambda s: {},\n", code);
  return fmt::format(
      "{}]\n# Each rule is a test, then (variant, requirement) in order of preference.\n_RULES = "
      "{{\n{}}}\n\n\n{}{}",
      text, rules, conditions.helpers(), python_select);
}

}  // namespace ksweep
