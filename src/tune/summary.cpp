#include "tune/summary.hpp"

#include <fmt/chrono.h>

#include "expr/print.hpp"
#include "support/digest.hpp"
#include "support/pipes.hpp"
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
  if (launch.pdl) text.pdl = to_text(launch.pdl->expr);
  if (launch.cooperative) text.cooperative = to_text(launch.cooperative->expr);
  return text;
}

// Nothing without git, or outside a repository.
std::optional<std::string> ask_git(const fs::path& folder, Strings arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks"});
  const CommandResult result = run_command({arguments, folder}, 10);
  if (!result.ending.succeeded()) return std::nullopt;
  return std::string(trim(result.output));
}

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
      for (const auto& [key, bound] : spec) bounds[key] = bound.number({});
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
  const auto head = ask_git(folder_of(file), {"rev-parse", "--verify", "HEAD"});
  if (!head || head->find_first_not_of("0123456789abcdef") != std::string::npos) return provenance;
  provenance.commit = *head;
  provenance.dirty =
      ask_git(folder_of(file), {"status", "--porcelain", "--untracked-files=no"}) != "";
  return provenance;
}

}  // namespace

Results describe_run(const Sweep& sweep, Target& target, const TuneOptions& options) {
  Results results;
  const Kernel& kernel = sweep.kernel;
  results.kernel = kernel.name;
  results.default_shape = kernel.default_shape;
  results.conditions = kernel.conditions;
  for (const Binding& parameter : kernel.layout) results.layout.push_back(parameter.name);
  results.verified = options.verify;
  results.certification = target.certification();
  results.environment = target.environment_for(kernel);
  results.search = {name_of(options.strategy), options.budget, options.time_limit_seconds,
                    options.fixed_samples};
  results.implementations = summarise_implementations(kernel);
  results.provenance = provenance_of(sweep.file);
  results.provenance.config_digest = kernel.config_digest;
  results.provenance.source_digest = target.source_digest(kernel);
  results.provenance.seed = options.seed;
  if (kernel.baseline) {
    results.provenance.baseline = kernel.baseline->file.filename();
    results.provenance.baseline_digest = kernel.baseline->digest;
  }
  return results;
}

Journal::Identity identity_of(const Sweep& sweep, const Results& results) {
  Digest shapes;
  for (const Shape& shape : sweep.shapes) shapes.add(describe(shape));
  for (const Region& region : results.ranges)
    shapes.add(fmt::format("{} {} {}", describe(region), region.weight, sweep.shard));
  if (!sweep.only.empty()) shapes.add(sweep.only);
  const auto& [environment, provenance] = std::tie(results.environment, results.provenance);
  return {{"version of ksweep", provenance.version},
          {"config", provenance.config_digest},
          {"sources", provenance.source_digest},
          {"--baseline", provenance.baseline_digest},
          {"shapes", shapes.hex()},
          {"device", environment.device + describe(environment.facts)},
          {"driver or compiler", environment.driver + environment.compiler},
          {"cache mode", environment.cache},
          {"timer", environment.timer},
          {"--seed", std::to_string(provenance.seed)},
          {"--no-verify", std::to_string(static_cast<int>(results.verified))},
          {"--search, --budget or --samples",
           fmt::format("{} {} {}", results.search.strategy, results.search.budget.value_or(0),
                       results.search.fixed_samples)}};
}

}  // namespace ksweep
