#include "config/number_convention.hpp"

#include "support/delimited.hpp"

namespace ksweep {

void NumberConvention::observe(const std::string& cell, bool is_integer, const std::string& column,
                               const Location& where) {
  const auto read = [&](char mark) -> std::optional<double> {
    if (!is_integer) return spreadsheet_number(cell, mark);
    return spreadsheet_integer(cell, mark);
  };
  const auto by_point = read('.');
  const auto by_comma = read(',');
  if (by_point && by_point == by_comma) return;
  const std::string named = fmt::format("{}: \"{}\"", column, shorten(cell, 80));
  if (!by_point && !by_comma)
    where.fail("{} is not {}; correct it", named, is_integer ? "a 64-bit integer" : "a number");

  if (!by_point || !by_comma) {
    const auto other = proofs_.find(by_point ? ',' : '.');
    if (other != proofs_.end()) {
      where.fail(
          "{} needs a decimal {}, but {}: {} needs a decimal {}; write all numbers in one way",
          named, by_point ? "point" : "comma", other->second.where.key, other->second.words,
          by_point ? "comma" : "point");
    }
    proofs_.try_emplace(by_point ? '.' : ',', Cell{where, named});
    return;
  }
  // Commas between cells go with a decimal point, and semicolons with a decimal comma. That is not
  // enough to read "1.000" as the integer 1, or a weight of "1.200" as 1200: scripts write decimal
  // points beside any separator.
  const bool has_point = cell.find('.') != std::string::npos;
  const bool is_customary =
      separator_ == ',' ? !is_integer || !has_point : separator_ == ';' && is_integer == has_point;
  if (!is_customary && !ambiguous_)
    ambiguous_ = {where, fmt::format("{} may be {:g} or {:g}", named, *by_point, *by_comma)};
}

char NumberConvention::decimal_mark() const {
  if (!proofs_.empty()) return proofs_.begin()->first;
  if (ambiguous_) {
    ambiguous_->where.fail(
        "{}, and no other cell says which; write thousands without a mark, or a fraction with "
        "one more digit",
        ambiguous_->words);
  }
  return separator_ == ';' ? ',' : '.';
}

}  // namespace ksweep
