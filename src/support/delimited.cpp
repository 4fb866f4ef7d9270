#include "support/delimited.hpp"

#include <algorithm>
#include <cmath>

#include "support/number.hpp"

namespace ksweep {
namespace {

std::string without_digit_spacing(std::string_view cell) {
  std::string text(cell);
  for (const std::string_view gap : {" ", "'", "\u00A0", "\u202F"}) {
    for (auto at = text.find(gap); at != std::string::npos; at = text.find(gap, at))
      text.erase(at, gap.size());
  }
  return text.starts_with('+') ? text.substr(1) : text;
}

// As in "1,234,567".
bool is_grouped_by(std::string_view text, char mark) {
  const Strings groups = split(text.substr(text.starts_with('-') ? 1 : 0), mark);
  return groups.size() > 1 && !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](const std::string& group) { return group.size() == 3; });
}

// Without its grouping, and with a decimal point. Empty where it follows another convention.
std::string plain_number(std::string_view cell, char decimal_mark) {
  const char group_mark = decimal_mark == '.' ? ',' : '.';
  const std::string text = without_digit_spacing(cell);
  const std::size_t end = std::min(text.find(decimal_mark), text.size());
  std::string whole = text.substr(0, end);
  if (is_grouped_by(whole, group_mark)) std::erase(whole, group_mark);
  const std::string fraction = text.substr(std::min(end + 1, text.size()));
  if ((whole + fraction).find_first_of(".,") != std::string::npos) return "";
  return end == text.size() ? whole : whole + "." + fraction;
}

}  // namespace

void DelimitedReader::read_quoted(std::string& cell) {
  for (++at_; at_ < text_.size(); ++at_) {
    if (text_[at_] == '"' && text_.substr(++at_, 1) != "\"") return;
    lines_passed_ += text_[at_] == '\n' ? 1 : 0;
    cell += text_[at_];
  }
  is_torn_ = true;
}

std::string DelimitedReader::next_cell() {
  std::string cell;
  while (text_.substr(at_, 1) == " ") ++at_;
  if (text_.substr(at_, 1) == "\"") read_quoted(cell);
  for (; at_ < text_.size(); ++at_) {
    if (text_[at_] == separator_ || text_[at_] == '\n' || text_[at_] == '\r') break;
    cell += text_[at_];
  }
  return std::string(trim(cell));
}

std::optional<Strings> DelimitedReader::next_row() {
  if (at_ >= text_.size()) return std::nullopt;
  row_line_ = ++lines_passed_;
  Strings cells = {next_cell()};
  while (at_ < text_.size() && text_[at_] == separator_) {
    ++at_;
    cells.push_back(next_cell());
  }
  at_ += text_.substr(at_, 2) == "\r\n" ? 2 : 1;
  return cells;
}

std::optional<std::int64_t> spreadsheet_integer(std::string_view cell, char decimal_mark) {
  std::string text = plain_number(cell, decimal_mark);
  const auto point = text.find('.');
  if (point != std::string::npos && text.find_first_not_of('0', point + 1) == std::string::npos)
    text.resize(point);
  return whole_text_as<std::int64_t>(text);
}

std::optional<double> spreadsheet_number(std::string_view cell, char decimal_mark) {
  const bool is_percent = cell.ends_with('%');
  if (is_percent) cell.remove_suffix(1);
  const auto number = whole_text_as<double>(plain_number(cell, decimal_mark));
  if (!number || !std::isfinite(*number)) return std::nullopt;
  return is_percent ? *number / 100 : *number;
}

}  // namespace ksweep
