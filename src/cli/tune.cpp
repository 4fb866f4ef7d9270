#include <nlohmann/json.hpp>
#include <thread>
#include "cli/program_tuner.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "python/interpreter.hpp"
#include "python/program_hook.hpp"
#include "python/python_process.hpp"
#include "trace/injector.hpp"

namespace ksweep {
namespace {

struct TuneFlags {
  std::string folder;
  Strings command;
  bool widen = false;
  DeviceFlags device;
};

// The trace gives each kernel's share of the GPU's time. Tuning does without one.
int run_traced(const Command& command, Trace& trace) {
  std::optional<Injector> injector;
  try {
    injector.emplace(TraceOptions());
  } catch (const MachineError&) {
    return run_in_foreground(command).code();
  }
  const int code = run_in_foreground(injector->traced(command)).code();
  trace = injector->read();
  return code;
}

// Only the program's own interpreter can read what it saved.
void use_interpreter_of(const ProgramHook& hook) { use_python_interpreter(hook.interpreter()); }

void compile_ahead(const std::stop_token& stop, const ProgramHook& hook, const TuneFlags& flags) {
  while (!stop.stop_requested() && hook.interpreter().empty())
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  if (stop.stop_requested()) return;
  use_interpreter_of(hook);
  // The sweeps' processes are forked from the same one, and so have Triton at once too.
  PythonStart start = compiling_process();
  start.imports.emplace_back("triton");
  try {
    PythonProcess(start).ask(
        {{"ask", "compile_ahead"}, {"folder", flags.folder}, {"jobs", flags.device.compile_jobs()}},
        stop);
  } catch (const std::exception&) {
    // It never answers. The sweeps compile what it has left.
  }
}

// A failure of the command itself comes before one of ours.
ExitCode tune_program(const TuneFlags& flags) {
  const fs::path folder = flags.folder;
  if (fs::exists(folder) && !fs::is_directory(folder))
    throw InputError("-o {}: it names a folder, but this is a file; choose another", flags.folder);
  ensure_writable(folder / "ksweep_tables.json");
  ProgramHook hook("tune", folder);
  hook.limit_launches(flags.device.launch_limit_seconds(usual_launch_limit_seconds));
  Trace trace;
  std::jthread compiling(compile_ahead, std::cref(hook), std::cref(flags));
  const auto code = static_cast<ExitCode>(run_traced(hook.hooked(flags.command), trace));
  compiling = {};
  if (const auto why = hook.why_idle()) {
    print_note("warning: " + *why);
    return code;
  }
  use_interpreter_of(hook);
  const ExitCode tuned = tune_saved_calls(folder, flags.widen, flags.device, trace);
  return code != ExitCode::done ? code : tuned;
}

}  // namespace

Subcommand tune_subcommand() {
  const auto given = std::make_shared<TuneFlags>();
  Flags device = given->device.flags();
  std::erase_if(device, [](const Flag& flag) {
    return flag.long_name() == "--shape" || flag.long_name() == "--no-verify";
  });
  const Flags own = {
      required(text_flag("-o,--output", given->folder, "DIR",
                         "Folder for results and tables; an earlier one is added to")),
      switch_flag("--widen", given->widen, "Also try other num_warps and num_stages"),
      given->device.sanitize_flag()};
  Subcommand command = make_subcommand("tune", "Tune a program's kernels under triton.autotune",
                                       given, joined({own, device}), tune_program);
  take_program(command, given->command, "ksweep tune -o tuned -- python3 bench.py");
  return command;
}

}  // namespace ksweep
