#include "compare/comparison_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/markup.hpp"
#include "support/printable.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

std::string variant_change(const VariantName& a, const VariantName& b) {
  if (a.implementation != b.implementation) return a.text() + " -> " + b.text();
  Strings changes;
  for (const auto& [name, value] : b.parameters) {
    const Value* before = find_value(a.parameters, name);
    if (before == nullptr || *before != value) {
      changes.push_back(fmt::format(
          "{} {} -> {}", name, before != nullptr ? to_token(*before) : "none", to_token(value)));
    }
  }
  return join(changes);
}

std::string changes_at(const ComparedShape& shape) {
  const auto& [a, b] = std::tie(shape.a, shape.b);
  Strings changes;
  if (a.variant && b.variant) changes.push_back(variant_change(*a.variant, *b.variant));
  if (a.registers && b.registers && a.registers != b.registers)
    changes.push_back(fmt::format("registers {} -> {}", *a.registers, *b.registers));
  if (a.spill_bytes && b.spill_bytes && a.spill_bytes != b.spill_bytes) {
    changes.push_back(fmt::format("spills {} -> {} bytes", *a.spill_bytes, *b.spill_bytes));
  }
  changes.push_back(single_line(shape.detail));
  std::erase(changes, "");
  return join(changes, "; ");
}

Bindings fixed_axes(const std::vector<ComparedShape>& shapes) {
  Bindings fixed = shapes.empty() ? Bindings() : shapes[0].shape;
  for (const ComparedShape& other : shapes) {
    std::erase_if(fixed, [&](const Binding& axis) {
      return std::count(other.shape.begin(), other.shape.end(), axis) == 0;
    });
  }
  if (shapes.size() == 1 && !fixed.empty()) fixed.erase(fixed.begin());
  return fixed;
}

std::string mean_line(const Comparison& comparison) {
  std::map<Change, std::size_t> counts;
  for (const ComparedShape& shape : comparison.shapes) ++counts[shape.verdict];
  Strings tally;
  for (const auto& [verdict, count] : counts)
    tally.push_back(fmt::format("{} {}", count, name_of(verdict)));
  const auto mean = comparison.geometric_mean();
  const bool is_weighted = std::any_of(comparison.shapes.begin(), comparison.shapes.end(),
                                       [](const ComparedShape& shape) { return shape.weight; });
  return fmt::format("{} mean of B/A: {} ({}). The intervals hold jointly at {:g}%.",
                     is_weighted ? "Weighted geometric" : "Geometric",
                     mean ? fmt::format("{:.3f}", *mean) : "none", join(tally),
                     100 * (1 - joint_alpha));
}

std::string change_text(double change) {
  if (change >= 999) return "over 1000 times";
  return change >= 9 ? fmt::format("{:.0f} times", 1 + change)
                     : fmt::format("{:.1f}%", 100 * change);
}

std::string least_change_line(const Comparison& comparison, const Strings& labels) {
  const ComparedShape* widest = comparison.least_certain();
  if (widest == nullptr) return "No change could have been seen: no shape ran on both sides.";
  const double at_worst = *widest->least_change(comparison.margin);
  double at_best = at_worst;
  for (const ComparedShape& shape : comparison.shapes)
    at_best = std::min(at_best, shape.least_change(comparison.margin).value_or(at_best));
  const std::string line = "The least change that could have been seen: " + change_text(at_best);
  if (change_text(at_best) == change_text(at_worst)) return line + ".";
  return fmt::format("{} at best, and {} at {}.", line, change_text(at_worst),
                     labels[widest - comparison.shapes.data()]);
}

std::string gate_sentences(const Comparison& comparison, const Gate& gate) {
  const std::size_t failures = comparison.gate_failures();
  const std::size_t doubts =
      std::count_if(comparison.shapes.begin(), comparison.shapes.end(), [&](const auto& shape) {
        return gate.cannot_tell(shape) && gate.fails(shape) == (failures > 0);
      });
  const double limit = 100 * gate.fail_above;
  if (failures == 0) {
    return fmt::format("Passed: no shape is surely slower by more than {:g}%.", limit) +
           (doubts > 0 ? fmt::format(" But the gate CANNOT TELL at {}.", count_of(doubts, "shape"))
                       : "");
  }
  return fmt::format("FAILED at {}: slower by more than {:g}%, broken or lost.",
                     count_of(failures, "shape"), limit) +
         (doubts > 0 ? fmt::format(" At {} of them it is not sure, but the ratio is past {}.",
                                   doubts, change_text(gate.unsure_above.value_or(0)))
                     : "");
}

// Empty where there is no gate and nothing to add.
std::string verdict_line(const Comparison& comparison) {
  Strings sentences;
  if (comparison.gate) sentences.push_back(gate_sentences(comparison, *comparison.gate));
  if (!comparison.differences.empty())
    sentences.push_back("The sides are NOT ALIKE: " + some_of(comparison.differences, 6) + ".");
  return single_line(join(sentences, " "));
}

std::string conditions_text(const Environment& place) {
  Strings parts = {place.device, place.cache.empty() ? "" : place.cache + " cache",
                   place.timer.empty() ? "" : place.timer + " timer"};
  std::erase(parts, "");
  return join(parts);
}

}  // namespace

ComparisonTable::ComparisonTable(const Comparison& comparison)
    : rows{{"shape", "A", "B", "B/A", "interval", "verdict", "what changed"}},
      alignment("lrrrlll") {
  const auto& shapes = comparison.shapes;
  const bool is_one_kernel = std::all_of(shapes.begin(), shapes.end(), [&](const auto& one) {
    return one.kernel == shapes[0].kernel;
  });
  const Bindings fixed = fixed_axes(shapes);
  above.push_back(fmt::format("A: {}; B: {}{}{}", comparison.a, comparison.b,
                              comparison.method.empty() ? "" : "; ", comparison.method));
  Strings context = {is_one_kernel && !shapes.empty() ? shapes[0].kernel : "", describe(fixed)};
  if (comparison.environment) context.push_back(conditions_text(*comparison.environment));
  std::erase(context, "");
  if (!context.empty()) above.push_back(join(context, "; "));

  const auto time = [](const ComparedSide& side) {
    return side.time_us ? format_time(*side.time_us) : "-";
  };
  for (const ComparedShape& shape : shapes) {
    Bindings varying = shape.shape;
    std::erase_if(varying, [&](const Binding& axis) {
      return std::count(fixed.begin(), fixed.end(), axis) > 0;
    });
    labels.emplace_back(
        trim((is_one_kernel && !varying.empty() ? "" : shape.kernel + " ") + describe(varying)));
    const auto& ratio = shape.ratio;
    const bool fails = comparison.gate && comparison.gate->fails(shape);
    rows.push_back({labels.back(), time(shape.a), time(shape.b),
                    ratio ? fmt::format("{:.3f}", ratio->value()) : "-",
                    ratio ? fmt::format("{:.3f} to {:.3f}", ratio->low, ratio->high) : "-",
                    std::string(name_of(shape.verdict)) + (fails ? " (fails)" : ""),
                    changes_at(shape)});
  }
  // What changed at every shape is said once.
  const std::string everywhere = rows.size() > 2 ? rows[1].back() : "";
  if (std::all_of(rows.begin() + 1, rows.end(),
                  [&](const Strings& row) { return row.back() == everywhere; })) {
    if (!everywhere.empty()) above.push_back("Changed at every shape: " + everywhere);
    for (Strings& row : rows) row.pop_back();
    alignment.pop_back();
  }
  below = {mean_line(comparison), single_line(least_change_line(comparison, labels))};
  const std::string verdict = verdict_line(comparison);
  if (!verdict.empty()) below.push_back(verdict);
  for (const std::string& warning : comparison.warnings) {
    if (verdict.find(warning) == std::string::npos) warnings.push_back("Warning: " + warning);
  }
}

std::string comparison_markdown(const Comparison& comparison) {
  const ComparisonTable table(comparison);
  return markdown_paragraphs(table.above) + markdown_table(table.rows, table.alignment) +
         markdown_paragraphs(table.below) + markdown_paragraphs(table.warnings);
}

}  // namespace ksweep
