#include "python/program_hook.hpp"

#include "python/interpreter.hpp"

namespace ksweep {

ProgramHook::ProgramHook(const std::string& mode, const fs::path& folder) {
  write_atomically(own_.path() / "sitecustomize.py",
#include "sitecustomize.py.inc"
                   , Durability::unsynced);
  write_atomically(own_.path() / "runtime.zip", runtime_archive(), Durability::unsynced);
  const auto theirs = environment_variable("PYTHONPATH");
  environment_ = {
      "PYTHONPATH=" + fs::absolute(own_.path()).string() + (theirs ? ":" + *theirs : ""),
      "KSWEEP_HOOK=" + mode + ":" + fs::absolute(folder).string()};
}

void ProgramHook::limit_launches(double seconds) {
  environment_.push_back(fmt::format("KSWEEP_HOOK_TIMEOUT={}", seconds));
}

std::optional<std::string> ProgramHook::why_idle() const {
  if (fs::exists(own_.path() / "called")) return std::nullopt;
  return "the command called no kernel under triton.autotune with several configs; `ksweep trace` "
         "shows what it launches. Python's -I, -E and -S hide a program from ksweep";
}

std::string ProgramHook::interpreter() const {
  return split(try_read_file(own_.path() / "called").value_or(""), '\n')[0];
}

}  // namespace ksweep
