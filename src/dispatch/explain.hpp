#pragma once

#include "dispatch/fit/fit.hpp"

namespace ksweep {

/// "9 <= batch <= 32 and layout is 'nt'", or "every shape".
std::string when_in_words(const Rule& rule, const Bindings& axes);

/// A line for each pick, in order.
Strings picks_in_words(const Rule& rule, const DeviceTable& device);

/// Lines on one device's regret and gain, and the gaps that its rules leave.
Strings assessment(const Fitted& fitted, std::size_t position);

/// Each device's rules and their assessment.
std::string explain(const Fitted& fitted);

}  // namespace ksweep
