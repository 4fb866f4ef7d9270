#include "targets/native/sanitizer_log.hpp"

#include <fmt/format.h>

#include "support/printable.hpp"

namespace ksweep {
namespace {

// Each report as one line. Its lines start with a row of "=", and further ones are indented.
Strings reports_in(const std::string& log) {
  constexpr std::string_view margin = "========= ";
  constexpr std::size_t most_lines = 5;
  Strings reports;
  std::size_t lines = 0;
  for (const std::string& line : split(log, '\n')) {
    if (!line.starts_with(margin) || trim(line.substr(margin.size())).empty()) continue;
    const std::string text(trim(line.substr(margin.size())));
    if (line[margin.size()] != ' ') {
      reports.push_back(text);
      lines = 1;
    } else if (!reports.empty() && ++lines <= most_lines) {
      reports.back() += " " + text;
    }
  }
  return reports;
}

std::string first_with(const Strings& reports, const Strings& phrases) {
  for (const std::string& report : reports) {
    for (const std::string& phrase : phrases) {
      if (report.find(phrase) != std::string::npos) return without_absolute_paths(report);
    }
  }
  return "";
}

}  // namespace

std::optional<std::string> tool_failure_in(const std::string& log) {
  std::string report = first_with(
      reports_in(log), {"Internal Sanitizer Error", "not supported", "Failed to initialize"});
  return report.empty() ? std::nullopt : std::optional(std::move(report));
}

Certificate not_sanitized(SanitizerTool tool, const std::string& reason) {
  return {.warnings = {fmt::format("was not checked by {}: {}", name_of(tool),
                                   shorten(single_line(reason), 200))}};
}

Certificate sanitizer_verdict(SanitizerTool tool, const Outcome& outcome, const std::string& log) {
  const Strings reports = reports_in(log);
  const std::string check = "under compute-sanitizer's " + name_of(tool);
  if (const auto failure = tool_failure_in(log)) return not_sanitized(tool, *failure);
  const std::string memory_error = first_with(
      reports, {"Invalid __", "Misaligned", "Out-of-range", "Invalid access", "Stack overflow"});
  if (!memory_error.empty()) return {failed_check(check, {Status::wrong, memory_error})};

  const std::string race = first_with(reports, {"Race reported"});
  if (outcome.status == Status::wrong) {
    return {
        failed_check(check, {Status::wrong, outcome.detail + (race.empty() ? "" : "\n" + race)})};
  }
  if (outcome.status == Status::timeout)
    return not_sanitized(tool, "it is too slow there; add a smaller shape, or raise --timeout");
  // The tool's own code takes registers and memory, so a launch can fail that would not otherwise.
  if (!outcome.ok()) return not_sanitized(tool, outcome.detail);
  if (race.empty()) return {};
  return {.warnings =
              {"gave right outputs, but racecheck, which misreads some barriers, saw a hazard: " +
               shorten(race, 300)},
          .has_hazard = true};
}

}  // namespace ksweep
