#pragma once

#include <fmt/format.h>

#include "model/results.hpp"

// What the terminal's table and the report show alike.
namespace ksweep {

/// Axes that are the same at every shape go in a heading, and the others in the rows. Where none
/// varies, the first counts as varying.
class Axes {
 public:
  explicit Axes(const std::vector<ShapeResult>& shapes);

  const Bindings& fixed() const { return fixed_; }
  const std::vector<std::size_t>& varying_positions() const { return varying_; }
  Bindings varying(const Bindings& shape) const;
  std::string label(const Bindings& shape) const;

 private:
  std::vector<std::size_t> varying_;
  Bindings fixed_;
};

std::string or_dash(std::optional<double> value, fmt::format_string<double> style);

/// Half of the interval, as a percentage of the time.
std::string precision_text(const Estimate& time);

/// "93% of read"
std::string share_text(const Explanation& explanation);
std::string ceilings_text(const Ceilings& ceilings);

}  // namespace ksweep
