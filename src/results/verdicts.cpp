#include "results/verdicts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "stats/mean.hpp"
#include "support/printable.hpp"

namespace ksweep {
namespace {

class Gains {
 public:
  // A shape without a gain is counted, so that the text can say what it leaves out.
  void add(const ShapeResult& shape, std::optional<double> gain) {
    ++shapes_;
    if (!gain) return;
    logs_.add(std::log(*gain), shape.weight.value_or(1));
    least_ = std::min(least_, *gain);
    most_ = std::max(most_, *gain);
    is_weighted_ |= shape.weight.value_or(0) > 0;
  }

  std::optional<std::string> text() const {
    if (logs_.count() == 0) return std::nullopt;
    const double gain = std::exp(logs_.value());
    const std::string shapes =
        (logs_.count() < shapes_ ? fmt::format("{} of ", logs_.count()) : "") +
        count_of(shapes_, "shape");
    if (logs_.count() == 1) return fmt::format("{:.2f}x at {}", gain, shapes);
    return fmt::format("{:.2f}x, the {}geometric mean at {} ({:.2f}x to {:.2f}x)", gain,
                       is_weighted_ ? "weighted " : "", shapes, least_, most_);
  }

 private:
  Mean logs_;
  std::size_t shapes_ = 0;
  double least_ = HUGE_VAL;
  double most_ = 0;
  bool is_weighted_ = false;
};

}  // namespace

const VariantResult* find_in_any_order(const ShapeResult& shape, const VariantName& name) {
  const auto& wanted = name.parameters;
  for (const VariantResult& variant : shape.variants) {
    const auto& own = variant.name.parameters;
    if (variant.name.implementation == name.implementation &&
        std::is_permutation(own.begin(), own.end(), wanted.begin(), wanted.end()))
      return &variant;
  }
  return nullptr;
}

std::size_t failed_picks(const Validation& validation) {
  return std::count_if(validation.shapes.begin(), validation.shapes.end(),
                       [](const Validation::Checked& one) { return !one.regret; });
}

std::string regret_text(const Validation& validation) {
  const std::size_t failed = failed_picks(validation);
  const std::size_t all = validation.shapes.size();
  if (all == 0) return "no pick could be judged";
  std::string failures =
      fmt::format("{} of {} FAIL{}", failed, count_of(all, "pick"), failed == 1 ? "S" : "");
  if (failed == all) return failures;
  const auto& interval = validation.mean_interval;
  return fmt::format(
      "{}mean regret {:.2f}%{}{}, worst {:.2f}%", failed > 0 ? failures + "; at the others, " : "",
      100 * validation.mean_regret,
      interval && (*interval)[1] > 0
          ? fmt::format(" ({:.2f}% to {:.2f}%)", 100 * (*interval)[0], 100 * (*interval)[1])
          : "",
      validation.p95_regret ? fmt::format(", 95th percentile {:.2f}%", 100 * *validation.p95_regret)
                            : "",
      100 * validation.worst_regret);
}

std::string validation_verdict(const Validation& validation) {
  if (validation.table.empty()) {
    return fmt::format("A table of these results, at {} that it was fitted without: {}",
                       count_of(validation.shapes.size(), "shape"), regret_text(validation));
  }
  const bool has_failures = failed_picks(validation) > 0 || validation.shapes.empty();
  return fmt::format(
      "{} at {}: {}; {}", single_line(validation.table),
      count_of(validation.shapes.size(), "unseen shape"), regret_text(validation),
      has_failures ? "the table FAILS"
                   : fmt::format("{} the limit of {:g}%", validation.passed ? "passes" : "FAILS",
                                 100 * validation.max_regret));
}

std::optional<std::string> winners_gain(const Results& results) {
  const bool holds_out = results.holds_shapes_out();
  Gains gains;
  for (const ShapeResult& shape : results.shapes) {
    if (shape.winner && shape.held_out == holds_out) gains.add(shape, shape.speedup());
  }
  return gains.text();
}

std::optional<std::string> picks_gain(const Results& results, const Validation& validation) {
  std::map<std::string, const ShapeResult*> shapes;
  for (const ShapeResult& shape : results.shapes) shapes[describe(shape.shape)] = &shape;
  Gains gains;
  for (const Validation::Checked& checked : validation.shapes) {
    const auto found = shapes.find(describe(checked.shape));
    if (found == shapes.end()) continue;
    const ShapeResult& shape = *found->second;
    const VariantResult* ours = checked.pick ? find_in_any_order(shape, *checked.pick) : nullptr;
    const VariantResult* theirs = shape.baseline ? shape.find(shape.baseline->name) : nullptr;
    const bool has_both = ours != nullptr && theirs != nullptr && ours->time && theirs->time;
    gains.add(shape,
              has_both ? std::optional(theirs->time->median / ours->time->median) : std::nullopt);
  }
  return gains.text();
}

std::string baseline_name(const Results& results) {
  const std::string& file = results.provenance.baseline;
  return "the baseline" + (file.empty() ? "" : " " + single_line(file));
}

Strings gain_lines(const Results& results) {
  const std::string rival = baseline_name(results);
  Strings lines;
  if (const auto gain = winners_gain(results))
    lines.push_back(fmt::format("Gain over {}: {}", rival, *gain));
  if (const auto gain =
          results.validation ? picks_gain(results, *results.validation) : std::nullopt)
    lines.push_back(fmt::format("The table's gain over {}: {}", rival, *gain));
  return lines;
}

}  // namespace ksweep
