#include "compile/compiler_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "support/error.hpp"
#include "support/number.hpp"
#include "support/printable.hpp"

namespace ksweep {
namespace {

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

bool is_error_line(const std::string& line) {
  return mentions(line, "error") || mentions(line, "undefined reference") ||
         mentions(line, "cannot find") || mentions(line, "multiple definition");
}

std::int64_t number_before(std::string_view text, std::string_view label) {
  const auto end = text.find(label);
  if (end == std::string_view::npos) return 0;
  const auto start = text.find_last_not_of("0123456789", end - 1) + 1;
  return start < end ? whole_text_as<std::int64_t>(text.substr(start, end - start)).value_or(0) : 0;
}

}  // namespace

std::string error_lines(std::string_view log) {
  Strings lines = split(without_absolute_paths(log), '\n');
  std::erase_if(lines, [](const std::string& line) {
    return trim(line).empty() || line.starts_with("ptxas info") || mentions(line, "stack frame,");
  });
  const auto first = std::find_if(lines.begin(), lines.end(), is_error_line);
  if (first != lines.end()) lines.erase(lines.begin(), first);
  return shorten(join(lines, "\n"), 1500);
}

CompileOutput failed_compile(const CommandResult& result) {
  if (result.timed_out) {
    return {.error = fmt::format("the compiler ran past its limit of {} s", compile_limit_seconds)};
  }
  const std::string lines = error_lines(result.output);
  for (const char* cause : {"No space left on device", "Disk quota exceeded", "File too large",
                            "File size limit exceeded"}) {
    if (mentions(result.output, cause) || result.ending.signal == SIGXFSZ) {
      throw IoError("the compiler cannot write its output; free some space, or set TMPDIR:\n{}",
                    lines);
    }
  }
  if (result.ending.exit_code != 1 || lines.empty()) {
    return {.error =
                fmt::format("the compiler ended with {}\n{}", result.ending.describe(), lines)};
  }
  // These come from the machine's state or from files outside the cache's key.
  constexpr std::array passing_causes = {
      "Killed",          "Terminated",     "internal compiler", "out of memory",
      "Cannot allocate", "cannot execute", "Permission denied", "cannot find",
      "ld returned",     "linker command", "No such file",      "file not found"};
  const bool may_pass =
      std::any_of(passing_causes.begin(), passing_causes.end(),
                  [&](const char* cause) { return mentions(result.output, cause); });
  return {.error = lines, .error_is_final = !may_pass};
}

std::optional<std::string> missing_instruction(std::string_view errors) {
  constexpr std::string_view label = "; error   : ";
  constexpr std::array complaints = {"not supported on .target", "requires .target sm_",
                                     "cannot be compiled for architecture"};
  Strings lines = split(errors, '\n');
  // The last line is ptxas's summary, or was cut short.
  if (lines.size() > 1) lines.pop_back();
  std::optional<std::string> first;
  for (const std::string& line : lines) {
    const auto at = line.find(label);
    if (at == std::string::npos) continue;
    if (std::none_of(complaints.begin(), complaints.end(),
                     [&](const char* complaint) { return mentions(line, complaint); }))
      return std::nullopt;
    if (!first) first = line.substr(at + label.size());
  }
  return first;
}

Strings kernels_in_log(std::string_view log) {
  constexpr std::string_view label = "Compiling entry function '";
  Strings symbols;
  for (auto at = log.find(label); at != std::string_view::npos; at = log.find(label, at)) {
    at += label.size();
    symbols.emplace_back(log.substr(at, log.find('\'', at) - at));
  }
  return symbols;
}

std::optional<Resources> resources_in_log(std::string_view log, const std::string& symbol) {
  const auto start = log.find("Function properties for " + symbol + "\n");
  const auto used = log.find(": Used ", start);
  if (used == std::string_view::npos) return std::nullopt;
  const std::string_view section = log.substr(start, log.find('\n', used) - start);
  return Resources{.registers = number_before(section, " registers"),
                   .spill_store_bytes = number_before(section, " bytes spill stores"),
                   .spill_load_bytes = number_before(section, " bytes spill loads"),
                   .stack_bytes = number_before(section, " bytes stack frame"),
                   .static_shared_bytes = number_before(section, " bytes smem")};
}

}  // namespace ksweep
