#pragma once

#include "dispatch/table.hpp"
#include "expr/print_code.hpp"

// What the C++ and Python writers share.
namespace ksweep {

/// One list of variants for all devices, each once.
struct VariantList {
  explicit VariantList(const Table& table);

  std::vector<const TableVariant*> variants;
  std::vector<std::vector<std::size_t>> positions;  ///< By device, then by its own position.
};

/// Writes a table's tests and formulas in one language.
class CodeWriter {
 public:
  /// `axes` spells each axis's value.
  CodeWriter(const Table& table, Language language, Strings axes);

  /// Empty where there are none.
  std::string when(const AxisTests& when) const;

  /// A condition for each of the boxes that were measured.
  Strings covered(const DeviceTable& device) const;

  /// A condition, quick to test, under which each pick of the rule that has a cost is valid. It
  /// holds at the shapes that were measured, as far as all of those picks are valid there.
  std::string surely_valid(const Rule& rule, const DeviceTable& device);

  /// A cost as the locals to declare, in order, and the value that they give.
  struct CostCode {
    std::vector<std::pair<std::string, std::string>> locals;
    std::string value;
  };
  CostCode cost(const Cost& cost);

  /// The sizes of each of a variant's launches, as in `GeometryFormulas`. Empty where they are no
  /// formulas of the shape.
  std::vector<Strings> geometries(const TableVariant& variant);

  /// Equal requirements get the same number; nothing where there are none. Throws InputError.
  std::optional<std::size_t> requirement_of(const TableVariant& variant);
  const Strings& requirements() const { return requirements_; }
  std::string helpers() const { return printer_.helpers(); }

 private:
  std::string all_of(const Strings& conditions) const;

  const Table* table_;
  Language language_;
  Strings axes_;
  CodePrinter printer_;
  Strings requirements_;
};

/// For each of a device's costs, the variant that it is of, as text for a comment.
Strings cost_owners(const DeviceTable& device);

/// Text that is safe inside a one-line comment of either language.
std::string comment_text(std::string_view text);

/// Where the table came from, for the head of a generated file.
Strings origin_lines(const Table& table);

}  // namespace ksweep
