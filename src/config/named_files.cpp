#include "config/named_files.hpp"

#include <set>

namespace ksweep {
namespace {

constexpr std::string_view word_ends = " \t\n\"'`=:,;@<>|&()";

// A text with more forms than this is a line of settings, not a file's name.
constexpr std::size_t most_forms = 100'000;

// The text cut at each of `word_ends` outside its expressions, so that a word reads few names.
std::vector<Template> words_in(const Template& text) {
  std::vector<Template> words(1);
  for (const auto& part : text) {
    const auto* literal = std::get_if<std::string>(&part);
    if (literal == nullptr) {
      words.back().push_back(part);
      continue;
    }
    for (std::size_t at = 0; at <= literal->size();) {
      const std::size_t end = std::min(literal->find_first_of(word_ends, at), literal->size());
      words.back().emplace_back(literal->substr(at, end - at));
      if (end < literal->size()) words.emplace_back();
      at = end + 1;
    }
  }
  return words;
}

// All that the text becomes. Nothing where it reads the device, the seed or the build folder.
std::set<std::string> forms_of(const Template& text, const Implementation& implementation,
                               const std::vector<Shape>& shapes) {
  std::set<std::string> names;
  const std::vector<Template> alone = {text};
  for (const Formula* formula : formulas_of(alone)) {
    for (const std::string& name : names_in(formula->expr)) names.insert(name);
  }
  std::map<std::string, Bindings> places;
  for (const Shape& shape : shapes) {
    Bindings read;
    for (const Binding& axis : shape) {
      if (names.contains(axis.name)) read.push_back(axis);
    }
    places.try_emplace(describe(read), read);
    if (read.empty()) break;
  }
  std::vector<const Parameter*> parameters;
  std::size_t combinations = 1;
  for (const Parameter& parameter : implementation.parameters) {
    if (!names.contains(parameter.name)) continue;
    parameters.push_back(&parameter);
    combinations *= parameter.values.size();
    if (combinations * places.size() > most_forms) return {};
  }
  if (places.begin()->second.size() + parameters.size() < names.size()) return {};

  std::set<std::string> forms;
  for (const auto& place : places) {
    Scope scope;
    scope.set_all(place.second);
    for (std::size_t combination = 0; combination < combinations; ++combination) {
      std::size_t rest = combination;
      for (const Parameter* parameter : parameters) {
        scope.set(parameter->name, parameter->values[rest % parameter->values.size()]);
        rest /= parameter->values.size();
      }
      try {
        forms.insert(fill_in(text, scope));
      } catch (const InputError&) {
        continue;  // Either `require` excludes it, or the run reports it.
      }
    }
  }
  return forms;
}

}  // namespace

std::vector<fs::path> paths_in(const std::string& argument, const fs::path& folder) {
  Strings names = {argument, argument.substr(argument.find('=') + 1)};
  for (const Template& word : words_in({argument})) {
    const std::string text = fill_in(word, {});
    names.push_back(text.size() > 2 && text[0] == '-' ? text.substr(2) : text);  // As in -fFILE.
  }
  std::vector<fs::path> paths;
  for (const std::string& name : names) {
    if (!name.empty()) paths.push_back((folder / name).lexically_normal());
  }
  return paths;
}

std::vector<fs::path> named_files(const Kernel& kernel, const std::vector<Shape>& shapes) {
  std::set<fs::path> paths;
  for (const Implementation& one : kernel.implementations) {
    const fs::path folder = fs::canonical(one.program.folder / ".");
    std::vector<Template> texts;
    for (const auto* list : {&one.command.build, &one.command.check, &one.command.command})
      texts.insert(texts.end(), list->begin(), list->end());
    for (const auto& variable : one.command.environment) texts.push_back(variable.second);
    for (const Template& text : texts) {
      std::vector<Template> pieces = words_in(text);
      if (pieces.size() > 1) pieces.push_back(text);
      for (const Template& piece : pieces) {
        for (const std::string& form : forms_of(piece, one, shapes)) {
          for (fs::path& path : paths_in(form, folder)) paths.insert(std::move(path));
        }
      }
    }
  }
  return {paths.begin(), paths.end()};
}

}  // namespace ksweep
