#pragma once

#include "report/document.hpp"
#include "results/stored_trace.hpp"

namespace ksweep {

/// Where a program's GPU time went. `name` is that of its file.
void add_trace(Document& document, const std::string& name, const StoredTrace& trace);

}  // namespace ksweep
