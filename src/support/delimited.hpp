#pragma once

#include <optional>

#include "support/text.hpp"

// Tables as spreadsheets save them.
namespace ksweep {

/// Reads rows one by one. Quoted cells may hold separators, doubled quotes and line ends.
class DelimitedReader {
 public:
  DelimitedReader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// Its cells, trimmed; nothing at the end of the text.
  std::optional<Strings> next_row();

  /// Where the last row began, from 1.
  std::size_t line() const { return row_line_; }

  /// Whether a quote was still open at the end of the text.
  bool is_torn() const { return is_torn_; }

 private:
  std::string next_cell();
  void read_quoted(std::string& cell);

  std::string_view text_;
  char separator_;
  std::size_t at_ = 0;
  std::size_t lines_passed_ = 0;
  std::size_t row_line_ = 0;
  bool is_torn_ = false;
};

// `decimal_mark` is a point or a comma. The other may group thousands, as may spaces.

/// With a point, it takes "4096", "4096.0", "4,096" and "4 096".
std::optional<std::int64_t> spreadsheet_integer(std::string_view cell, char decimal_mark);

/// With a comma, it takes "0,5", "1.234,5" and "50%".
std::optional<double> spreadsheet_number(std::string_view cell, char decimal_mark);

}  // namespace ksweep
