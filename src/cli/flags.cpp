#include "cli/flags.hpp"

#include <algorithm>
#include <charconv>

namespace ksweep {

std::vector<std::pair<std::string, Strings>> long_flags(const Subcommand& command) {
  std::vector<std::pair<std::string, Strings>> found = {{"--help", {}}};
  for (const Flag& flag : command.flags) {
    for (const std::string& name : split(flag.names, ',')) {
      if (name.starts_with("--")) found.emplace_back(name, flag.choices);
    }
  }
  return found;
}

Flag switch_flag(const std::string& names, bool& value, const std::string& help) {
  return {names, "", help, [&value](const std::string& /*text*/) { value = true; }};
}

Flag text_flag(const std::string& names, std::string& value, const std::string& unit,
               const std::string& help) {
  return {names, unit, help, [&value](const std::string& text) { value = text; }};
}

Flag list_flag(const std::string& names, Strings& values, const std::string& unit,
               const std::string& help) {
  Flag flag{names, unit, help, [&values](const std::string& text) { values.push_back(text); }};
  flag.is_repeatable = true;
  return flag;
}

Flag choice_flag(const std::string& names, std::string& value, Strings choices,
                 const std::string& help) {
  Flag flag = text_flag(names, value, "", help);
  flag.choices = std::move(choices);
  return flag;
}

Flag required(Flag flag) {
  flag.is_required = true;
  return flag;
}

Flags joined(std::initializer_list<Flags> lists) {
  Flags all;
  for (const Flags& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

double read_share(const std::string& flag, const std::string& text) {
  const bool is_percent = text.ends_with('%');
  const std::string_view digits =
      trim(std::string_view(text).substr(0, text.size() - (is_percent ? 1 : 0)));
  double number = -1;
  const char* end = std::from_chars(digits.begin(), digits.end(), number).ptr;
  if (end != digits.end() || !(number >= 0 && number < (is_percent ? 1e6 : 1))) {
    throw InputError("{} {}: give a percentage from 0, such as 2%", flag, text);
  }
  return is_percent ? number / 100 : number;
}

void take_program(Subcommand& command, Strings& words, const std::string& example) {
  command.footer = "The command follows --, as in: " + example;
  command.take_foreign_words = [&words](Strings& all) {
    const auto dashes = std::find(all.begin(), all.end(), "--");
    if (dashes != all.end()) words.assign(dashes + 1, all.end());
    all.erase(dashes, all.end());
  };
  command.run = [&words, example, run = std::move(command.run)] {
    if (words.empty()) throw InputError("give a command after --, as in: {}", example);
    return run();
  };
}

}  // namespace ksweep
