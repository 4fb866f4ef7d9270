#include "space/space.hpp"

#include <algorithm>

namespace ksweep {

Space::Space(const Kernel& kernel, std::uint64_t limit) : kernel_(&kernel), starts_{0} {
  for (const Implementation& implementation : kernel.implementations) {
    double count = 1;
    for (const Parameter& parameter : implementation.parameters) {
      count *= static_cast<double>(parameter.values.size());
    }
    const double total = count + static_cast<double>(size());
    if (total > static_cast<double>(limit)) {
      const Location& where = implementation.program.where;
      Location{where.file, where.key + ".parameters"}.fail(
          "{:.3g} variants are past the limit of {}; list fewer values", total, limit);
    }
    starts_.push_back(static_cast<VariantId>(total));
  }
}

std::size_t Space::implementation_of(VariantId id) const {
  return std::upper_bound(starts_.begin(), starts_.end(), id) - starts_.begin() - 1;
}

Coordinates Space::coordinates(VariantId id) const {
  const std::size_t implementation = implementation_of(id);
  const auto& parameters = kernel_->implementations[implementation].parameters;
  id -= starts_[implementation];
  Coordinates coordinates(parameters.size());
  for (std::size_t i = parameters.size(); i-- > 0;) {
    coordinates[i] = id % parameters[i].values.size();
    id /= parameters[i].values.size();
  }
  return coordinates;
}

VariantId Space::id_at(std::size_t implementation, const Coordinates& coordinates) const {
  const auto& parameters = kernel_->implementations[implementation].parameters;
  VariantId id = 0;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    id = id * parameters[i].values.size() + coordinates[i];
  }
  return starts_[implementation] + id;
}

Candidate Space::candidate(VariantId id) const {
  Candidate candidate{kernel_, &kernel_->implementations[implementation_of(id)], id, {}};
  const Coordinates positions = coordinates(id);
  candidate.parameters.reserve(positions.size());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Parameter& parameter = candidate.implementation->parameters[i];
    candidate.parameters.push_back({parameter.name, parameter.values[positions[i]]});
  }
  return candidate;
}

std::optional<VariantId> Space::find(const VariantName& variant) const {
  const auto& [implementation, parameters] = variant;
  for (std::size_t i = 0; i < kernel_->implementations.size(); ++i) {
    if (kernel_->implementations[i].name != implementation) continue;
    Coordinates coordinates;
    for (const auto& [name, values] : kernel_->implementations[i].parameters) {
      const Value* value = find_value(parameters, name);
      const auto found =
          value == nullptr ? values.end() : std::find(values.begin(), values.end(), *value);
      if (found == values.end()) return std::nullopt;
      coordinates.push_back(found - values.begin());
    }
    return id_at(i, coordinates);
  }
  return std::nullopt;
}

Constraints::Constraints(const Space& space, const Scope& shape) : space_(&space) {
  for (const Implementation& implementation : space.kernel().implementations) {
    Evaluation& evaluation = evaluations_.emplace_back(Evaluation{shape, {}});
    for (const Parameter& parameter : implementation.parameters) {
      evaluation.slots.push_back(evaluation.scope.set(parameter.name, parameter.values[0]));
    }
  }
}

const Formula* Constraints::first_unmet(VariantId id) {
  const std::size_t position = space_->implementation_of(id);
  const Implementation& implementation = space_->kernel().implementations[position];
  if (implementation.requirements.empty()) return nullptr;
  auto& [scope, slots] = evaluations_[position];
  const Coordinates coordinates = space_->coordinates(id);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    scope.at(slots[i]) = implementation.parameters[i].values[coordinates[i]];
  }
  for (const Formula& requirement : implementation.requirements) {
    if (!requirement.holds(scope)) return &requirement;
  }
  return nullptr;
}

bool Constraints::allows(VariantId id) {
  const auto* listed = space_->listed();
  return listed != nullptr ? std::binary_search(listed->begin(), listed->end(), id)
                           : first_unmet(id) == nullptr;
}

std::vector<VariantId> Constraints::enumerate() {
  if (space_->listed() != nullptr) return *space_->listed();
  std::vector<VariantId> allowed;
  for (VariantId id = 0; id < space_->size(); ++id) {
    if (allows(id)) allowed.push_back(id);
  }
  return allowed;
}

}  // namespace ksweep
