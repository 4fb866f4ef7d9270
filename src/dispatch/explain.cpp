#include "dispatch/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "expr/print.hpp"
#include "model/regret.hpp"
#include "stats/mean.hpp"
#include "support/printable.hpp"

namespace ksweep {
namespace {

constexpr std::size_t most_rules_shown = 100;
constexpr std::size_t most_picks_shown = 2;
constexpr std::size_t longest_condition = 200;  // The table itself has them whole.

std::string test_in_words(const std::string& axis, const AxisTest& test) {
  if (test.is) return fmt::format("{} is {}", axis, to_literal(*test.is));
  if (test.least && test.least == test.most) return fmt::format("{} = {}", axis, *test.least);
  if (test.least && test.most) return fmt::format("{} <= {} <= {}", *test.least, axis, *test.most);
  if (test.least) return fmt::format("{} >= {}", axis, *test.least);
  if (test.most) return fmt::format("{} <= {}", axis, *test.most);
  Strings others;
  for (const std::string& other : test.is_not) others.push_back(to_literal(other));
  return fmt::format("{} is not {}", axis, join(others, " or "));
}

Strings requirements_of(const TableVariant& variant) {
  Strings texts;
  for (const Expr& condition : variant.require) {
    const bool is_loose = variant.require.size() > 1 &&
                          (condition->op == Op::logical_or || condition->op == Op::choose);
    texts.push_back(is_loose ? "(" + to_text(condition) + ")" : to_text(condition));
  }
  return texts;
}

// A rule's requirements, split for display: those that all of its picks share are printed once.
struct Needs {
  Strings shared;
  Strings own;  // Of each pick.
};

Needs needs_of(const Rule& rule, const DeviceTable& device) {
  Needs needs;
  std::vector<Strings> lists;
  for (const std::size_t pick : rule.picks) lists.push_back(requirements_of(device.variants[pick]));
  for (const std::string& text : lists.empty() ? Strings() : lists[0]) {
    const auto has_it = [&](const Strings& list) {
      return std::count(list.begin(), list.end(), text) > 0;
    };
    if (!std::all_of(lists.begin(), lists.end(), has_it)) continue;
    needs.shared.push_back(text);
    for (Strings& list : lists) std::erase(list, text);
  }
  for (const Strings& list : lists) needs.own.push_back(join(list, " && "));
  return needs;
}

// Empty when some pick is always valid.
std::string need_in_words(Needs needs) {
  if (std::count(needs.own.begin(), needs.own.end(), "") == 0) {
    const std::string any = join(needs.own, " or ");
    needs.shared.push_back(needs.shared.empty() ? any : "(" + any + ")");
  }
  return join(needs.shared, " && ");
}

Strings regret_lines(const DeviceTable& device, std::optional<double> bound) {
  const MeasuredShape* worst = nullptr;
  const auto regret = [](const MeasuredShape* shape) {
    return regret_of(shape->pick_us, shape->winner_us);
  };
  Mean mean;
  for (const MeasuredShape& shape : device.shapes) {
    if (!shape.pick || shape.pick_us == 0) continue;
    if (worst == nullptr || regret(&shape) > regret(worst)) worst = &shape;
    mean.add(regret(&shape), shape.weight.value_or(1));
  }
  if (worst == nullptr) return {};
  const std::string place =
      regret(worst) > 0 && !worst->shape.empty() ? " at " + describe(worst->shape) : "";
  Strings lines = {fmt::format("Regret: {}mean {:.2f}%, worst {:.2f}%{}",
                               worst->weight ? "weighted " : "", 100 * mean.value(),
                               100 * regret(worst), place)};
  if (bound && !is_within(worst->pick_us, worst->winner_us, *bound, 0)) {
    lines.push_back(
        fmt::format("  That is past {:g}%: a tie, two ticks of the timer, or the price of "
                    "--max-variants or of conditions.",
                    100 * *bound));
  }
  return lines;
}

std::string expectation_line(const DeviceTable& device) {
  if (!device.expected)
    return "Between shapes: no estimate, as the shapes are too few or leave no gaps";
  return fmt::format(
      "Between shapes: expect a mean regret of {:.2f}%, and {:.1f}% at the 95th percentile; one "
      "variant everywhere loses {:.2f}%",
      100 * device.expected->mean, 100 * device.expected->p95,
      100 * device.expected->single_variant_mean);
}

// "blocks, tokens, waves": the names that the costs read.
std::string cost_line(const DeviceTable& device) {
  std::set<std::string> names;
  for (const Cost& cost : device.costs) {
    for (const auto& feature : cost.features) {
      // The second of a kind is numbered.
      const std::string& name = feature.first;
      const bool is_numbered = name.size() > 2 && name[name.size() - 2] == '_' &&
                               names.contains(name.substr(0, name.size() - 2));
      if (!is_numbered) names.insert(name);
    }
  }
  return "The costs are formulas of: " + join({names.begin(), names.end()});
}

// Rules with costs name several variants each, so those are listed once and then go by number.
Strings rule_lines(const DeviceTable& device, const Bindings& axes) {
  Strings lines;
  const bool by_number = !device.costs.empty();
  for (std::size_t i = 0; by_number && i < device.variants.size(); ++i) {
    lines.push_back(
        fmt::format("  {:>3} {}{}", fmt::format("#{}", i), device.variants[i].name.text(),
                    device.variants[i].own_tolerance.empty() ? "" : " (own tolerance)"));
  }
  const auto numbers = [](const Rule& rule) {
    std::string text = rule.costs.empty() ? "" : "cheapest of ";
    for (std::size_t i = 0; i < rule.picks.size(); ++i)
      text += fmt::format("{}#{}",
                          i == 0                  ? ""
                          : i < rule.costs.size() ? " "
                                                  : ", else ",
                          rule.picks[i]);
    return Strings{rule.picks.empty() ? "nothing" : text};
  };
  const std::span shown(device.rules.data(), std::min(device.rules.size(), most_rules_shown));
  std::size_t width = 0;
  for (const Rule& rule : shown) width = std::max(width, when_in_words(rule, axes).size() + 1);
  for (const Rule& rule : shown) {
    std::string label = when_in_words(rule, axes) + ":";
    for (const std::string& pick : by_number ? numbers(rule) : picks_in_words(rule, device))
      lines.push_back(fmt::format("  {:<{}} {}", std::exchange(label, ""), width, pick));
  }
  if (shown.size() < device.rules.size())
    lines.push_back(fmt::format("  and {} more", device.rules.size() - shown.size()));
  return lines;
}

Strings gap_lines(const DeviceTable& device, const Bindings& axes) {
  Strings unserved;
  for (const MeasuredShape& shape : device.shapes) {
    if (!shape.pick)
      unserved.push_back(shape.shape.empty() ? "the only shape" : describe(shape.shape));
  }
  Strings lines;
  if (!unserved.empty()) lines.push_back("Gap: no valid variant at " + some_of(unserved, 20));
  std::map<std::string, Strings> rules_by_need;
  for (const Rule& rule : device.rules) {
    const std::string need = need_in_words(needs_of(rule, device));
    if (rule.exact || (need.empty() && !rule.picks.empty())) continue;
    rules_by_need[need.empty() ? "" : " unless " + shorten(need, longest_condition)].push_back(
        when_in_words(rule, axes));
  }
  const auto inexact = std::count_if(device.rules.begin(), device.rules.end(),
                                     [](const Rule& rule) { return !rule.exact; });
  for (const auto& [need, rules] : rules_by_need) {
    const std::string place =
        std::ssize(rules) == inexact ? "" : " for " + some_of(rules, 5) + (need.empty() ? "" : ",");
    lines.push_back("Gap: no valid variant" + place + need);
  }
  return lines;
}

Strings finding_lines(const Findings& findings, const DeviceTable& device) {
  Strings lines;
  lines.push_back(findings.best_single
                      ? fmt::format("Gain over the best single variant: {:.3f}x ({})",
                                    findings.gain_over_single, findings.best_single->text())
                      : "No single variant is known to work at every shape");
  if (const auto& over = findings.over_baseline) {
    lines.push_back(fmt::format("Gain over the baseline: {:.3f}x; its pick is kept at {} of {}",
                                over->gain, over->kept, count_of(over->shapes, "shape")));
  }
  if (!findings.never_win.empty())
    lines.push_back("Never wins: " + some_of(findings.never_win, 20));
  Strings suspects;
  for (const VariantName& name : findings.suspects) suspects.push_back(name.text());
  if (!suspects.empty()) {
    lines.push_back("Wrong, crashed or hung somewhere, so never picked for a range: " +
                    some_of(suspects, 5));
  }
  if (findings.left_out > 0) {
    lines.push_back(
        fmt::format("Left out: {}, for --strict or a `require` that this format cannot check",
                    count_of(findings.left_out, "variant")));
  }
  if (std::any_of(device.variants.begin(), device.variants.end(),
                  [](const auto& one) { return !one.own_tolerance.empty(); })) {
    lines.emplace_back(
        "Some picks passed under a tolerance of their own; --strict leaves them out");
  }
  if (!findings.hazards.empty())
    lines.push_back("Picks with a hazard, which --strict leaves out: " +
                    some_of(findings.hazards, 5));
  if (findings.changed_picks) {
    lines.push_back(fmt::format("The kept table's pick changed at {}",
                                count_of(*findings.changed_picks, "shape")));
  }
  return lines;
}

}  // namespace

std::string when_in_words(const Rule& rule, const Bindings& axes) {
  Strings tests;
  for (const auto& [axis, test] : rule.when) tests.push_back(test_in_words(axes[axis].name, test));
  return tests.empty() ? "every shape" : (rule.exact ? "exactly " : "") + join(tests, " and ");
}

Strings picks_in_words(const Rule& rule, const DeviceTable& device) {
  const Needs needs = needs_of(rule, device);
  const std::size_t count = rule.picks.size();
  const std::size_t shown =
      std::max(rule.costs.size(), count > most_picks_shown + 1 ? most_picks_shown : count);
  Strings lines;
  for (std::size_t i = 0; i < shown; ++i) {
    const TableVariant& variant = device.variants[rule.picks[i]];
    const char* lead =
        i < rule.costs.size() ? (i == 0 ? "the cheapest of " : "and ") : (i == 0 ? "" : "else ");
    // The last pick's requirements are printed separately, as shapes that the rule does not cover.
    const bool has_condition = i + 1 < count && !needs.own[i].empty();
    lines.push_back(lead + variant.name.text() +
                    (has_condition ? ", if " + shorten(needs.own[i], longest_condition) : "") +
                    (variant.own_tolerance.empty() ? "" : " (own tolerance)"));
  }
  if (shown < count) lines.push_back(fmt::format("else one of {} more", count - shown));
  return lines.empty() ? Strings{"nothing"} : lines;
}

Strings assessment(const Fitted& fitted, std::size_t position) {
  const DeviceTable& device = fitted.table.devices[position];
  Strings lines = regret_lines(device, fitted.findings[position].is_dense
                                           ? std::nullopt
                                           : std::optional(fitted.table.max_regret));
  if (!lines.empty()) lines.push_back(expectation_line(device));
  if (device.expected && device.expected->mean > device.expected->single_variant_mean &&
      !fitted.findings[position].is_dense) {
    lines.emplace_back(
        "  The shapes are too far apart to show that these rules hold between them; try run "
        "--refine, or a range.");
  }
  if (!device.costs.empty()) lines.insert(lines.begin(), cost_line(device));
  if (!fitted.table.conditions.empty())
    lines.push_back("Each regret is the worst over the conditions: " +
                    join(fitted.table.conditions));
  if (!fitted.table.layout.empty())
    lines.push_back("Inputs must be laid out for the pick's " + join(fitted.table.layout));
  for (const Strings& more :
       {finding_lines(fitted.findings[position], device), gap_lines(device, fitted.table.axes)}) {
    lines.insert(lines.end(), more.begin(), more.end());
  }
  return lines;
}

std::string explain(const Fitted& fitted) {
  const Table& table = fitted.table;
  Strings lines;
  for (std::size_t i = 0; i < table.devices.size(); ++i) {
    const DeviceTable& device = table.devices[i];
    if (i > 0) lines.emplace_back();
    lines.push_back(fmt::format("{} on {}: {} and {} for {}", table.kernel,
                                device.environment.device, count_of(device.rules.size(), "rule"),
                                count_of(device.variants.size(), "variant"),
                                count_of(device.shapes.size(), "shape")));
    for (const std::string& line : rule_lines(device, table.axes)) lines.push_back(line);
    for (const std::string& line : assessment(fitted, i)) lines.push_back(line);
  }
  for (std::string& line : lines) line = single_line(line);
  return join(lines, "\n") + "\n";
}

}  // namespace ksweep
