#include "compile/source_text.hpp"

#include <algorithm>

#include "compile/lexer.hpp"

namespace ksweep {
namespace {

// A name after a type's last word, and before the end of a declarator, is being declared.
bool is_declaration(std::string_view before, std::string_view after) {
  static const Strings not_types = {"return", "case", "else",   "do",       "const",     "volatile",
                                    "sizeof", "new",  "delete", "throw",    "and",       "or",
                                    "not",    "xor",  "signed", "unsigned", "namespace", "goto"};
  return is_identifier(before) && !contains(not_types, before) && after.size() == 1 &&
         std::string_view(",>=;)[{").find(after) != std::string_view::npos;
}

// Reads a directive from after its #.
void note_directive(Lexer& lexer, std::string_view name, NameUse& use) {
  const std::string_view kind = lexer.next();
  if (!lexer.is_in_directive()) return;
  const bool is_include = kind.starts_with("include");
  const bool is_prose =
      kind == "error" || kind == "warning" || (is_include && !lexer.header_name().name.empty());
  if (kind == "define" && lexer.next() == name) use.tests = true;
  const bool is_function = kind == "define" && lexer.is_before('(');
  bool is_in_parameters = is_function;
  bool is_shadowed = false;
  std::string_view before;
  for (std::string_view token; lexer.is_in_directive() && !(token = lexer.next()).empty();
       before = token) {
    if (token == ")") is_in_parameters = false;
    if (token != name || is_prose || is_shadowed) continue;
    is_shadowed = is_in_parameters;
    if (is_shadowed) continue;
    // The body of a macro with parameters is mostly code.
    if (!is_function || before == "#") {
      use.tests = true;
    } else {
      (is_declaration(before, Lexer(lexer).next()) ? use.declares : use.reads) = true;
    }
  }
}

}  // namespace

std::vector<Include> includes_in(std::string_view text) {
  std::vector<Include> includes;
  Lexer lexer(text);
  std::string_view before;
  for (std::string_view token; !(token = lexer.next()).empty(); before = token) {
    if (before == "#" && (token == "include" || token == "include_next")) {
      Include& include = includes.emplace_back(lexer.header_name());
      include.begin = before.data() - text.data();
      while (lexer.is_in_directive() && !lexer.next().empty()) {
      }
      include.end = lexer.position();
    } else if (token == "(" && before.starts_with("__has_include")) {
      includes.push_back(lexer.header_name());
    }
  }
  return includes;
}

NameUse use_of(std::string_view name, std::string_view text) {
  NameUse use;
  if (text.find(name) == std::string_view::npos) return use;
  Lexer lexer(text);
  std::string_view before;
  for (std::string_view token; !(token = lexer.next()).empty(); before = token) {
    if (token == "#") note_directive(lexer, name, use);
    const bool is_member =
        before == "." || (before == ">" && before.data() > text.data() && before.data()[-1] == '-');
    if (token != name || is_member) continue;
    (is_declaration(before, Lexer(lexer).next()) ? use.declares : use.reads) = true;
  }
  use.reads = use.reads && !use.declares;
  return use;
}

}  // namespace ksweep
