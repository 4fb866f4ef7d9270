#include "stats/student.hpp"

#include <boost/math/distributions/students_t.hpp>

namespace ksweep {

double student_quantile(double alpha, std::size_t freedom) {
  return quantile(complement(boost::math::students_t(static_cast<double>(freedom)), alpha / 2));
}

}  // namespace ksweep
