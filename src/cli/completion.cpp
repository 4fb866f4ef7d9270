#include <algorithm>

#include "cli/bundled_sweeps.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"

namespace ksweep {
namespace {

bool takes_sweeps(const Subcommand& command) {
  return std::any_of(command.flags.begin(), command.flags.end(),
                     [](const Flag& flag) { return flag.unit == "SWEEP"; });
}

std::string bash_script(const std::vector<Subcommand>& commands) {
  Strings names;
  std::string value_cases;
  std::string flag_cases;
  for (const Subcommand& one : commands) {
    const std::string& command = one.name;
    names.push_back(command);
    Strings all;
    for (const auto& [flag, values] : long_flags(one)) {
      all.push_back(flag);
      if (!values.empty())
        value_cases +=
            fmt::format("    '{} {} '*) words='{}' ;;\n", command, flag, join(values, " "));
    }
    flag_cases += fmt::format("    '{} '*' -'*) words='{}' ;;\n", command, join(all, " "));
    if (takes_sweeps(one))
      flag_cases +=
          fmt::format("    '{0} {0} '*) words=$(\"$1\" completion sweeps); files=1 ;;\n", command);
  }
  return fmt::format(R"sh(_ksweep() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words='' files=''
  if ((COMP_CWORD == 1)); then
    words='{}'
  else
    case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $current" in
{}{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
  if [[ -n $files && ${{#COMPREPLY[@]}} -gt 0 ]]; then
    local IFS=$'\n'
    COMPREPLY+=($(compgen -f -- "$current"))
  fi
}}
complete -o default -o filenames -F _ksweep ksweep
)sh",
                     join(names, " "), value_cases, flag_cases);
}

std::string fish_script(const std::vector<Subcommand>& commands) {
  std::string text;
  for (const Subcommand& one : commands) {
    const std::string& command = one.name;
    text += fmt::format("complete -c ksweep -f -n __fish_use_subcommand -a {}\n", command);
    const std::string start =
        fmt::format("complete -c ksweep -n '__fish_seen_subcommand_from {}'", command);
    if (takes_sweeps(one)) text += start + " -a '(ksweep completion sweeps)'\n";
    for (const auto& [flag, values] : long_flags(one))
      text += fmt::format("{} -l {}{}\n", start, flag.substr(2),
                          values.empty() ? "" : " -x -a '" + join(values, " ") + "'");
  }
  return text;
}

std::string completion_text(const std::string& shell, const std::vector<Subcommand>& commands) {
  if (shell == "sweeps") return join(bundled_sweeps(), "\n") + "\n";
  if (shell == "fish") return fish_script(commands);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") +
         bash_script(commands);
}

}  // namespace

Subcommand completion_subcommand(const std::vector<Subcommand>& all) {
  const auto shell = std::make_shared<std::string>();
  return {"completion",
          "Print a shell's completion script",
          {required(choice_flag("shell", *shell, {"bash", "zsh", "fish", "sweeps"},
                                "A shell; sweeps lists the bundled ones"))},
          [shell, &all] {
            print_data(completion_text(*shell, all));
            return ExitCode::done;
          }};
}

}  // namespace ksweep
