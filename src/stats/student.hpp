#pragma once

#include <cstddef>

namespace ksweep {

/// The t beyond which, on either side, Student's distribution has `alpha` of its mass in all.
double student_quantile(double alpha, std::size_t freedom);

}  // namespace ksweep
