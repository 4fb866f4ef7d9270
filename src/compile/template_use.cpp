#include "compile/template_use.hpp"

#include <map>

#include "compile/lexer.hpp"

namespace ksweep {
namespace {

struct TemplateDefinition {
  std::vector<std::string_view> parameters{""};  // Each one's last word before any default.
  std::map<std::string_view, int> mentions{};
  bool is_wanted = false;  // It names the function, and has a body.
  bool is_in_doubt = false;
};

int nesting_of(std::string_view token, std::string_view open, std::string_view close) {
  return token == open ? 1 : token == close ? -1 : 0;
}

// Reads from after "template <".
void read_template_parameters(Lexer& lexer, TemplateDefinition& found) {
  bool is_in_default = false;
  int depth = 0;
  for (std::string_view token; depth >= 0 && !(token = lexer.next()).empty();) {
    ++found.mentions[token];
    depth += nesting_of(token, "<", ">") + nesting_of(token, "(", ")");
    if (depth != 0) continue;
    if (token == ",") found.parameters.emplace_back();
    is_in_default = token == "=" || (is_in_default && token != ",");
    if (!is_in_default && is_identifier(token)) found.parameters.back() = token;
    found.is_in_doubt |= token == "." && !is_in_default;  // A pack.
  }
}

TemplateDefinition read_template_definition(Lexer lexer, std::string_view function) {
  TemplateDefinition found;
  read_template_parameters(lexer, found);
  int brackets = 0;
  int braces = 0;
  bool is_named = false;
  std::string_view before;
  for (std::string_view token; !(token = lexer.next()).empty(); before = token) {
    ++found.mentions[token];
    // Two branches may each open a brace, and an included file may read anything.
    found.is_in_doubt |= before == "#" && (token.starts_with("el") || token == "include");
    brackets += nesting_of(token, "(", ")");
    if (brackets != 0) continue;
    is_named |= braces == 0 && token == function;
    braces += nesting_of(token, "{", "}");
    if ((braces == 0 && (token == ";" || token == "}")) || (braces > 0 && !is_named)) {
      found.is_wanted = token == "}";
      break;
    }
  }
  return found;
}

}  // namespace

std::set<std::size_t> unread_template_parameters(std::string_view function,
                                                 const std::vector<SharedText>& texts) {
  std::vector<TemplateDefinition> definitions;
  std::set<std::string_view> in_directives;
  for (const SharedText& text : texts) {
    Lexer lexer(*text);
    std::string_view before;
    for (std::string_view token; !(token = lexer.next()).empty(); before = token) {
      if (lexer.is_in_directive()) in_directives.insert(token);
      if (before != "template" || token != "<") continue;
      if (auto found = read_template_definition(lexer, function); found.is_wanted)
        definitions.push_back(std::move(found));
    }
  }
  std::set<std::size_t> unread;
  if (definitions.size() != 1 || definitions[0].is_in_doubt) return unread;
  for (std::size_t i = 0; i < definitions[0].parameters.size(); ++i) {
    const std::string_view name = definitions[0].parameters[i];
    if (definitions[0].mentions[name] == 1 && !in_directives.contains(name)) unread.insert(i);
  }
  return unread;
}

}  // namespace ksweep
