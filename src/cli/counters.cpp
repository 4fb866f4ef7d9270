#include "device/cupti/counters.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "device/architectures.hpp"
#include "model/counter_sets.hpp"
#include "support/printable.hpp"
#include "worker/client/worker.hpp"

namespace ksweep {
namespace {

struct CountersFlags {
  std::string pattern;
  std::string architecture;
};

std::int64_t own_architecture_number() {
  try {
    return query_gpu().facts.arch;
  } catch (const Error&) {
    throw MachineError("there is no GPU to ask; name an architecture, as in --arch sm_90");
  }
}

const Architecture& own_architecture() {
  const std::int64_t number = own_architecture_number();
  if (const Architecture* known = find_architecture(number)) return *known;
  throw MachineError("{}", unknown_architecture_text(number));
}

ExitCode list_counters(const CountersFlags& flags) {
  const std::string chip =
      (flags.architecture.empty() ? own_architecture() : architecture_named(flags.architecture))
          .chip;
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

}  // namespace

Subcommand counters_subcommand() {
  const auto given = std::make_shared<CountersFlags>();
  return make_subcommand(
      "counters", "List a GPU's hardware counters", given,
      {
          text_flag("pattern", given->pattern, "TEXT", "Only those that mention this"),
          text_flag("--arch", given->architecture, "sm_90", "Default: this machine's GPU"),
      },
      list_counters);
}

}  // namespace ksweep
