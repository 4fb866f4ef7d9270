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

/// Writes a table's tests and requirements in one language.
class ConditionWriter {
 public:
  /// `axes` spells each axis's value.
  ConditionWriter(const Table& table, Language language, Strings axes);

  /// Empty for a rule that covers every shape.
  std::string when(const Rule& rule) const;

  /// Equal requirements get the same number; nothing where there are none. Throws InputError.
  std::optional<std::size_t> requirement_of(const TableVariant& variant);
  const Strings& requirements() const { return requirements_; }
  std::string helpers() const { return printer_.helpers(); }

 private:
  std::string all_of(const Strings& conditions) const;

  Language language_;
  Strings axes_;
  CodePrinter printer_;
  Strings requirements_;
};

/// Text that is safe inside a one-line comment of either language.
std::string comment_text(std::string_view text);

/// Where the table came from, for the head of a generated file.
Strings origin_lines(const Table& table);

}  // namespace ksweep
