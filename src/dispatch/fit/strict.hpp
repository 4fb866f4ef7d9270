#pragma once

#include "model/results.hpp"

namespace ksweep {

/// The implementations that `--strict` leaves out: those with a tolerance of their own.
inline std::set<std::string> left_out_implementations(const Results& results, bool strict) {
  std::set<std::string> names;
  for (const ImplementationSummary& one : results.implementations) {
    if (strict && !one.own_tolerance.empty()) names.insert(one.name);
  }
  return names;
}

}  // namespace ksweep
