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

std::optional<std::int64_t> spreadsheet_integer(std::string_view cell, char separator) {
  std::string text = without_digit_spacing(cell);
  const auto mark = text.find_last_of(".,");
  if (mark != std::string::npos) {
    const bool ends_in_zeros = text.find_first_not_of('0', mark + 1) == std::string::npos;
    const bool may_group = !ends_in_zeros || (text[mark] == '.') == (separator == ';') ||
                           text.find(text[mark]) != mark;
    if (ends_in_zeros && !(may_group && is_grouped_by(text, text[mark]))) text.resize(mark);
  }
  for (const char group : {',', '.'}) {
    if (is_grouped_by(text, group)) std::erase(text, group);
  }
  return whole_text_as<std::int64_t>(text);
}

std::optional<double> spreadsheet_number(std::string_view cell, char separator) {
  std::string text = without_digit_spacing(cell);
  const bool is_percent = text.ends_with('%');
  if (is_percent) text.pop_back();
  const auto mark = text.find_last_of(".,");
  if (mark != std::string::npos) {
    const char last = text[mark];
    const bool may_group = text.find(last) != mark || (last == ',' && separator != ';');
    if (may_group && is_grouped_by(text, last)) {
      std::erase(text, last);
    } else {
      std::erase(text, last == ',' ? '.' : ',');
      std::replace(text.begin(), text.end(), ',', '.');
    }
  }
  const auto number = whole_text_as<double>(text);
  if (!number || !std::isfinite(*number)) return std::nullopt;
  return is_percent ? *number / 100 : *number;
}

}  // namespace ksweep
