#include "support/units.hpp"

#include <fmt/format.h>
#include <array>

namespace ksweep {

std::string format_time(double microseconds) {
  if (microseconds < 0.5) return fmt::format("{:.3g} ns", microseconds * 1e3);
  if (microseconds < 100) return fmt::format("{:.2f} us", microseconds);
  if (microseconds < 1e4) return fmt::format("{:.1f} us", microseconds);
  return fmt::format("{:.2f} ms", microseconds / 1e3);
}

std::string format_bytes(double bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, units.at(unit));
}

double rounded(double value, int digits) {
  return std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
}

}  // namespace ksweep
