#pragma once

#include "compare/comparison.hpp"

namespace ksweep {

/// A comparison as text cells, for the terminal, Markdown and the report.
struct ComparisonTable {
  explicit ComparisonTable(const Comparison& comparison);

  Strings above;              ///< The sides, the device, and the axes that never vary.
  std::vector<Strings> rows;  ///< A heading, then a row for each shape.
  std::string alignment;      ///< l or r for each column.
  Strings below;              ///< The geometric mean, the least change, and the verdict.
  Strings warnings;           ///< As paragraphs; those that `below` does not already hold.
  Strings labels;             ///< Each shape, by the axes that vary.
};

std::string comparison_markdown(const Comparison& comparison);

}  // namespace ksweep
