#include "compile/parameter_passing.hpp"

#include <algorithm>

namespace ksweep {
namespace {

enum class Passing { none, macro, file_macro, constant };

// System headers use many short words. One that the config reads too must look like their option.
bool is_option_of_system(const LooseParameter& parameter, const NameUse& system) {
  if (!system.tests && !system.reads) return false;
  const bool has_lower_case = std::any_of(parameter.name.begin(), parameter.name.end(),
                                          [](char c) { return c >= 'a' && c <= 'z'; });
  return !parameter.is_read_by_config || (!system.declares && (system.tests || !has_lower_case));
}

Passing passing_for(const LooseParameter& parameter, const Mentions& mentions) {
  const auto& [in_flags, source, headers, system] = mentions;
  const bool user_declares = source.declares || headers.declares;
  const bool is_declared = user_declares || system.declares;
  const bool system_wants = is_option_of_system(parameter, system);
  if (in_flags || headers.tests || (source.tests && source.declares) ||
      (system.tests && system_wants && !user_declares))
    return Passing::macro;
  // A type or other text cannot be a constant.
  const Passing for_all_files = parameter.is_number ? Passing::constant : Passing::macro;
  if (source.reads || source.tests) {
    return is_declared && (parameter.is_number || !headers.reads) ? Passing::file_macro
                                                                  : Passing::macro;
  }
  if (!is_declared) return headers.reads || system_wants ? Passing::macro : Passing::none;
  if (headers.reads && !user_declares) return for_all_files;
  if (parameter.is_read_by_config) return Passing::none;
  // A file may declare the name in one scope and read the parameter in another.
  if (source.declares || headers.reads) return for_all_files;
  return parameter.is_number && (headers.declares || system_wants) ? Passing::constant
                                                                   : Passing::none;
}

}  // namespace

Mentions mentions_in(const SourceScan& scan, const std::string& name) {
  const NameUse in_flags = use_of(name, scan.flags_text);
  Mentions mentions{.in_flags = in_flags.reads || in_flags.declares};
  for (const SharedText& text : scan.user_texts)
    (&text == scan.user_texts.data() ? mentions.source : mentions.headers).add(use_of(name, *text));
  for (const SharedText& text : scan.system_texts) mentions.system.add(use_of(name, *text));
  return mentions;
}

bool pass_parameter(const LooseParameter& parameter, const Mentions& mentions, Unit& unit) {
  const Passing passing = passing_for(parameter, mentions);
  if (passing == Passing::none) return false;
  const std::string definition = parameter.name + "=" + parameter.value;
  if (passing == Passing::macro) unit.macros.push_back(definition);
  if (passing == Passing::file_macro) unit.file_macros.push_back(definition);
  if (passing == Passing::constant || (passing == Passing::file_macro && mentions.headers.reads))
    unit.constants.push_back(definition);
  return true;
}

}  // namespace ksweep
