#include "python/interpreter.hpp"

#include <fmt/format.h>

#include <mutex>

#include "support/embedded_file.hpp"

KSWEEP_EMBED_FILE(ksweep_python_runtime, KSWEEP_PYTHON_RUNTIME);

namespace ksweep {
namespace {

std::mutex choosing;
std::optional<std::string> chosen;

}  // namespace

void use_python_interpreter(const std::string& path) {
  const std::lock_guard lock(choosing);
  chosen = path;
}

std::string python_interpreter() {
  const std::lock_guard lock(choosing);
  if (chosen) return *chosen;
  return environment_variable("KSWEEP_PYTHON").value_or("python3");
}

std::string_view runtime_archive() { return {&ksweep_python_runtime, &ksweep_python_runtime_end}; }

Strings python_command(int archive, const Strings& arguments) {
  // The empty entry is the working folder, whose files could stand in for a config's own.
  // The archive moves out of the way of the descriptors that a forked process is given.
  const std::string start = fmt::format(
      "import os, sys; os.dup2({}, 99); sys.path[:] = ['/proc/self/fd/99', *filter(None, "
      "sys.path)]; "
      "from _runtime.main import main; main()",
      archive);
  Strings words = {python_interpreter(), "-B", "-u", "-c", start};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

}  // namespace ksweep
