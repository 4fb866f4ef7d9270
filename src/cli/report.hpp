#pragma once

#include "support/error.hpp"
#include "support/text.hpp"

namespace ksweep {

/// The flags of `ksweep report`, as given.
struct ReportFlags {
  Strings inputs;
  std::string output;
};

ExitCode report(const ReportFlags& flags);

}  // namespace ksweep
