#pragma once

#include "report/document.hpp"
#include "report/findings.hpp"

namespace ksweep {

/// A table by itself: what it picks, and how that did at the shapes that it holds.
void add_table(Document& document, const NamedTable& table);

}  // namespace ksweep
