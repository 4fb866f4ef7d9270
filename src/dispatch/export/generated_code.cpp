#include "dispatch/export/generated_code.hpp"

#include <algorithm>

#include "dispatch/export/identifiers.hpp"
#include "dispatch/launches.hpp"
#include "expr/print.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

std::map<std::string, CodePrinter::Name> names_for(const Bindings& axes, const Strings& spellings) {
  std::map<std::string, CodePrinter::Name> names;
  for (const auto& [name, value] : axes) {
    names.emplace(name, CodePrinter::Name{spellings[names.size()],
                                          std::holds_alternative<std::string>(value)});
  }
  return names;
}

// The least box that holds them all.
AxisTests hull_of(const std::vector<AxisTests>& boxes) {
  AxisTests hull = boxes.empty() ? AxisTests() : boxes[0];
  for (auto& [axis, test] : hull) {
    test = {test.least, test.most, test.is};
    for (const AxisTests& box : boxes) {
      const AxisTest other = box.contains(axis) ? box.at(axis) : AxisTest();
      test.least = std::min(test.least, other.least);
      test.most = other.most && test.most ? std::max(test.most, other.most) : std::nullopt;
      if (test.is != other.is) test.is.reset();
    }
  }
  std::erase_if(hull, [](const auto& test) { return test.second == AxisTest(); });
  return hull;
}

}  // namespace

VariantList::VariantList(const Table& table) {
  std::map<std::string, std::size_t> known;
  for (const DeviceTable& device : table.devices) {
    positions.emplace_back();
    for (const TableVariant& variant : device.variants) {
      const auto [place, is_new] = known.try_emplace(key_of(variant.name), variants.size());
      if (is_new) variants.push_back(&variant);
      positions.back().push_back(place->second);
    }
  }
}

CodeWriter::CodeWriter(const Table& table, Language language, Strings axes)
    : table_(&table),
      language_(language),
      axes_(std::move(axes)),
      printer_(language, names_for(table.axes, axes_)) {}

std::string CodeWriter::all_of(const Strings& conditions) const {
  return join(conditions, language_ == Language::cpp ? " && " : " and ");
}

std::string CodeWriter::when(const AxisTests& when) const {
  Strings tests;
  for (const auto& [axis, test] : when) {
    const auto add = [&, &name = axes_[axis]](std::string_view relation, const Value& value) {
      tests.push_back(fmt::format("{} {} {}", name, relation, code_literal(value, language_)));
    };
    if (test.least) add(test.least == test.most ? "==" : ">=", *test.least);
    if (test.most && test.least != test.most) add("<=", *test.most);
    if (test.is) add("==", *test.is);
    for (const std::string& other : test.is_not) add("!=", other);
    if (test.step > 1) add(fmt::format("% {} ==", test.step), std::int64_t{0});
  }
  return all_of(tests);
}

Strings CodeWriter::covered(const DeviceTable& device) const {
  Strings conditions;
  for (const AxisTests& box : device.covered)
    conditions.push_back(box.empty() ? code_literal(true, language_) : when(box));
  return conditions;
}

std::string CodeWriter::surely_valid(const Rule& rule, const DeviceTable& device) {
  std::vector<Expr> conditions;
  Strings read;
  for (std::size_t i = 0; i < rule.costs.size(); ++i) {
    for (const Expr& condition : device.variants[rule.picks[i]].all_requirements()) {
      conditions.push_back(condition);
      for (const std::string& name : names_in(condition)) read.push_back(name);
    }
  }
  AxisTests usual = hull_of(device.covered);
  std::erase_if(usual,
                [&](const auto& test) { return !contains(read, table_->axes[test.first].name); });
  Bindings known;
  NameBounds bounds;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const auto& [name, like] = table_->axes[axis];
    const AxisTest test = usual.contains(axis) ? usual[axis] : AxisTest();
    const auto text =
        rule.when.contains(axis) && rule.when.at(axis).is ? rule.when.at(axis).is : test.is;
    if (!std::holds_alternative<std::string>(like)) {
      bounds[name] = {test.least.value_or(INT64_MIN), test.most.value_or(INT64_MAX)};
      printer_.define(name, axes_[axis], bounds[name]);
    } else if (text) {
      known.push_back({name, *text});
    }
  }
  Strings tests = {usual.empty() ? code_literal(true, language_) : when(usual)};
  for (const Expr& condition : conditions) {
    const Expr rest = simplify(specialise(condition, known), bounds);
    if (rest->op == Op::literal && holds_safely(rest, {})) continue;
    // What could fail is left to the full check.
    if (bounds_of(rest, bounds).may_fail) {
      tests = {code_literal(false, language_)};
      break;
    }
    const std::string code = printer_.condition(rest);
    if (!contains(tests, code)) tests.push_back(code);
  }
  printer_.forget();
  return all_of(tests);
}

CodeWriter::CostCode CodeWriter::cost(const Cost& cost) {
  NameBounds bounds;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    if (!std::holds_alternative<std::string>(table_->axes[i].value))
      printer_.define(table_->axes[i].name, axes_[i], bounds[table_->axes[i].name]);
  }
  CostCode code;
  Identifiers locals;
  try {
    for (const auto& [name, formula] : cost.features) {
      // The ending keeps a name apart from all that either language or this file uses.
      code.locals.emplace_back(locals.claim(name + "_"), printer_.integer(formula));
      Bounds own = bounds_of(formula, bounds);
      if (own.may_fail) own = {};
      printer_.define(name, code.locals.back().first, bounds[name] = own);
    }
    code.value = printer_.integer(cost.time);
  } catch (const ExprError& error) {
    throw InputError("a cost of the table to keep: {}; leave --keep out", error.what());
  }
  printer_.forget();
  return code;
}

std::vector<Strings> CodeWriter::geometries(const TableVariant& variant) {
  std::vector<Strings> launches(variant.launches.size());
  for (std::size_t i = 0; i < launches.size(); ++i) {
    try {
      const auto formulas = geometry_of(variant, i, table_->axes);
      if (!formulas) continue;
      for (const Expr& size : *formulas) launches[i].push_back(printer_.integer(size));
    } catch (const ExprError&) {
      launches[i].clear();
    }
  }
  return launches;
}

Strings cost_owners(const DeviceTable& device) {
  Strings owners(device.costs.size());
  for (const Rule& rule : device.rules) {
    for (std::size_t i = 0; i < rule.costs.size(); ++i) {
      owners[rule.costs[i]] = comment_text(fmt::format("{}, in units of {:g} us",
                                                       device.variants[rule.picks[i]].name.text(),
                                                       device.costs[rule.costs[i]].unit_us));
    }
  }
  return owners;
}

std::optional<std::size_t> CodeWriter::requirement_of(const TableVariant& variant) {
  Strings conditions;
  for (const Expr& condition : variant.all_requirements()) {
    try {
      conditions.push_back(printer_.condition(condition));
    } catch (const ExprError& error) {
      throw InputError("{}: require: `{}`: {}; correct it in the config, and run the sweep again",
                       variant.name.implementation, to_text(condition), error.what());
    }
  }
  if (conditions.empty()) return std::nullopt;
  const std::string code = all_of(conditions);
  const auto position =
      std::find(requirements_.begin(), requirements_.end(), code) - requirements_.begin();
  if (position == std::ssize(requirements_)) requirements_.push_back(code);
  return position;
}

std::string comment_text(std::string_view text) {
  std::string safe(text);
  // A backslash, also as a trigraph, would join the next line to a C++ comment.
  for (char& c : safe) c = c < ' ' || c > '~' || c == '\\' || c == '?' ? '_' : c;
  return safe;
}

Strings origin_lines(const Table& table) {
  Strings lines = {"Generated by `ksweep export`; do not edit.",
                   "Picks a variant of " + table.kernel + " on:"};
  for (const DeviceTable& device : table.devices) {
    lines.push_back(
        fmt::format("  {} ({} cache)", device.environment.device, device.environment.cache));
  }
  if (!table.layout.empty())
    lines.push_back("Lay the inputs out for the pick's " + join(table.layout) + ".");
  if (!table.conditions.empty())
    lines.push_back("No pick depends on " + join(table.conditions) + ".");
  if (!table.verified) lines.emplace_back("The variants' outputs were NOT VERIFIED.");
  for (std::string& line : lines) line = comment_text(line);
  return lines;
}

}  // namespace ksweep
