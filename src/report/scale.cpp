#include "report/scale.hpp"

#include <algorithm>
#include <cmath>

#include "support/printable.hpp"

namespace ksweep {
namespace {

constexpr std::size_t longest_category = 26;

std::string tick_number(double value) {
  return fmt::format("{:.7g}", std::abs(value) < 1e-12 ? 0 : value);
}

}  // namespace

Scale::Scale(const ChartAxis& axis, const std::set<double>& values, double start, double end)
    : axis_(&axis), start_(start), end_(end) {
  if (!axis.categories.empty()) {
    low_ = -0.5;
    high_ = static_cast<double>(axis.categories.size()) - 0.5;
  } else if (!values.empty()) {
    low_ = bent(*values.begin());
    high_ = bent(*values.rbegin());
    const double padding = high_ - low_ > 1e-6 ? 0.06 * (high_ - low_) : axis.is_log ? 0.3 : 0.01;
    low_ -= padding;
    high_ += padding;
  }
}

Ticks Scale::ticks(const std::set<double>& natural, bool is_across) const {
  Ticks ticks;
  for (const double value : natural.empty() ? round_values() : natural) {
    const std::string label =
        axis_->categories.empty()
            ? tick_number(value) + axis_->unit
            : shorten(single_line(axis_->categories.at(static_cast<std::size_t>(value))),
                      longest_category);
    const double room = is_across && !ticks.empty()
                            ? (text_width(label) + text_width(ticks.back().second)) / 2 + 10
                            : 16;
    if (ticks.empty() || std::abs(place(value) - ticks.back().first) >= room)
      ticks.emplace_back(place(value), label);
  }
  return ticks;
}

double Scale::bent(double value) const {
  return axis_->is_log && axis_->categories.empty() ? std::log10(value) : value;
}

std::set<double> Scale::round_values() const {
  std::set<double> values;
  for (std::size_t i = 0; i < axis_->categories.size(); ++i) values.insert(static_cast<double>(i));
  if (!values.empty()) return values;
  if (axis_->is_log && high_ - low_ > 1) {
    for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
      for (const double digit : {1, 2, 5}) {
        const double value = digit * std::pow(10, power);
        if ((digit == 1 || high_ - low_ < 3.5) && bent(value) >= low_ && bent(value) <= high_)
          values.insert(value);
      }
    }
    return values;
  }
  const double from = axis_->is_log ? std::pow(10, low_) : low_;
  const double to = axis_->is_log ? std::pow(10, high_) : high_;
  const double rough = (to - from) / 7;
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  const double step = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
  for (int i = 0; i < 8 && (std::ceil(from / step) + i) * step <= to; ++i)
    values.insert((std::ceil(from / step) + i) * step);
  return values;
}

void Frame::draw_grid(Canvas& canvas, const Ticks& across, const Ticks& up) const {
  for (const auto& tick : across) canvas.line(tick.first, top, tick.first, bottom, "grid");
  for (const auto& tick : up) canvas.line(left, tick.first, right, tick.first, "grid");
}

void Frame::label(Canvas& canvas, const std::string& x_title, const Ticks& across,
                  const std::string& y_title, const Ticks& up) const {
  for (const auto& [place, text] : across) {
    const double half = text_width(text) / 2;
    canvas.text(std::clamp(place, half, right + right_margin - half), bottom + 16, text,
                "tick middle");
  }
  for (const auto& [place, text] : up) canvas.text(left - 5, place + 4, text, "tick end");
  canvas.text((left + right) / 2, bottom + 34, shorten(x_title, 60), "middle");
  canvas.add(R"svg(<text transform="translate(16 {}) rotate(-90)" class="middle">{}</text>)svg",
             (top + bottom) / 2, xml_text(shorten(y_title, 30)));
}

}  // namespace ksweep
