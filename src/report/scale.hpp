#pragma once

#include <set>

#include "report/svg.hpp"

namespace ksweep {

struct ChartAxis {
  std::string title;
  bool is_log = false;
  Strings categories{};  ///< When set, a value is a position among them.
  std::string unit{};    ///< After each tick's number.
};

/// Places in pixels, with their labels.
using Ticks = std::vector<std::pair<double, std::string>>;

/// Places an axis's values between two pixels.
class Scale {
 public:
  /// `axis` must outlive it.
  Scale(const ChartAxis& axis, const std::set<double>& values, double start, double end);

  double place(double value) const {
    return start_ + (end_ - start_) * (bent(value) - low_) / (high_ - low_);
  }

  /// `natural` lists values that get a tick where there is room, such as the measured batches.
  /// Without any, round ones do.
  Ticks ticks(const std::set<double>& natural, bool is_across) const;

 private:
  double bent(double value) const;
  std::set<double> round_values() const;

  const ChartAxis* axis_;
  double start_;
  double end_;
  double low_ = 0;
  double high_ = 1;
};

/// A plot's rectangle, in pixels.
struct Frame {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  void draw_grid(Canvas& canvas, const Ticks& across, const Ticks& up) const;
  void label(Canvas& canvas, const std::string& x_title, const Ticks& across,
             const std::string& y_title, const Ticks& up) const;

  static constexpr double right_margin = 26;
};

}  // namespace ksweep
