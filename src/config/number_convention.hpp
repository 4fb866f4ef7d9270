#pragma once

#include <map>
#include <optional>

#include "support/location.hpp"
#include "support/text.hpp"

namespace ksweep {

/// Finds a CSV file's one decimal mark, from all of its numbers.
class NumberConvention {
 public:
  /// `separator` is nothing for a file of one column.
  explicit NumberConvention(std::optional<char> separator) : separator_(separator) {}

  /// Throws InputError for a cell that is no number, or that contradicts an earlier one.
  void observe(const std::string& cell, bool is_integer, const std::string& column,
               const Location& where);

  /// Throws InputError when some cell can be read in two ways, and nothing says which.
  char decimal_mark() const;

 private:
  struct Cell {
    Location where;
    std::string words;
  };

  std::optional<char> separator_;
  std::map<char, Cell> proofs_;  // The first cell that only this mark can read.
  std::optional<Cell> ambiguous_;
};

}  // namespace ksweep
