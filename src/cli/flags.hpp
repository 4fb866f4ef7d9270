#pragma once

#include <functional>
#include <memory>

#include "support/error.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

// Commands describe their flags as data, so that only command_line.cpp compiles CLI11.
namespace ksweep {

/// A flag, or a positional argument when `names` has no dash.
struct Flag {
  using Take = std::function<void(const std::string&)>;

  std::string names;  ///< As in "-o,--output".
  std::string unit;   ///< Stands for the value in --help. A switch has no unit and no choices.
  std::string help;
  Take take;  ///< Called for each value. Throws InputError.
  Strings choices{};
  int values = 1;  ///< How many follow the name.
  bool is_repeatable = false;
  bool is_required = false;
  std::string group{};  ///< Its heading in --help, where that is not "Options".

  bool is_switch() const { return unit.empty() && choices.empty(); }
  bool is_positional() const { return !names.starts_with('-'); }
  std::string long_name() const { return split(names, ',').back(); }
};

using Flags = std::vector<Flag>;

struct Subcommand {
  std::string name;
  std::string summary;
  Flags flags;
  std::function<ExitCode()> run;  ///< Called once the flags have taken their values.
  std::string footer{};
  /// Removes, before parsing, the words that are meant for another program.
  std::function<void(Strings&)> take_foreign_words{};
};

/// Each name that starts with two dashes, --help too, with the values that it is limited to.
std::vector<std::pair<std::string, Strings>> long_flags(const Subcommand& command);

Flag switch_flag(const std::string& names, bool& value, const std::string& help);
Flag text_flag(const std::string& names, std::string& value, const std::string& unit,
               const std::string& help);
Flag list_flag(const std::string& names, Strings& values, const std::string& unit,
               const std::string& help);
Flag choice_flag(const std::string& names, std::string& value, Strings choices,
                 const std::string& help);
Flag required(Flag flag);

/// All lists, one after the other.
Flags joined(std::initializer_list<Flags> lists);

/// Stricter than CLI11's conversion, which takes "nan", wraps "-1" and reads "010" as octal.
template <typename Number>
Flag number_flag(const std::string& names, Number& value, std::type_identity_t<Number> least,
                 std::type_identity_t<Number> most, const std::string& unit,
                 const std::string& help) {
  return {names, unit, help, [&value, least, most, names](const std::string& text) {
            const auto number = whole_text_as<Number>(text);
            if (!number || !(*number >= least && *number <= most)) {
              throw InputError("{} {}: give {} from {} to {}", names, text,
                               std::is_integral_v<Number> ? "a whole number" : "a number", least,
                               most);
            }
            value = *number;
          }};
}

/// Reads "2%", or the same as a fraction. Throws InputError that names the flag.
double read_share(const std::string& flag, const std::string& text);

template <typename Share>
Flag share_flag(const std::string& names, Share& value, const std::string& help) {
  return {names, "PERCENT", help,
          [&value, names](const std::string& text) { value = read_share(names, text); }};
}

/// Has `command` take the words after "--" as another program's. `example` is a whole command line.
void take_program(Subcommand& command, Strings& words, const std::string& example);

/// A command that keeps its flags' values in an `Arguments`.
template <typename Arguments>
Subcommand make_subcommand(const std::string& name, const std::string& summary,
                           const std::shared_ptr<Arguments>& given, Flags flags,
                           ExitCode (*act)(const Arguments&)) {
  return {name, summary, std::move(flags), [given, act] { return act(*given); }};
}

}  // namespace ksweep
