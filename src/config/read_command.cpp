#include "config/read_command.hpp"

#include "support/pattern.hpp"

namespace ksweep {
namespace {

std::vector<Template> read_words(const Field& field, const Vocabulary& vocabulary) {
  if (!field.is_list() || field.item_count() == 0)
    field.fail_kind(
        R"(a list of arguments, as in ["python3", "bench.py", "--block", "{BLOCK}"]; no shell reads it)");
  std::vector<Template> words;
  for (const Field& word : field.items()) words.push_back(read_template(word, vocabulary));
  return words;
}

std::size_t read_count(const Field& field, double least) {
  constexpr double most = 1e6;
  const double count = field.number();
  if (count < least || count > most || count != static_cast<double>(static_cast<int>(count)))
    field.fail("give a whole number from {} to {}", least, most);
  return static_cast<std::size_t>(count);
}

void read_unit(const Field& field, CommandTiming& timing) {
  const std::map<std::string, double> units = {
      {"ns", 1e-3}, {"us", 1}, {"ms", 1e3}, {"s", 1e6}, {"per_s", 1e6}};
  if (!units.contains(field.string()))
    field.fail("unknown unit \"{}\"; use one of: ns, us, ms, s, per_s",
               shorten(field.string(), 40));
  timing.unit_us = units.at(field.string());
  timing.is_rate = field.string() == "per_s";
}

}  // namespace

Template read_template(const Field& field, const Vocabulary& vocabulary) {
  const std::string text = field.is_text() ? field.string() : to_token(field.scalar());
  if (text.find('\0') != std::string::npos)
    field.fail("it holds a NUL, which no command can take; remove it");
  Template parts = {std::string()};
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool is_doubled = (c == '{' || c == '}') && at + 1 < text.size() && text[at + 1] == c;
    if (c != '{' || is_doubled) {
      std::get<std::string>(parts.back()) += c;
      at += is_doubled ? 1 : 0;
      continue;
    }
    const auto end = text.find('}', at);
    if (end == std::string::npos)
      field.fail("a {{ is never closed; write {{{{ for the character itself");
    parts.emplace_back(vocabulary.parse(text.substr(at + 1, end - at - 1), field));
    parts.emplace_back(std::string());
    at = end;
  }
  return parts;
}

CommandSpec read_command_spec(const Field& implementation, Vocabulary vocabulary) {
  vocabulary.provide(build_folder_name);
  vocabulary.provide("run.seed");
  CommandSpec spec{read_words(
      implementation.require("command", R"(["python3", "bench.py", "{BLOCK}"])"), vocabulary)};
  if (const auto build = implementation.find("build")) spec.build = read_words(*build, vocabulary);
  if (const auto check = implementation.find("check")) spec.check = read_words(*check, vocabulary);
  for (const Field& variable : implementation.members_of("environment")) {
    if (!is_identifier(variable.name()))
      variable.fail("a variable's name takes only letters, digits and _");
    spec.environment.emplace_back(variable.name(), read_template(variable, vocabulary));
  }
  return spec;
}

CommandTiming read_command_timing(const Field& field) {
  const auto output = field.find("output");
  field.allow_only(output ? Strings{"output", "unit", "skip", "runs", "calls"}
                          : Strings{"kernels", "output", "skip", "runs", "calls"});
  const Field pattern = output ? *output : field.require("kernels", "\"^my_kernel\"");
  CommandTiming timing{pattern.string(), output.has_value()};
  try {
    if (Pattern(timing.pattern).groups() == 0 && output)
      pattern.fail("put the figure in brackets, as in \"took ([0-9.]+) ms\"");
  } catch (const std::invalid_argument& error) {
    pattern.fail("{}; give an extended regular expression", error.what());
  }
  if (output) read_unit(field.require("unit", "\"ms\""), timing);
  if (const auto skip = field.find("skip")) timing.skip = read_count(*skip, 0);
  if (const auto runs = field.find("runs")) timing.most_runs = read_count(*runs, 3);
  if (const auto calls = field.find("calls"); calls && calls->is_text()) {
    if (calls->string() != "any") calls->fail("give a whole number, or \"any\"");
    timing.calls_vary = true;
  } else if (calls) {
    timing.calls = read_count(*calls, static_cast<double>(timing.skip) + 1);
  }
  return timing;
}

}  // namespace ksweep
