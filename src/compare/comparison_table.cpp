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

Strings conclusion(const Comparison& comparison) {
  std::map<Change, std::size_t> counts;
  for (const ComparedShape& shape : comparison.shapes) ++counts[shape.verdict];
  Strings tally;
  for (const auto& [verdict, count] : counts)
    tally.push_back(fmt::format("{} {}", count, name_of(verdict)));
  const auto mean = comparison.geometric_mean();
  const bool is_weighted = std::any_of(comparison.shapes.begin(), comparison.shapes.end(),
                                       [](const ComparedShape& shape) { return shape.weight; });
  Strings lines = {fmt::format("{} mean of B/A: {} ({}). The intervals hold jointly at {:g}%.",
                               is_weighted ? "Weighted geometric" : "Geometric",
                               mean ? fmt::format("{:.3f}", *mean) : "none", join(tally),
                               100 * (1 - joint_alpha))};
  if (const auto& gate = comparison.gate) {
    const std::size_t failures = comparison.gate_failures();
    lines.push_back(failures == 0
                        ? fmt::format("Passed: no shape is surely slower by more than {:g}%.",
                                      100 * gate->fail_above)
                        : fmt::format("FAILED at {}: slower by more than {:g}%, broken or lost.",
                                      count_of(failures, "shape"), 100 * gate->fail_above));
  }
  return lines;
}

}  // namespace

ComparisonTable::ComparisonTable(const Comparison& comparison)
    : rows{{"shape", "A", "B", "B/A", "interval", "verdict", "what changed"}},
      alignment("lrrrlll"),
      below(conclusion(comparison)) {
  const auto& shapes = comparison.shapes;
  const bool is_one_kernel = std::all_of(shapes.begin(), shapes.end(), [&](const auto& one) {
    return one.kernel == shapes[0].kernel;
  });
  const Bindings fixed = fixed_axes(shapes);
  above.push_back(fmt::format("A: {}; B: {}{}{}", comparison.a, comparison.b,
                              comparison.method.empty() ? "" : "; ", comparison.method));
  Strings context = {is_one_kernel && !shapes.empty() ? shapes[0].kernel : "", describe(fixed)};
  if (const auto& place = comparison.environment)
    context.push_back(
        fmt::format("{}, {} cache, {} timer", place->device, place->cache, place->timer));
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
}

std::string comparison_markdown(const Comparison& comparison) {
  ComparisonTable table(comparison);
  for (const std::string& warning : comparison.warnings)
    table.below.push_back("Warning: " + warning);
  return markdown_paragraphs(table.above) + markdown_table(table.rows, table.alignment) +
         markdown_paragraphs(table.below);
}

}  // namespace ksweep
