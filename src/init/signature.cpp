#include "init/signature.hpp"

#include <algorithm>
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
      "const", "volatile", "restrict", "__restrict", "__restrict__",      "struct",
      "enum",  "std",      "cuda",     "signed",     "__grid_constant__", ":",
      "*",     "&"};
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

// Where the braces that open at `at` close.
std::size_t closing_brace(Tokens tokens, std::size_t at) {
  for (int depth = 0; at < tokens.size(); ++at) {
    depth += tokens[at] == "{" ? 1 : tokens[at] == "}" ? -1 : 0;
    if (depth == 0) break;
  }
  return at;
}

bool has_run(Tokens tokens, const Strings& run) {
  return std::search(tokens.begin(), tokens.end(), run.begin(), run.end()) != tokens.end();
}

void note_instantiations(Tokens tokens, const std::string& name, Signature& kernel) {
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    if (tokens[at] != "<" || tokens[at - 1] != name ||
        has_run(tokens.subspan(at).first(std::min<std::size_t>(2, tokens.size() - at)), {"<", "<"}))
      continue;
    std::size_t end = at;
    const std::vector<Tokens> items = read_list(tokens, end);
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (const auto number = small_number(text_of(items[i])))
        kernel.instantiated[i].insert(*number);
    }
  }
}

// As in `float *a, b[3] = {}`, where later names share the first one's type but not its stars.
void add_members(Tokens statement, std::vector<Declaration>& members) {
  Strings list = {"("};
  list.insert(list.end(), statement.begin(), statement.end());
  list.emplace_back(")");
  std::size_t at = 0;
  Strings type;
  for (const Tokens item : read_list(list, at)) {
    Strings words = type;
    words.insert(words.end(), item.begin(), std::find(item.begin(), item.end(), "{"));
    Declaration& member = members.emplace_back(declaration_of(words, members.size()));
    const auto equals = std::find(words.begin(), words.end(), "=");
    for (auto word = std::find(words.begin(), equals, "["); word != equals;
         word = std::find(word + 1, equals, "["))
      member.extents.push_back(text_of({word + 1, std::find(word, equals, "]")}));
    if (!member.extents.empty()) member.type.pop_back();
    if (type.empty())
      type = {member.type.begin(), std::find(member.type.begin(), member.type.end(), "*")};
  }
}

// Functions, nested types and static members take no room.
std::vector<Declaration> members_in(Tokens body) {
  std::vector<Declaration> members;
  for (std::size_t start = 0, at = 0; at < body.size(); ++at) {
    const Tokens statement = body.subspan(start, at - start);
    const bool is_function =
        std::count(statement.begin(), std::find(statement.begin(), statement.end(), "="), "(") >
            0 ||
        has_run(statement, {"operator"});
    const bool is_label = body[at] == ":" && statement.size() == 1 &&
                          contains({"public", "private", "protected"}, statement[0]);
    const bool has_body = body[at] == "{";
    if (has_body) at = closing_brace(body, at);
    if (has_body ? !is_function : body[at] != ";" && !is_label) continue;
    start = at + 1;
    if (statement.empty() || is_function || is_label || has_run(statement, {"static"}) ||
        contains({"using", "typedef", "friend", "template", "enum"}, statement[0]) ||
        (statement[0] == "struct" && statement.back() == "}"))
      continue;
    add_members(statement, members);
  }
  return members;
}

// `head` is what stands before the braces, and `after` the word behind them.
void note_type(Tokens head, Tokens body, const std::string& after, SourceOutline& outline) {
  const bool is_typedef = !head.empty() && head[0] == "typedef";
  if (is_typedef) head = head.subspan(1);
  const auto keyword = std::find_if(head.begin(), head.end(), [](const std::string& word) {
    return word == "struct" || word == "enum";
  });
  if (keyword == head.end() || head[0] == "template") return;
  const auto colon = std::find(keyword, head.end(), ":");
  TypeDefinition type;
  if (*keyword == "enum") {
    type = {{{"", colon == head.end() ? Strings{"int"} : Strings(colon + 1, head.end())}}, true};
    type.members[0].type.emplace_back("enum");
  } else {
    // A base's members would come first.
    if (colon != head.end()) return;
    type.members = members_in(body);
    const auto open = std::find(keyword, head.end(), "(");
    if (head.end() - open > 1) type.alignment = std::max(1, small_number(open[1]).value_or(1));
  }
  if (is_identifier(colon[-1]) && colon - keyword > 1) outline.types[colon[-1]] = type;
  if (is_typedef) outline.types[after] = type;
}

void note_statement(Tokens statement, SourceOutline& outline) {
  if (statement.size() < 3) return;
  if (statement[0] == "using" && statement[2] == "=") {
    outline.types.try_emplace(
        statement[1], TypeDefinition{{{"", {statement.begin() + 3, statement.end()}}}, true});
  } else if (statement[0] == "typedef") {
    const Declaration declared = declaration_of(statement.subspan(1), 0);
    outline.types.try_emplace(declared.name, TypeDefinition{{declared}, true});
  } else if (has_run(statement, {"constexpr"})) {
    const Declaration declared = declaration_of(statement, 0);
    if (const auto number = small_number(declared.default_value))
      outline.constants.try_emplace(declared.name, *number);
  }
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

std::optional<int> small_number(const std::string& text) {
  if (text.empty() || text.size() > 9 || text.find_first_not_of("0123456789") != std::string::npos)
    return std::nullopt;
  return std::stoi(text);
}

bool Declaration::is_pointer() const { return std::count(type.begin(), type.end(), "*") > 0; }

bool Declaration::points_to_const() const {
  return std::count(type.begin(), std::find(type.begin(), type.end(), "*"), "const") > 0;
}

std::string Declaration::plain_type() const {
  Strings words = type;
  const auto last_colon = std::find(
      std::make_reverse_iterator(std::find(words.begin(), words.end(), "<")), words.rend(), ":");
  words.erase(words.begin(), last_colon.base());
  std::erase_if(words, is_qualifier);
  return join(words, " ");
}

SourceOutline outline_source(std::string_view text) {
  std::vector<Strings> directives;
  const Strings tokens = tokens_of(text, directives);
  SourceOutline outline{.open_macros = open_macros(directives)};
  for (const Strings& directive : directives) {
    const auto number = directive.size() == 3 && directive[0] == "define"
                            ? small_number(directive[2])
                            : std::nullopt;
    if (number) outline.constants.try_emplace(directive[1], *number);
  }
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
    if (token == ";") note_statement(head, outline);
    if (token != "{") continue;
    auto kernel = kernel_of(head);
    const bool is_type = has_run(head, {"struct"}) || has_run(head, {"enum"});
    const std::size_t end = kernel || is_type ? closing_brace(tokens, at) : at + 1;
    const Tokens body = Tokens(tokens).subspan(at + 1, end - at - 1);
    if (!kernel && is_type)
      note_type(head, body, end + 1 < tokens.size() ? tokens[end + 1] : "", outline);
    if (kernel) {
      kernel->has_dynamic_shared_memory = has_run(body, {"extern", "__shared__"});
      kernel->reads_thread_y = has_run(body, {"threadIdx", ".", "y"});
      note_instantiations(tokens, kernel->name, *kernel);
      kernel->name = join(scopes, "") + kernel->name;
      outline.kernels.push_back(std::move(*kernel));
    }
    const bool is_namespace = head.size() > 1 && head[0] == "namespace";
    scopes.push_back(is_namespace ? text_of(head.subspan(1)) + "::" : "");
  }
  return outline;
}

}  // namespace ksweep
