#include "tune/summary.hpp"

#include <fmt/chrono.h>

#include "expr/print.hpp"
#include "support/process.hpp"

namespace ksweep {
namespace {

Strings texts_of(const std::vector<Formula>& formulas) {
  Strings texts;
  for (const Formula& formula : formulas) texts.push_back(to_text(formula.expr));
  return texts;
}

LaunchText text_of(const Launch& launch) {
  LaunchText text{"", texts_of(launch.grid), texts_of(launch.block), texts_of(launch.cluster)};
  for (const EntryPart& part : launch.entry) {
    const auto* name = std::get_if<Formula>(&part);
    if (name == nullptr) {
      text.entry += std::get<std::string>(part);
    } else {
      text.entry += fmt::format("{{{}}}", to_text(name->expr));
    }
  }
  if (launch.shared_memory) text.shared_memory = to_text(launch.shared_memory->expr);
  return text;
}

// Nothing without git, or outside a repository.
std::optional<std::string> ask_git(const fs::path& folder, Strings arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks"});
  const CommandResult result = run_command({arguments, folder}, 10);
  if (!result.ending.succeeded()) return std::nullopt;
  return std::string(trim(result.output));
}

}  // namespace

std::vector<ImplementationSummary> summarise_implementations(const Kernel& kernel) {
  std::vector<ImplementationSummary> summaries;
  for (const Implementation& implementation : kernel.implementations) {
    ImplementationSummary summary{.name = implementation.name,
                                  .require = texts_of(implementation.requirements)};
    for (const auto& [name, values] : implementation.parameters) {
      summary.parameters.emplace_back(name, values);
    }
    for (const Launch& launch : implementation.program.launches) {
      summary.launches.push_back(text_of(launch));
    }
    for (const auto& [buffer, spec] : implementation.own_tolerances) {
      auto& bounds = summary.own_tolerance[kernel.buffers[buffer].name];
      if (spec.rel) bounds["rel"] = *spec.rel;
      if (spec.abs) bounds["abs"] = *spec.abs;
      if (spec.nmse) bounds["nmse"] = *spec.nmse;
    }
    summaries.push_back(std::move(summary));
  }
  return summaries;
}

Provenance provenance_of(const fs::path& file) {
  Provenance provenance;
  provenance.version = KSWEEP_VERSION;
  provenance.date = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
  provenance.sweep = file.filename();
  const auto head = ask_git(file.parent_path(), {"rev-parse", "--verify", "HEAD"});
  if (!head || head->find_first_not_of("0123456789abcdef") != std::string::npos) return provenance;
  provenance.commit = *head;
  provenance.dirty =
      ask_git(file.parent_path(), {"status", "--porcelain", "--untracked-files=no"}) != "";
  return provenance;
}

}  // namespace ksweep
