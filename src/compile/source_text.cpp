#include "compile/source_text.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace ksweep {
namespace {

class Lexer {
 public:
  Lexer(std::string_view text, bool with_identifiers)
      : text_(text), with_identifiers_(with_identifiers) {}

  SourceText read() {
    bool after_hash = false;
    while (skip_blanks()) {
      const char c = text_[at_];
      if (is_identifier_part(c)) {
        word(after_hash);
      } else if (c == '"' || c == '\'') {
        skip_quoted(c);
      } else {
        ++at_;
      }
      after_hash = c == '#';
    }
    return std::move(found_);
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
      if (c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\\') {
        ++at_;
      } else if (c == '/' && text_.substr(at_, 2) == "//") {
        skip_past("\n", at_);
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

  void word(bool after_hash) {
    const std::size_t start = at_;
    const bool is_number = !is_identifier_start(text_[at_]);
    while (at_ < text_.size() &&
           (is_identifier_part(text_[at_]) || (is_number && text_[at_] == '\''))) {
      ++at_;
    }
    const std::string_view name = text_.substr(start, at_ - start);
    if (name.ends_with('R') && name.size() <= 3 && text_.substr(at_, 1) == "\"") {
      const auto delimiter = text_.substr(at_ + 1, text_.find('(', at_) - at_ - 1);
      skip_past(")" + std::string(delimiter) + "\"", at_);
    } else if (after_hash && (name == "include" || name == "include_next")) {
      header_name();
    } else if (name.starts_with("__has_include") && skip_blanks() && text_[at_] == '(') {
      ++at_;
      header_name();
    } else if (with_identifiers_ && !is_number) {
      found_.identifiers.emplace(name);
    }
  }

  void header_name() {
    if (!skip_blanks()) return;
    const char open = text_[at_];
    if (open != '"' && open != '<') {
      found_.has_computed_include = true;
      return;
    }
    const auto end = std::min(text_.find_first_of("\">\n", at_ + 1), text_.size());
    found_.includes.push_back({std::string(text_.substr(at_ + 1, end - at_ - 1)), open == '"'});
    at_ = end + 1;
  }

  std::string_view text_;
  bool with_identifiers_;
  std::size_t at_ = 0;
  SourceText found_;
};

}  // namespace

SourceText read_source_text(std::string_view text, bool with_identifiers) {
  return Lexer(text, with_identifiers).read();
}

}  // namespace ksweep
