#include "cli/counters.hpp"

#include "cli/terminal.hpp"
#include "config/counter_sets.hpp"
#include "target/architectures.hpp"
#include "target/cuda/counters.hpp"
#include "worker/worker.hpp"

namespace ksweep {
namespace {

std::string own_architecture() {
  try {
    return fmt::format(
        "sm_{}", make_worker_process(TargetKind::cuda, Timer::events, 1)->device().facts.arch);
  } catch (const Error&) {
    throw MachineError("there is no GPU to ask; name an architecture, as in --arch sm_90");
  }
}

}  // namespace

ExitCode list_counters(const CountersFlags& flags) {
  const std::string chip =
      architecture_named(flags.architecture.empty() ? own_architecture() : flags.architecture).chip;
  const auto matches = [&](const std::string& text) {
    return text.find(flags.pattern) != std::string::npos;
  };
  std::vector<Strings> rows = {{"set", "name in results", "metric"}};
  for (const auto set :
       {CounterSet::memory, CounterSet::compute, CounterSet::occupancy, CounterSet::stalls}) {
    for (const auto& [name, metric] : resolve_counters(chip, {name_of(set)})) {
      if (matches(name_of(set)) || matches(name) || matches(metric))
        rows.push_back({name_of(set), name, metric});
    }
  }
  std::string text = rows.size() > 1 ? format_table(rows, "lll") + "\n" : "";
  std::size_t listed = 0;
  for (const auto& [name, meaning] : list_metrics(chip)) {
    if (!matches(name) && !matches(meaning)) continue;
    text += meaning.empty() ? name + "\n" : fmt::format("{:<60}  {}\n", name, single_line(meaning));
    ++listed;
  }
  print_output(fmt::format("{}{} of {}\n", text, count_of(listed, "metric"), chip));
  return ExitCode::done;
}

}  // namespace ksweep
