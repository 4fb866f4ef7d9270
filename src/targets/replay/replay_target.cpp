#include "targets/replay/replay_target.hpp"

#include <algorithm>
#include <set>

namespace ksweep {

ReplayTarget::ReplayTarget(Recording recording) : recording_(std::move(recording)) {
  sweep_.file = recording_.file;
  sweep_.shapes = {recording_.shape};
  Kernel& kernel = sweep_.kernel;
  kernel.name = recording_.kernel;
  Implementation& implementation = kernel.implementations.emplace_back();
  implementation.name = recording_.kernel;
  implementation.program.where = {recording_.file.string(), "recorded"};
  for (std::size_t i = 0; i < recording_.parameters.size(); ++i) {
    std::set<Value> values;
    for (const RecordedVariant& variant : recording_.variants) values.insert(variant.values[i]);
    implementation.parameters.push_back({recording_.parameters[i], {values.begin(), values.end()}});
  }

  const Space space(kernel);
  std::set<VariantId> ids;
  for (const RecordedVariant& variant : recording_.variants) {
    Coordinates coordinates;
    for (const auto& [name, values] : implementation.parameters) {
      const Value& value = variant.values[coordinates.size()];
      coordinates.push_back(std::lower_bound(values.begin(), values.end(), value) - values.begin());
    }
    by_id_[*ids.insert(space.id_at(0, coordinates)).first] = &variant;
  }
  kernel.only_variants.emplace(ids.begin(), ids.end());
}

Environment ReplayTarget::environment() const {
  return {
      .target = "replay", .device = recording_.device, .timer = "recorded", .cache = "recorded"};
}

std::vector<Verdict> ReplayTarget::verify(std::span<const Candidate> candidates) {
  std::vector<Verdict> verdicts;
  for (const Candidate& candidate : candidates) {
    const RecordedVariant& variant = *by_id_.at(candidate.id);
    verdicts.push_back({.outcome = variant.outcome, .recorded_time = variant.time});
  }
  return verdicts;
}

std::vector<Samples> ReplayTarget::sample(std::span<const SampleOrder> /*orders*/) {
  throw std::logic_error("a recorded variant has its time from its verdict, and is never sampled");
}

}  // namespace ksweep
