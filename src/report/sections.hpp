#pragma once

#include "compare/comparison.hpp"
#include "dispatch/pool.hpp"
#include "report/document.hpp"
#include "report/findings.hpp"

namespace ksweep {

void add_comparison(Document& document, const Comparison& comparison);

/// Runs of one sweep on one device at several revisions become a history, and only the latest
/// revision is shown in full. Each of `tables` is judged by the runs of its kernel and device.
void add_results(Document& document, const std::vector<ResultsFile>& files,
                 const std::vector<NamedTable>& tables);

}  // namespace ksweep
