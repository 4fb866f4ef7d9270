#include "init/try_draft.hpp"

#include <algorithm>

#include "check/check_sweep.hpp"
#include "init/draft_arguments.hpp"
#include "space/space.hpp"
#include "support/printable.hpp"
#include "support/process.hpp"
#include "targets/registry.hpp"

namespace ksweep {
namespace {

constexpr const char* trial_architecture = "sm_90a";
constexpr std::size_t most_variants_tried = 32;

// The keys whose lines could mend it, the likeliest first.
Strings keys_for(const Problem& problem) {
  const auto says = [&](const char* words) {
    return problem.detail.find(words) != std::string::npos;
  };
  if (says("CompilationError") || says("it returns")) return {"python"};
  if (problem.kind != Problem::Kind::compile_error)
    return {says("args") ? "args" : says("grid") ? "grid" : "block"};
  if (says("No such file") || says("open source file")) return {"include", "source"};
  return {says("entry(") || says("instantiation") ? "entry" : "source"};
}

// The reference stands before the implementation.
std::size_t line_for(const Problem& problem, const Strings& lines) {
  const bool is_reference = problem.variant && problem.variant->implementation == "reference";
  std::size_t found = 0;
  for (const std::string& key : keys_for(problem)) {
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (trim(lines[i]).starts_with("\"" + key + "\":") && (found == 0 || !is_reference))
        found = i + 1;
    }
    if (found > 0) break;
  }
  return found;
}

// A failed instantiation is most often a value that the kernel does not take.
std::string problem_text(const Problem& problem, const Strings& lines,
                         const fs::path& config_file) {
  constexpr std::size_t most_lines = 4;
  std::size_t line = line_for(problem, lines);
  const bool has_parameters = problem.variant && !problem.variant->parameters.empty();
  for (std::size_t i = 0; has_parameters && keys_for(problem)[0] == "entry" && i < lines.size();
       ++i) {
    if (trim(lines[i]).starts_with("\"parameters\":")) line = i + 1;
  }
  Strings detail = split(printable(problem.detail), '\n');
  detail.resize(std::min(detail.size(), most_lines));
  for (std::string& part : detail) part = "    " + shorten(part, 200);
  return fmt::format("{}:{}: fill in this line; {} fails:\n{}", config_file.string(), line,
                     problem.variant ? problem.variant->text() : "every variant",
                     join(detail, "\n"));
}

}  // namespace

DraftTrial try_draft(const fs::path& sweep_file, const fs::path& config_file) {
  const Strings lines = split(try_read_file(config_file).value_or(""), '\n');
  Strings reports;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto at = lines[i].find(unknown_type_words, lines[i].find("// TODO: "));
    if (at != std::string::npos)
      reports.push_back(fmt::format("{}:{}: {}", config_file.string(), i + 1, lines[i].substr(at)));
  }
  DraftTrial trial;
  try {
    const Sweep sweep = read_sweep(sweep_file, target_types());
    const bool is_sampled = Space(sweep.kernel).size() > most_variants_tried;
    CompileCache cache(CompileCache::default_folder(), CompileCache::default_cap_bytes());
    const CheckedSweep checked = check_sweep(
        sweep, trial_architecture,
        {.sample = is_sampled ? most_variants_tried : 0, .jobs = usable_cores()}, cache);
    std::set<std::size_t> named;
    for (const Problem& problem : checked.problems) {
      trial.fails_to_compile |= problem.kind == Problem::Kind::compile_error;
      const bool is_reported = !reports.empty() && keys_for(problem)[0] == "args";
      if (!is_reported && named.insert(line_for(problem, lines)).second)
        reports.push_back(problem_text(problem, lines, config_file));
    }
    for (const std::string& warning : checked.warnings) {
      if (sweep.kernel.implementations[0].program.python) reports.push_back("Fill in " + warning);
    }
    if (reports.empty())
      reports = {fmt::format("{} passes `check` for {}.",
                             is_sampled ? "A sample of the draft" : "The draft",
                             trial_architecture)};
  } catch (const MachineError& error) {
    reports.push_back(fmt::format("The draft could not be checked: {}", error.what()));
  } catch (const InputError& error) {
    reports.push_back(fmt::format("Fill in {}", error.what()));
  }
  trial.report = join(reports, "\n");
  return trial;
}

}  // namespace ksweep
