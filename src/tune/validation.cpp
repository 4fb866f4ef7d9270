#include "tune/validation.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "model/regret.hpp"
#include "space/neighbours.hpp"
#include "space/space.hpp"
#include "stats/mean.hpp"

namespace ksweep {
namespace {

constexpr std::size_t shapes_made_up = 20;
constexpr int most_rounds_of_drawing = 200;

}  // namespace

TablePicks::TablePicks(Table table, const fs::path& file, const Sweep& sweep)
    : table_(std::move(table)), file_(file), sweep_(&sweep) {
  const Kernel& kernel = sweep.kernel;
  if (table_.kernel != kernel.name || !in_order_of(table_.axes, kernel.default_shape)) {
    throw InputError("{} is a table of {} ({}), but {} sweeps {} ({}); give the table's own sweep",
                     file.string(), table_.kernel, describe(table_.axes), sweep.file.string(),
                     kernel.name, describe(kernel.default_shape));
  }
  const Space space(kernel);
  for (DeviceTable& device : table_.devices) {
    for (TableVariant& variant : device.variants) {
      const auto id = space.find(variant.name);
      if (!id || space.candidate(*id).parameters.size() != variant.name.parameters.size()) {
        throw InputError("{} picks {}, which {} does not have; run the sweep and export again",
                         file.string(), variant.name.text(), kernel.where.file);
      }
      variant.name.parameters = space.candidate(*id).parameters;
    }
  }
}

std::optional<std::string> TablePicks::use_device(const std::string& name) {
  const DeviceTable* chosen = table_.find_or_only(name);
  if (chosen == nullptr) {
    Strings names;
    for (const DeviceTable& device : table_.devices) names.push_back(device.environment.device);
    throw InputError("{} holds {}, but not {}; export it with results from this device",
                     file_.string(), join(names), name);
  }
  device_ = chosen - table_.devices.data();
  if (chosen->environment.device == name) return std::nullopt;
  return fmt::format("{} was measured on {}, and this is {}", file_.string(),
                     chosen->environment.device, name);
}

std::optional<VariantName> TablePicks::at(const Shape& shape) const {
  return table_.pick_at(table_.devices[device_], shape);
}

std::vector<Shape> TablePicks::unseen_shapes(std::uint64_t seed) const {
  std::set<std::string> seen;
  for (const MeasuredShape& measured : table_.devices[device_].shapes) {
    seen.insert(describe(in_order_of(sweep_->kernel.default_shape, measured.shape).value()));
  }
  const std::vector<Shape>& given = sweep_->shapes;
  std::vector<Shape> unseen;
  std::copy_if(given.begin(), given.end(), std::back_inserter(unseen), [&](const Shape& one) {
    return !seen.contains(describe(without_conditions(one, table_.conditions, table_.axes)));
  });
  if (!unseen.empty()) return unseen;

  std::mt19937_64 random(seed);
  std::vector<Step> gaps = steps_between(given);
  std::shuffle(gaps.begin(), gaps.end(), random);
  for (int round = 0; round < most_rounds_of_drawing; ++round) {
    for (const auto& [axis, low, high] : gaps) {
      const auto* from = std::get_if<std::int64_t>(&given[low][axis].value);
      if (from == nullptr || unseen.size() == shapes_made_up) continue;
      Shape shape = given[low];
      shape[axis].value = std::uniform_int_distribution(
          *from, std::get<std::int64_t>(given[high][axis].value))(random);
      if (seen.insert(describe(without_conditions(shape, table_.conditions, table_.axes))).second)
        unseen.push_back(shape);
    }
  }
  if (unseen.empty()) {
    throw InputError(
        "{} has seen every shape of {}, and none lies between them; name others with --shape",
        file_.string(), sweep_->file.string());
  }
  std::sort(unseen.begin(), unseen.end(), comes_before);
  return unseen;
}

Validation TablePicks::validate(const Results& results, double max_regret) const {
  Validation validation{file_.filename(), max_regret};
  Mean regrets;
  for (const ShapeResult& shape : results.shapes) {
    const VariantResult* best = shape.fastest();
    const auto pick = shape.skipped ? std::nullopt : at(shape.shape);
    if (best == nullptr && !pick) continue;
    Validation::Checked& checked =
        validation.shapes.emplace_back(Validation::Checked{shape.shape, pick});
    const VariantResult* picked = pick ? shape.find(*pick) : nullptr;
    if (best == nullptr || picked == nullptr || !picked->time) {
      validation.passed = false;
      continue;
    }
    checked.regret = regret_of(picked->time->median, best->time->median);
    regrets.add(*checked.regret, shape.weight.value_or(1));
    validation.worst_regret = std::max(validation.worst_regret, *checked.regret);
    validation.passed &= is_within(picked->time->median, best->time->median, max_regret,
                                   results.environment.tick_us);
  }
  validation.mean_regret = regrets.value();
  validation.passed &= regrets.count() > 0;
  return validation;
}

}  // namespace ksweep
