#include <fmt/format.h>

#include "dispatch/export/formats.hpp"
#include "dispatch/export/generated_code.hpp"

namespace ksweep {
namespace {

constexpr std::string_view python_functions = R"(def _value(formula, shape, otherwise):
    try:
        return formula(shape)
    except ArithmeticError:
        return otherwise


def _complete(device, shape):
    if not shape.keys() <= AXES.keys():
        unknown = sorted(shape.keys() - AXES.keys())
        raise TypeError(f"unknown axes {unknown}; the axes are {list(AXES)}")
    if device is None:
        if len(DEVICES) > 1:
            raise ValueError(f"pass device=, one of {DEVICES}")
        device = DEVICES[0]
    # NumPy's integers would wrap or warn where Python's own do not.
    shape = {k: v.__index__() if hasattr(v, "__index__") else v for k, v in shape.items()}
    return device, {**AXES, **shape}


def _cost(pick, shape):
    return _value(pick[2], shape, 2**63 - 1) if len(pick) > 2 else 2**63 - 1


def _index_for(device, shape):
    for holds, picks in _RULES.get(device, ()):
        if holds(shape):
            for index, requirement, *_ in sorted(picks, key=lambda pick: _cost(pick, shape)):
                if requirement is None or _value(_REQUIREMENTS[requirement], shape, False):
                    return index
            break
    return None


def select(*, device=None, **shape):
    """The variant to launch, as {"implementation": ..., "parameters": {...}}.

    None where no variant is valid, or the device was not measured. Axes left out take their
    defaults. `device` may be left out while there is only one.
    """
    index = _index_for(*_complete(device, shape))
    if index is None:
        return None
    return {**VARIANTS[index], "parameters": dict(VARIANTS[index]["parameters"])}


def covers(*, device=None, **shape):
    """Whether the shape lies inside what was measured. Outside, a pick is valid but may be slow."""
    device, shape = _complete(device, shape)
    return any(holds(shape) for holds in _COVERED.get(device, ()))


def launch(step=0, /, *, device=None, **shape):
    """How to launch the selected variant, or one step of a variant with several kernels.

    Gives "grid", "block" and "cluster" as three sizes each, "shared_memory" in dynamic bytes,
    and whether the launch is "pdl" or "cooperative".
    None past the last step, where there is no pick, or where the sizes do not follow from the shape.
    """
    device, shape = _complete(device, shape)
    formula = _GEOMETRIES.get(device, {}).get((_index_for(device, shape), step))
    sizes = formula and _value(formula, shape, None)
    if not sizes:
        return None
    return {"grid": sizes[:3], "block": sizes[3:6], "cluster": sizes[6:9], "shared_memory": sizes[9],
            "pdl": sizes[10] != 0, "cooperative": sizes[11] != 0}
)";

std::string python_literal(const Value& value) { return code_literal(value, Language::python); }

std::string python_dict(const Bindings& bindings) {
  Strings items;
  for (const auto& [name, value] : bindings)
    items.push_back(python_literal(name) + ": " + python_literal(value));
  return "{" + join(items) + "}";
}

// A dict with an entry for each device.
std::string by_device(const Table& table, std::string_view brackets,
                      const std::function<Strings(std::size_t)>& items_of) {
  std::string text = "{\n";
  for (std::size_t i = 0; i < table.devices.size(); ++i) {
    text += fmt::format("    {}: {}\n", python_literal(table.devices[i].environment.device),
                        brackets[0]);
    for (const std::string& item : items_of(i)) text += fmt::format("        {},\n", item);
    text += fmt::format("    {},\n", brackets[1]);
  }
  return text + "}";
}

std::string python_costs(const Table& table, CodeWriter& writer) {
  std::string text;
  for (std::size_t at = 0; at < table.devices.size(); ++at) {
    const Strings owners = cost_owners(table.devices[at]);
    for (std::size_t i = 0; i < owners.size(); ++i) {
      const auto [locals, value] = writer.cost(table.devices[at].costs[i]);
      text += fmt::format("\n\ndef _cost_{}_{}(s):\n    # {}\n", at, i, owners[i]);
      for (const auto& [name, code] : locals) text += fmt::format("    {} = {}\n", name, code);
      text += fmt::format("    return {}\n", value);
    }
  }
  return text.empty() ? text : text + "\n\n";
}

Strings python_rules(const Table& table, std::size_t at, const VariantList& list,
                     CodeWriter& writer) {
  Strings rules;
  for (const Rule& rule : table.devices[at].rules) {
    Strings picks;
    for (const std::size_t pick : rule.picks) {
      const auto requirement = writer.requirement_of(table.devices[at].variants[pick]);
      const std::string cost = picks.size() < rule.costs.size()
                                   ? fmt::format(", _cost_{}_{}", at, rule.costs[picks.size()])
                                   : "";
      picks.push_back(fmt::format("({}, {}{})", list.positions[at][pick],
                                  requirement ? std::to_string(*requirement) : "None", cost));
    }
    rules.push_back(fmt::format("(lambda s: {}, [{}])",
                                rule.when.empty() ? "True" : writer.when(rule.when), join(picks)));
  }
  return rules;
}

Strings python_geometries(const DeviceTable& device, const std::vector<std::size_t>& positions,
                          CodeWriter& writer) {
  Strings items;
  for (std::size_t i = 0; i < device.variants.size(); ++i) {
    const std::vector<Strings> launches = writer.geometries(device.variants[i]);
    for (std::size_t step = 0; step < launches.size(); ++step) {
      if (!launches[step].empty())
        items.push_back(
            fmt::format("({}, {}): lambda s: ({})", positions[i], step, join(launches[step])));
    }
  }
  return items;
}

}  // namespace

std::string python_module(const Table& table) {
  Strings axes;
  for (const Binding& axis : table.axes) axes.push_back("s[" + python_literal(axis.name) + "]");
  CodeWriter conditions(table, Language::python, axes);
  const VariantList list(table);
  const std::string costs = python_costs(table, conditions);
  const std::string rules = by_device(
      table, "[]", [&](std::size_t at) { return python_rules(table, at, list, conditions); });
  const std::string geometries = by_device(table, "{}", [&](std::size_t at) {
    return python_geometries(table.devices[at], list.positions[at], conditions);
  });
  const std::string covered = by_device(table, "[]", [&](std::size_t at) {
    Strings tests = conditions.covered(table.devices[at]);
    for (std::string& test : tests) test.insert(0, "lambda s: ");
    return tests;
  });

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
      "{}]\n{}# Each rule is a test, then (variant, requirement) in order of preference. Picks "
      "that\n"
      "# also have a cost are tried from the cheapest up.\n_RULES = {}\n_COVERED = {}\n"
      "# By (variant, step): the grid, block, cluster, shared memory and attributes.\n_GEOMETRIES "
      "= "
      "{}\n\n\n{}{}",
      text, costs, rules, covered, geometries, conditions.helpers(), python_functions);
}

}  // namespace ksweep
