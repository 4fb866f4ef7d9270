#include "results/failure_groups.hpp"

namespace ksweep {
namespace {

// A detail's first line, without the counts that follow a colon. A compiler's line keeps its whole
// message.
std::string cause_of(const Outcome& outcome) {
  const std::string line = outcome.detail.substr(0, outcome.detail.find('\n'));
  return outcome.status == Status::wrong || outcome.status == Status::excluded
             ? line.substr(0, line.find(": "))
             : line;
}

}  // namespace

std::vector<FailureGroup> failure_groups(const Results& results) {
  std::map<std::pair<Status, std::string>, std::pair<FailureGroup, std::set<std::string>>> by_cause;
  for (std::size_t at = 0; at < results.shapes.size(); ++at) {
    for (const VariantResult& variant : results.shapes[at].variants) {
      const Outcome& outcome = variant.outcome;
      if (outcome.ok() || (outcome.status == Status::excluded && results.shapes[at].winner))
        continue;
      auto& [group, seen] = by_cause[{outcome.status, cause_of(outcome)}];
      if (seen.empty()) group = {outcome, variant.name};
      if (seen.insert(variant.name.text()).second) group.variants.push_back(variant.name.text());
      if (group.shapes.empty() || group.shapes.back() != at) group.shapes.push_back(at);
    }
  }
  std::vector<FailureGroup> groups;
  for (auto& entry : by_cause) groups.push_back(std::move(entry.second.first));
  return groups;
}

}  // namespace ksweep
