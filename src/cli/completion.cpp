#include "cli/completion.hpp"

#include <fmt/format.h>

namespace ksweep {
namespace {

std::string bash_script(const std::vector<CompletedCommand>& commands) {
  Strings names;
  std::string value_cases;
  std::string flag_cases;
  for (const auto& [command, flags, takes_sweeps] : commands) {
    names.push_back(command);
    Strings all;
    for (const auto& [flag, values] : flags) {
      all.push_back(flag);
      if (!values.empty())
        value_cases +=
            fmt::format("    '{} {} '*) words='{}' ;;\n", command, flag, join(values, " "));
    }
    flag_cases += fmt::format("    '{} '*' -'*) words='{}' ;;\n", command, join(all, " "));
    if (takes_sweeps)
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

std::string fish_script(const std::vector<CompletedCommand>& commands) {
  std::string text;
  for (const auto& [command, flags, takes_sweeps] : commands) {
    text += fmt::format("complete -c ksweep -f -n __fish_use_subcommand -a {}\n", command);
    const std::string start =
        fmt::format("complete -c ksweep -n '__fish_seen_subcommand_from {}'", command);
    if (takes_sweeps) text += start + " -a '(ksweep completion sweeps)'\n";
    for (const auto& [flag, values] : flags)
      text += fmt::format("{} -l {}{}\n", start, flag.substr(2),
                          values.empty() ? "" : " -x -a '" + join(values, " ") + "'");
  }
  return text;
}

}  // namespace

std::string completion_script(const std::string& shell,
                              const std::vector<CompletedCommand>& commands) {
  if (shell == "fish") return fish_script(commands);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") +
         bash_script(commands);
}

}  // namespace ksweep
