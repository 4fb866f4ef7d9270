#include "results/presentation.hpp"

#include <algorithm>

namespace ksweep {

Axes::Axes(const std::vector<ShapeResult>& shapes) {
  if (shapes.empty()) return;
  const Bindings& first = shapes[0].shape;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const bool varies = std::any_of(shapes.begin(), shapes.end(),
                                    [&](const auto& other) { return other.shape[i] != first[i]; });
    varies ? varying_.push_back(i) : fixed_.push_back(first[i]);
  }
  if (varying_.empty() && !fixed_.empty()) {
    varying_ = {0};
    fixed_.erase(fixed_.begin());
  }
}

Bindings Axes::varying(const Bindings& shape) const {
  Bindings part;
  for (const std::size_t i : varying_) part.push_back(shape[i]);
  return part;
}

std::string Axes::label(const Bindings& shape) const {
  return shape.empty() ? "the only shape" : describe(varying(shape));
}

std::string or_dash(std::optional<double> value, fmt::format_string<double> style) {
  return value ? fmt::format(style, double{*value}) : "-";
}

std::string precision_text(const Estimate& time) {
  return fmt::format("{:.1f}%", 50 * (time.high - time.low) / time.median);
}

std::string share_text(const Explanation& explanation) {
  if (explanation.ceiling.empty()) return "-";
  return fmt::format("{:3.0f}% of {}", 100 * explanation.share, explanation.ceiling);
}

std::string ceilings_text(const Ceilings& ceilings) {
  return fmt::format(
      "Ceilings: read {:.0f} GB/s, read+write {:.0f} GB/s, fp32 {:.1f} TFLOP/s, matrix {}",
      ceilings.read_gb_per_s, ceilings.read_write_gb_per_s, ceilings.fp32_tflop_per_s,
      ceilings.matrix_tflop_per_s > 0 ? fmt::format("{:.0f} TFLOP/s", ceilings.matrix_tflop_per_s)
                                      : "not measured");
}

}  // namespace ksweep
