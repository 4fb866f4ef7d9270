#pragma once

#include <algorithm>

#include "compile/source_text.hpp"
#include "support/text.hpp"

namespace ksweep {

/// Gives words, numbers and single marks. A literal is its opening quote, and the end of a
/// directive is a newline.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::size_t position() const { return at_; }
  bool is_in_directive() const { return in_directive_; }
  bool is_before(char c) const { return at_ < text_.size() && text_[at_] == c; }

  // Empty at the end of the text.
  std::string_view next() {
    if (!skip_blanks()) return {};
    const std::size_t start = at_;
    const char c = text_[at_];
    if (is_identifier_part(c)) return word();
    if (c == '"' || c == '\'') {
      skip_quoted(c);
    } else {
      ++at_;
    }
    if (c == '#' || c == '\n') in_directive_ = c == '#';
    return text_.substr(start, 1);
  }

  Include header_name() {
    if (!skip_blanks() || (!is_before('"') && !is_before('<'))) return {};
    const std::size_t start = at_;
    const auto end = std::min(text_.find_first_of("\">\n", start + 1), text_.size());
    at_ = end + (end < text_.size() && text_[end] != '\n' ? 1 : 0);
    return {std::string(text_.substr(start + 1, end - start - 1)), text_[start] == '"'};
  }

 private:
  void skip_past(std::string_view end, std::size_t from) {
    const auto found = text_.find(end, from);
    at_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  // Skips white space and comments. False at the end of the text.
  bool skip_blanks() {
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == ' ' || c == '\t' || c == '\r' || (c == '\n' && !in_directive_)) {
        ++at_;
      } else if (c == '\\') {
        at_ = std::min(text_.find_first_not_of(" \t\r", at_ + 1), text_.size());
        if (is_before('\n')) ++at_;
      } else if (c == '/' && text_.substr(at_, 2) == "//") {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (c == '/' && text_.substr(at_, 2) == "/*") {
        skip_past("*/", at_ + 2);
      } else {
        return true;
      }
    }
    return false;
  }

  // A quote that is not closed on its line (as in #error don't) is passed alone.
  void skip_quoted(char quote) {
    std::size_t end = at_ + 1;
    while (end < text_.size() && text_[end] != quote && text_[end] != '\n') {
      end += text_[end] == '\\' ? 2 : 1;
    }
    at_ = end < text_.size() && text_[end] == quote ? end + 1 : at_ + 1;
  }

  std::string_view word() {
    const std::size_t start = at_;
    const bool is_number = !is_identifier_start(text_[at_]);
    while (at_ < text_.size() &&
           (is_identifier_part(text_[at_]) || (is_number && text_[at_] == '\''))) {
      ++at_;
    }
    const std::string_view name = text_.substr(start, at_ - start);
    if (!name.ends_with('R') || name.size() > 3 || !is_before('"')) return name;
    const auto delimiter = text_.substr(at_ + 1, text_.find('(', at_) - at_ - 1);
    skip_past(")" + std::string(delimiter) + "\"", at_);
    return "\"";
  }

  std::string_view text_;
  std::size_t at_ = 0;
  bool in_directive_ = false;
};

}  // namespace ksweep
