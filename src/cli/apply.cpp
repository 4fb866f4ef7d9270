#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "config/field.hpp"
#include "python/program_hook.hpp"

#include <nlohmann/json.hpp>

namespace ksweep {
namespace {

struct ApplyFlags {
  std::string folder;
  Strings command;
};

// Returns the command's own exit code.
ExitCode apply_picks(const ApplyFlags& flags) {
  const fs::path listing = fs::path(flags.folder) / "ksweep_tables.json";
  if (!fs::exists(listing))
    throw InputError("{}: it has no ksweep_tables.json; name a folder that `ksweep tune` wrote",
                     flags.folder);
  const Json root = read_json_file(listing);
  check_format(Field(root, listing).require("format", "1"));
  const ProgramHook hook("apply", flags.folder);
  const int code = run_in_foreground(hook.hooked(flags.command)).code();
  if (const auto why = hook.why_idle()) print_note("warning: " + *why);
  return static_cast<ExitCode>(code);
}

}  // namespace

Subcommand apply_subcommand() {
  const auto given = std::make_shared<ApplyFlags>();
  Subcommand command = make_subcommand(
      "apply", "Run a program with the picks of `ksweep tune`", given,
      {required(text_flag("folder", given->folder, "DIR", "What `ksweep tune` wrote"))},
      apply_picks);
  take_program(command, given->command, "ksweep apply tuned -- python3 serve.py");
  return command;
}

}  // namespace ksweep
