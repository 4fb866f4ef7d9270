#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include "cli/subcommands.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

CLI::Validator one_of(const Strings& names) {
  return {[names](const std::string& given) {
            if (std::find(names.begin(), names.end(), given) != names.end()) return std::string();
            return fmt::format("unknown value \"{}\"; {}", given, suggest(given, names));
          },
          join(names, "|")};
}

CLI::Option* add_option(CLI::App& parser, const Flag& flag) {
  if (flag.is_switch())
    return parser.add_flag_callback(
        flag.names, [&flag] { flag.take(""); }, flag.help);
  if (!flag.is_repeatable && flag.values == 1)
    return parser.add_option_function<std::string>(flag.names, flag.take, flag.help);
  const auto take_each = [&flag](const Strings& values) {
    std::for_each(values.begin(), values.end(), flag.take);
  };
  CLI::Option* option = parser.add_option_function<Strings>(flag.names, take_each, flag.help);
  if (flag.values > 1) option->expected(flag.values);
  // Otherwise a flag would swallow the positional arguments that follow its value.
  return option->allow_extra_args(flag.is_positional());
}

void add_flag(CLI::App& parser, const Flag& flag) {
  CLI::Option* option = add_option(parser, flag)->required(flag.is_required);
  if (!flag.unit.empty()) option->type_name(flag.unit);
  if (!flag.choices.empty()) option->check(one_of(flag.choices));
  if (!flag.group.empty()) option->group(flag.group);
}

const Subcommand& command_named(const std::string& name, const std::vector<Subcommand>& commands) {
  Strings known;
  for (const Subcommand& command : commands) {
    if (command.name == name) return command;
    known.push_back(command.name);
  }
  throw InputError("unknown command \"{}\"; {}", name, suggest(name, known));
}

// CLI11 would only list what it did not expect, with no suggestion.
void refuse_unknown_flags(const Subcommand& command, const Strings& arguments) {
  Strings known;
  for (const auto& [name, choices] : long_flags(command)) known.push_back(name);
  for (const std::string& argument : arguments) {
    if (argument == "--") return;
    const std::string flag = argument.substr(0, argument.find('='));
    if (flag.starts_with("--") && std::find(known.begin(), known.end(), flag) == known.end()) {
      throw InputError("unknown flag {}; {}", flag, suggest(flag, known));
    }
  }
}

}  // namespace

ExitCode run_command_line(Strings arguments) {
  std::vector<Subcommand> commands = {
      init_subcommand(),    check_subcommand(),    run_subcommand(),   export_subcommand(),
      compare_subcommand(), report_subcommand(),   bench_subcommand(), replay_subcommand(),
      trace_subcommand(),   tune_subcommand(),     apply_subcommand(), submit_subcommand(),
      merge_subcommand(),   counters_subcommand(), doctor_subcommand()};
  commands.push_back(completion_subcommand(commands));
  if (!arguments.empty() && !arguments[0].starts_with('-')) {
    const Subcommand& named = command_named(arguments[0], commands);
    if (named.take_foreign_words) named.take_foreign_words(arguments);
    refuse_unknown_flags(named, arguments);
  }

  CLI::App app("Benchmark and autotune GPU kernels.", "ksweep");
  app.set_version_flag("--version", "ksweep " KSWEEP_VERSION);
  app.require_subcommand(1);
  for (const Subcommand& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary)->footer(command.footer);
    for (const Flag& flag : command.flags) add_flag(parser, flag);
  }
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw InputError("{}\nSee ksweep --help.", error.what());
    app.exit(error);
    return ExitCode::done;
  }
  return command_named(app.get_subcommands().at(0)->get_name(), commands).run();
}

}  // namespace ksweep
