#include "config/only.hpp"

#include <algorithm>
#include <set>

#include "support/suggest.hpp"

namespace ksweep {
namespace {

using Wanted = std::map<std::string, std::set<std::string>>;  // Tokens, by parameter.

// Takes the longest of `known` that is a whole item at the start: names and values may hold commas.
std::optional<std::string> take_item(std::string_view& text, const Strings& known) {
  std::optional<std::string> longest;
  text = trim(text);
  for (const std::string& item : known) {
    if (!text.starts_with(item) || (longest && longest->size() >= item.size())) continue;
    const std::string_view rest = trim(text.substr(item.size()));
    if (rest.empty() || rest[0] == ',') longest = item;
  }
  if (!longest) return std::nullopt;
  text = trim(text.substr(longest->size()));
  text.remove_prefix(text.empty() ? 0 : 1);
  return longest;
}

Wanted read_wanted(std::string_view text, const std::vector<Implementation>& implementations,
                   Strings known_names, const Location& where) {
  std::map<std::string, Strings> tokens;
  for (const Implementation& implementation : implementations) {
    for (const auto& [name, values] : implementation.parameters) {
      if (!tokens.contains(name)) known_names.push_back(name);
      for (const Value& value : values) tokens[name].push_back(to_token(value));
    }
  }
  Wanted wanted;
  while (!trim(text).empty()) {
    const auto end = text.find_first_of("=,");
    const std::string name(trim(text.substr(0, end)));
    if (!tokens.contains(name))
      where.fail("unknown name \"{}\"; {}", shorten(name, 80), suggest(name, known_names));
    if (end == std::string_view::npos || text[end] != '=')
      where.fail("give {} a value, as in {}={}", name, name, tokens[name][0]);
    text.remove_prefix(end + 1);
    const auto token = take_item(text, tokens[name]);
    if (!token) {
      where.fail("{} has no value \"{}\"; use one of: {}", name,
                 shorten(text.substr(0, text.find(',')), 80), shorten(join(tokens[name]), 200));
    }
    wanted[name].insert(*token);
  }
  return wanted;
}

// Keeps the parameter values that --only asks for. False when no variant is left.
bool narrow(Implementation& implementation, const Wanted& wanted) {
  std::size_t met = 0;
  for (Parameter& parameter : implementation.parameters) {
    const auto tokens = wanted.find(parameter.name);
    if (tokens == wanted.end()) continue;
    std::erase_if(parameter.values,
                  [&](const Value& value) { return !tokens->second.contains(to_token(value)); });
    met += parameter.values.empty() ? 0 : 1;
  }
  return met == wanted.size();
}

}  // namespace

void keep_only(const std::string& text, Sweep& sweep) {
  const Location where{sweep.file.string(), "--only " + shorten(text, 80)};
  Kernel& kernel = sweep.kernel;
  Strings names;
  for (const Implementation& one : kernel.implementations) names.push_back(one.name);
  std::string_view rest = text;
  const auto named = take_item(rest, names);
  const Wanted wanted = read_wanted(rest, kernel.implementations, named ? Strings() : names, where);

  for (Implementation& one : std::exchange(kernel.implementations, {})) {
    if ((!named || one.name == *named) && narrow(one, wanted))
      kernel.implementations.push_back(std::move(one));
  }
  if (kernel.implementations.empty())
    where.fail("no one implementation has all of these values; leave some out");
  for (auto& [name, value] : kernel.layout) {
    for (const Parameter& parameter : kernel.implementations[0].parameters) {
      const auto& left = parameter.values;
      if (parameter.name == name && std::count(left.begin(), left.end(), value) == 0)
        value = left[0];
    }
  }
  sweep.only = text;
}

std::string only_text(const VariantName& variant) {
  std::string text = variant.implementation;
  for (const auto& [name, value] : variant.parameters) text += "," + name + "=" + to_token(value);
  return text;
}

}  // namespace ksweep
