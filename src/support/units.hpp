#pragma once

#include <string>

namespace ksweep {

/// "2.59 us", "718.3 us", "12.04 ms"
std::string format_time(double microseconds);

std::string format_bytes(double bytes);

/// Drops the noise of arithmetic.
double rounded(double value, int digits = 7);

}  // namespace ksweep
