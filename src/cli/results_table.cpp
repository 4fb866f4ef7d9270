#include "cli/results_table.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "cli/terminal.hpp"
#include "config/only.hpp"
#include "results/failure_groups.hpp"
#include "results/presentation.hpp"
#include "results/verdicts.hpp"
#include "stats/mean.hpp"
#include "support/printable.hpp"
#include "support/shell.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

std::string heading(const Results& results, const Axes& axes) {
  const Environment& environment = results.environment;
  std::string text = single_line(
      fmt::format("{} on {}: {} cache, {} timer{}", results.kernel, environment.device,
                  environment.cache, environment.timer, results.verified ? "" : ", NOT VERIFIED"));
  if (!axes.fixed().empty()) text += "\n" + single_line(describe(axes.fixed()));
  return text + "\n\n";
}

std::string winners(const Results& results, const Axes& axes) {
  const auto any_shape = [&](auto has) {
    return std::any_of(results.shapes.begin(), results.shapes.end(), has);
  };
  const bool has_bytes = any_shape([](const ShapeResult& shape) { return shape.work_bytes; });
  const bool has_flops = any_shape([](const ShapeResult& shape) { return shape.work_flops; });
  std::vector<Strings> rows(1);
  for (const Binding& axis : axes.varying(results.shapes[0].shape)) rows[0].push_back(axis.name);
  rows[0].insert(rows[0].end(), {"time", "+/-", "margin", "ties", "speed-up"});
  if (has_bytes) rows[0].emplace_back("GB/s");
  if (has_flops) rows[0].emplace_back("TFLOP/s");
  rows[0].emplace_back("winner");

  for (const ShapeResult& shape : results.shapes) {
    Strings row;
    for (const Binding& axis : axes.varying(shape.shape)) row.push_back(to_token(axis.value));
    if (const auto& winner = shape.winner) {
      const Estimate& time = winner->time;
      const auto margin = shape.margin();
      row.insert(row.end(), {format_time(time.median), precision_text(time),
                             margin ? fmt::format("{:.1f}%", 100 * *margin) : "-",
                             std::to_string(shape.ties()), or_dash(shape.speedup(), "{:.2f}x")});
      if (has_bytes) row.push_back(or_dash(shape.gigabytes_per_second(*winner), "{:.1f}"));
      if (has_flops) row.push_back(or_dash(shape.teraflops(*winner), "{:.3f}"));
      row.push_back(winner->name.text());
    } else {
      row.resize(rows[0].size() - 1, "-");
      row.push_back(shape.skipped ? "skipped: " + *shape.skipped : "no valid variant");
    }
    rows.push_back(std::move(row));
  }
  return format_table(rows, std::string(rows[0].size() - 1, 'r') + "l");
}

std::string weighted_means(const Results& results) {
  Mean time;
  Mean log_speedup;
  for (const ShapeResult& shape : results.shapes) {
    if (!shape.weight || !shape.winner) continue;
    time.add(shape.winner->time.median, *shape.weight);
    if (const auto speedup = shape.speedup()) log_speedup.add(std::log(*speedup), *shape.weight);
  }
  if (time.count() == 0) return "";
  const std::string gain =
      log_speedup.count() == 0
          ? ""
          : fmt::format(", geometric mean speed-up {:.2f}x", std::exp(log_speedup.value()));
  return fmt::format("\nBy weight: mean time {}{}\n", format_time(time.value()), gain);
}

std::string readings(const Results& results, const Axes& axes) {
  std::vector<Strings> rows = {{"shape", "of ceiling", "reading"}};
  for (const ShapeResult& shape : results.shapes) {
    if (!shape.winner || !shape.winner->explanation) continue;
    const Explanation& why = *shape.winner->explanation;
    rows.push_back({axes.label(shape.shape), share_text(why), why.reading});
  }
  if (rows.size() == 1) return "";
  return fmt::format("\n{}{}\n", format_table(rows, "lll"),
                     ceilings_text(results.environment.ceilings.value()));
}

std::string repeat_command(const Results& results, const FailureGroup& group,
                           const std::string& sweep_file) {
  Strings words = {"ksweep", "run", sweep_file};
  for (const auto& [axis, value] : results.shapes[group.shapes[0]].shape)
    words.insert(words.end(), {"--shape", axis + "=" + to_token(value)});
  if (results.provenance.seed != 0)
    words.insert(words.end(), {"--seed", std::to_string(results.provenance.seed)});
  if (!results.verified) words.emplace_back("--no-verify");
  words.insert(words.end(), {"--only", only_text(group.example_variant)});
  // One launch shows neither what certification found nor what timing did.
  const std::string& detail = group.example.detail;
  if (!detail.starts_with(certification_word) && !detail.starts_with(while_timed_words))
    words.emplace_back("--once");
  return shell_line(words);
}

std::string failures(const Results& results, const Axes& axes, const std::string& sweep_file) {
  constexpr std::size_t most_groups = 20;
  constexpr std::size_t most_lines = 4;
  const std::vector<FailureGroup> groups = failure_groups(results);
  std::string text;
  for (const FailureGroup& group : std::span(groups).first(std::min(groups.size(), most_groups))) {
    Strings shapes;
    for (const std::size_t shape : group.shapes)
      shapes.push_back(axes.label(results.shapes[shape].shape));
    text +=
        fmt::format("\n{}: {} at {}\n", name_of(group.example.status),
                    count_of(group.variants.size(), "variant"), single_line(some_of(shapes, 3)));
    Strings lines = split(group.example.detail, '\n');
    lines.resize(std::min(lines.size(), most_lines));
    for (const std::string& line : lines) text += "    " + shorten(line, 240) + "\n";
    text += "  in " + single_line(some_of(group.variants, 3)) + "\n";
    if (!sweep_file.empty() && group.example.status != Status::excluded &&
        !group.example.detail.starts_with(failed_elsewhere_words))
      text += "  to repeat it: " + single_line(repeat_command(results, group, sweep_file)) + "\n";
  }
  if (groups.size() <= most_groups) return text;
  return text +
         fmt::format("\n{} more causes are in the results file\n", groups.size() - most_groups);
}

std::string totals(const Results& results) {
  std::map<Status, std::size_t> counts;
  std::uint64_t untried = 0;
  for (const ShapeResult& shape : results.shapes) {
    untried += shape.untried;
    for (const VariantResult& variant : shape.variants) ++counts[variant.outcome.status];
  }
  Strings parts;
  for (const auto& [status, count] : counts)
    parts.push_back(fmt::format("{} {}", count, name_of(status)));
  if (untried > 0) parts.push_back(fmt::format("{} untried", untried));
  if (parts.empty()) return "";
  return fmt::format("\nVariants over {}: {}\n", count_of(results.shapes.size(), "shape"),
                     join(parts));
}

std::string certified_line(const Results& results) {
  std::map<std::string, std::size_t> launches;
  for (const ShapeResult& shape : results.shapes) {
    for (const VariantResult& variant : shape.variants) {
      if (variant.certified == true) launches[key_of(variant.name)] += variant.checked_launches;
    }
  }
  if (launches.empty()) return "";
  std::size_t least = SIZE_MAX;
  for (const auto& variant : launches) least = std::min(least, variant.second);
  return fmt::format("Certified: {}, in {} or more checked launches each{}\n",
                     count_of(launches.size(), "variant"), least,
                     results.certification.value_or(CertificationSummary()).sanitizer == "ran"
                         ? ", and under compute-sanitizer"
                         : "");
}

std::string validation(const Results& results, const Axes& axes) {
  if (!results.validation) return "";
  const Validation& checked = *results.validation;
  std::vector<Strings> rows = {{"shape", "regret", "the table's pick"}};
  for (const auto& [shape, pick, regret] : checked.shapes) {
    rows.push_back({axes.label(shape), regret ? fmt::format("{:.2f}%", 100 * *regret) : "fails",
                    pick ? pick->text() : "nothing"});
  }
  return fmt::format("\n{}\n{}\n", format_table(rows, "lrl"), validation_verdict(checked));
}

std::string gains(const Results& results) {
  const Strings lines = gain_lines(results);
  return lines.empty() ? "" : "\n" + join(lines, "\n") + "\n";
}

}  // namespace

std::string results_table(const Results& results, const std::string& sweep_file) {
  const Axes axes(results.shapes);
  return heading(results, axes) + winners(results, axes) + weighted_means(results) +
         gains(results) + readings(results, axes) + totals(results) + certified_line(results) +
         failures(results, axes, sweep_file) + validation(results, axes);
}

Strings grouped_warnings(const Results& results) {
  const Axes axes(results.shapes);
  std::map<std::string, Strings> shapes_by_warning;
  for (const ShapeResult& shape : results.shapes) {
    for (const std::string& text : shape.warnings)
      shapes_by_warning[text].push_back(axes.label(shape.shape));
    if (shape.skipped)
      shapes_by_warning["skipped: " + *shape.skipped].push_back(axes.label(shape.shape));
  }
  Strings warnings;
  for (const auto& [text, shapes] : shapes_by_warning) {
    warnings.push_back(fmt::format("{} (at {})", text, some_of(shapes, 3)));
  }
  return warnings;
}

}  // namespace ksweep
