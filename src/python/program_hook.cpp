#include "python/program_hook.hpp"

#include <set>

#include "python/interpreter.hpp"

namespace ksweep {

ProgramHook::ProgramHook(const std::string& mode, const fs::path& folder)
    : calls_(folder / "ksweep_calls") {
  write_atomically(own_.path() / "sitecustomize.py",
#include "sitecustomize.py.inc"
                   , Durability::unsynced);
  write_atomically(own_.path() / "runtime.zip", runtime_archive(), Durability::unsynced);
  const auto theirs = environment_variable("PYTHONPATH");
  environment_ = {
      "PYTHONPATH=" + fs::absolute(own_.path()).string() + (theirs ? ":" + *theirs : ""),
      "KSWEEP_HOOK=" + mode + ":" + fs::absolute(folder).string()};
}

std::optional<std::string> ProgramHook::why_idle() const {
  if (fs::exists(own_.path() / "called")) return std::nullopt;
  return "the command called no kernel under triton.autotune with several configs; `ksweep trace` "
         "shows what it launches. Python's -I, -E and -S hide a program from ksweep";
}

// python/ksweep/_runtime/crashes.py leaves these files, in folders named KERNEL.DIGEST.
Strings ProgramHook::crashes() const {
  if (!fs::exists(calls_)) return {};
  const std::string prefix = "launching." + own_.path().filename().string();
  std::set<std::string> found;
  for (const fs::path& file : fs::recursive_directory_iterator(calls_)) {
    if (file.stem() == prefix) {
      found.insert(file.parent_path().stem().string() + " with " +
                   try_read_file(file).value_or(""));
    }
  }
  return {found.begin(), found.end()};
}

std::string ProgramHook::interpreter() const {
  return split(try_read_file(own_.path() / "called").value_or(""), '\n')[0];
}

}  // namespace ksweep
