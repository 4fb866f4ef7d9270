#pragma once

#include <regex.h>

#include <array>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

namespace ksweep {

/// A POSIX extended regular expression, which may match any part of a text. The injected library
/// uses it too, so it needs nothing else of ksweep.
class Pattern {
 public:
  /// Throws std::invalid_argument.
  explicit Pattern(const std::string& text) {
    auto compiled = std::make_unique<regex_t>();
    if (const int error = regcomp(compiled.get(), text.c_str(), REG_EXTENDED | REG_NEWLINE)) {
      std::array<char, 200> message{};
      regerror(error, compiled.get(), message.data(), message.size());
      throw std::invalid_argument(message.data());
    }
    compiled_.reset(compiled.release(), [](regex_t* used) {
      regfree(used);
      delete used;
    });
  }

  std::size_t groups() const { return compiled_->re_nsub; }
  bool matches(const std::string& text) const {
    return regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0;
  }

  /// What the first group matched.
  std::optional<std::string> capture(const std::string& text) const {
    std::array<regmatch_t, 2> found{};
    if (regexec(compiled_.get(), text.c_str(), found.size(), found.data(), 0) != 0 ||
        found[1].rm_so < 0)
      return std::nullopt;
    return text.substr(found[1].rm_so, found[1].rm_eo - found[1].rm_so);
  }

 private:
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace ksweep
