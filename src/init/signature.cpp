#include "init/signature.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <span>

namespace ksweep {
namespace {

using Tokens = std::span<const std::string>;

// Words, numbers and single marks. A preprocessor line goes to `directives`.
Strings tokens_of(std::string_view text, std::vector<Strings>& directives) {
  Strings code;
  bool in_directive = false;
  const auto past = [&](std::string_view end, std::size_t from) {
    const auto found = text.find(end, from);
    return found == std::string_view::npos ? text.size() : found + end.size();
  };
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    std::size_t end = at + 1;
    if (text.substr(at, 2) == "//") {
      end = std::min(text.find('\n', at), text.size());
    } else if (text.substr(at, 2) == "/*") {
      end = past("*/", at + 2);
    } else if (c == '\\') {
      end = past("\n", at);
    } else if (c == '"' || c == '\'') {
      while (end < text.size() && text[end] != c && text[end] != '\n')
        end += text[end] == '\\' ? 2 : 1;
      ++end;
    } else if (c == '#' && !in_directive) {
      in_directive = true;
      directives.emplace_back();
    } else if (c == '\n') {
      in_directive = false;
    } else if (c > ' ') {
      while (is_identifier_part(c) && end < text.size() &&
             (is_identifier_part(text[end]) || (!is_identifier_start(c) && text[end] == '\'')))
        ++end;
      (in_directive ? directives.back() : code).emplace_back(text.substr(at, end - at));
    }
    at = end;
  }
  return code;
}

// The items of the bracketed list that opens at `at`, which moves past it.
std::vector<Tokens> read_list(Tokens tokens, std::size_t& at) {
  std::vector<Tokens> items;
  Strings closers;
  std::size_t start = at + 1;
  for (; at < tokens.size(); ++at) {
    const std::string& token = tokens[at];
    // Inside an argument's own brackets, < is a comparison.
    const bool opens_template = token == "<" && (closers.size() < 2 || closers.back() == ">") &&
                                (closers.empty() || is_identifier(tokens[at - 1])) &&
                                (at + 1 == tokens.size() || tokens[at + 1] != "<");
    if (token == "(" || token == "[" || token == "{" || opens_template) {
      closers.emplace_back(token == "(" ? ")" : token == "[" ? "]" : token == "{" ? "}" : ">");
      continue;
    }
    while (token == ")" && closers.size() > 1 && closers.back() == ">") closers.pop_back();
    if (closers.empty()) break;
    const bool closes = token == closers.back();
    if (closers.size() == 1 && (closes || token == ",")) {
      if (at > start) items.push_back(tokens.subspan(start, at - start));
      start = at + 1;
    }
    if (closes) closers.pop_back();
    if (closers.empty()) break;
  }
  ++at;
  return items;
}

std::string text_of(Tokens tokens) { return join({tokens.begin(), tokens.end()}, ""); }

bool is_qualifier(const std::string& word) {
  static const std::set<std::string> words = {
      "const",  "volatile", "restrict", "__restrict", "__restrict__",
      "struct", "std",      "cuda",     "signed",     "__grid_constant__",
      ":",      "*",        "&"};
  return words.contains(word);
}

Declaration declaration_of(Tokens tokens, std::size_t position) {
  const auto equals = std::find(tokens.begin(), tokens.end(), "=");
  const auto bracket = std::find(tokens.begin(), equals, "[");
  Declaration declared{"unnamed_" + std::to_string(position), {tokens.begin(), bracket}};
  if (equals != tokens.end()) declared.default_value = text_of({equals + 1, tokens.end()});
  static const std::set<std::string> type_words = {"int",   "long",   "short", "char",
                                                   "float", "double", "bool"};
  Strings& type = declared.type;
  if (type.size() > 1 && is_identifier(type.back()) && !is_qualifier(type.back()) &&
      !type_words.contains(type.back()) &&
      !std::all_of(type.begin(), type.end() - 1, is_qualifier)) {
    declared.name = type.back();
    type.pop_back();
  }
  if (bracket != equals) type.emplace_back("*");
  return declared;
}

std::vector<Declaration> declarations_of(const std::vector<Tokens>& items) {
  std::vector<Declaration> all;
  for (const Tokens item : items) {
    if (text_of(item) != "void") all.push_back(declaration_of(item, all.size()));
  }
  return all;
}

// `head` runs from the end of the declaration before it up to its body.
std::optional<Signature> kernel_of(Tokens head) {
  if (std::find(head.begin(), head.end(), "__global__") == head.end()) return std::nullopt;
  Signature kernel;
  for (std::size_t at = 0; at + 1 < head.size();) {
    const std::string& word = head[at++];
    if (word == "template" && head[at] == "<") {
      kernel.template_parameters = declarations_of(read_list(head, at));
    } else if (head[at] == "(" && is_identifier(word)) {
      const std::vector<Tokens> items = read_list(head, at);
      if (word == "__launch_bounds__" && !items.empty()) kernel.launch_bound = text_of(items[0]);
      if (word.starts_with("__") && word.ends_with("__")) continue;
      if (word == "requires") continue;
      kernel.name = word;
      kernel.arguments = declarations_of(items);
      return kernel;
    }
  }
  return std::nullopt;
}

std::vector<Declaration> open_macros(const std::vector<Strings>& directives) {
  std::vector<Declaration> macros;
  for (std::size_t i = 0; i + 1 < directives.size(); ++i) {
    const auto& [test, next] = std::tie(directives[i], directives[i + 1]);
    if (test.size() == 2 && test[0] == "ifndef" && next.size() == 3 && next[0] == "define" &&
        next[1] == test[1] && next[2].find_first_not_of("0123456789") == std::string::npos)
      macros.push_back({test[1], {"int"}, next[2]});
  }
  return macros;
}

}  // namespace

bool Declaration::is_pointer() const { return std::count(type.begin(), type.end(), "*") > 0; }

bool Declaration::points_to_const() const {
  return std::count(type.begin(), std::find(type.begin(), type.end(), "*"), "const") > 0;
}

std::string Declaration::plain_type() const {
  Strings words = type;
  std::erase_if(words, is_qualifier);
  return join(words, " ");
}

SourceOutline outline_source(std::string_view text) {
  std::vector<Strings> directives;
  const Strings tokens = tokens_of(text, directives);
  SourceOutline outline{.open_macros = open_macros(directives)};
  Strings scopes;  // For each open brace, "name::" or nothing.
  std::size_t start = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string& token = tokens[at];
    const Tokens head = Tokens(tokens).subspan(start, at - start);
    const std::string ahead =
        text_of(Tokens(tokens).subspan(at, std::min<std::size_t>(3, tokens.size() - at)));
    outline.has_host_code |= ahead == "<<<" || ahead == "intmain(";
    if (token != "{" && token != "}" && token != ";") continue;
    start = at + 1;
    if (token == "}" && !scopes.empty()) scopes.pop_back();
    if (token != "{") continue;
    if (auto kernel = kernel_of(head)) {
      kernel->name = join(scopes, "") + kernel->name;
      outline.kernels.push_back(std::move(*kernel));
    }
    const bool is_namespace = head.size() > 1 && head[0] == "namespace";
    scopes.push_back(is_namespace ? text_of(head.subspan(1)) + "::" : "");
  }
  return outline;
}

}  // namespace ksweep
