#include "tune/validation.hpp"

#include <algorithm>

#include "model/plan_buffers.hpp"
#include "model/regret.hpp"
#include "results/import/tensors.hpp"
#include "results/verdicts.hpp"
#include "space/baseline.hpp"
#include "space/between.hpp"
#include "space/regions.hpp"
#include "stats/mean.hpp"
#include "stats/weighted.hpp"

namespace ksweep {
namespace {

constexpr std::size_t shapes_made_up = 20;
constexpr std::size_t shapes_from_ranges = 200;

// A large space is only sampled.
bool allows_some_variant(const Space& space, const Scope& shape) {
  constexpr std::uint64_t most_tried = 256;
  Constraints constraints(space, shape);
  for (std::size_t i = 0; i < space.kernel().implementations.size(); ++i) {
    const auto [first, end] = space.range_of(i);
    const std::uint64_t count = end - first;
    for (std::uint64_t tried = 0; tried < std::min(count, most_tried); ++tried) {
      if (constraints.allows(first + (count <= most_tried ? tried : scramble(0, tried) % count)))
        return true;
    }
  }
  return false;
}

// A config may have no meaning at a shape that nobody listed.
bool can_run_at(const Space& space, const Shape& shape, const DeviceFacts& device, bool has_pick) {
  try {
    const Scope scope = program_scope(space.kernel(), shape, device, 0);
    if (!has_pick && !allows_some_variant(space, scope)) return false;
    plan_buffers(space.kernel(), scope);
    check_tensors(space.kernel(), scope, true);
    baseline_at(space, shape, device);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

Validation validate_picks(const Results& results, const PickAt& pick_at, double max_regret,
                          const ShapeFilter& is_judged) {
  const double tick_us = results.environment.tick_us;
  Validation validation{"", max_regret};
  std::vector<Weighted> regrets;
  for (const ShapeResult& shape : results.shapes) {
    if (is_judged && !is_judged(shape)) continue;
    const VariantResult* best = shape.fastest();
    const auto pick = shape.skipped ? std::nullopt : pick_at(shape.shape);
    if (best == nullptr && !pick) continue;
    Validation::Checked& checked =
        validation.shapes.emplace_back(Validation::Checked{shape.shape, pick});
    const VariantResult* picked = pick ? find_in_any_order(shape, *pick) : nullptr;
    if (best == nullptr || picked == nullptr || !picked->time) {
      validation.passed = false;
      continue;
    }
    const double time = picked->time->median;
    const double least = best->time->median;
    const double regret = is_within(time, least, 0, tick_us) ? 0 : regret_of(time, least);
    checked.regret = regret;
    regrets.push_back({regret, shape.weight.value_or(1)});
    validation.worst_regret = std::max(validation.worst_regret, regret);
    validation.passed &= is_within(time, least, max_regret, tick_us);
  }
  validation.passed &= !regrets.empty();
  Mean mean;
  for (const auto& [regret, weight] : regrets) mean.add(regret, weight);
  validation.mean_regret = mean.value();
  if (!regrets.empty()) validation.p95_regret = weighted_quantile(regrets, 0.95);
  if (regrets.size() > 1) validation.mean_interval = bootstrap_mean_interval(regrets);
  return validation;
}

TablePicks::TablePicks(Table table, const fs::path& file, const Sweep& sweep)
    : table_(std::move(table)), file_(file) {
  const Kernel& kernel = sweep.kernel;
  if (!table_.is_of(kernel.name, kernel.default_shape)) {
    throw InputError("{} is a table of {} ({}), but {} sweeps {} ({}); give the table's own sweep",
                     file.string(), table_.kernel, describe(table_.axes), sweep.file.string(),
                     kernel.name, describe(kernel.default_shape));
  }
  table_.add_axes(kernel.default_shape);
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

std::vector<Shape> TablePicks::unseen_shapes(const Sweep& sweep, const DeviceFacts& device,
                                             std::uint64_t seed) const {
  const Kernel& kernel = sweep.kernel;
  std::set<std::string> seen;
  for (const MeasuredShape& measured : table_.devices[device_].shapes)
    seen.insert(describe(in_order_of(kernel.default_shape, measured.shape).value()));
  const auto key = [&](const Shape& shape) {
    return describe(without_conditions(shape, table_.conditions, table_.axes));
  };
  std::vector<Shape> unseen;
  std::copy_if(
      sweep.shapes.begin(), sweep.shapes.end(), std::back_inserter(unseen),
      [&](const Shape& shape) { return sweep.ranges.empty() && !seen.contains(key(shape)); });
  if (!unseen.empty()) return unseen;

  const Space space(kernel);
  const auto takes = [&](const Shape& shape) {
    return seen.insert(key(shape)).second &&
           can_run_at(space, shape, device, at(shape).has_value());
  };
  if (sweep.ranges.empty()) {
    unseen = draw_between(sweep.shapes, kernel.conditions, shapes_made_up, seed, takes);
  } else {
    const Traffic traffic(sweep.ranges);
    // What a table has not seen of small ranges is only their rarest shapes.
    if (traffic.shape_count() < 4 * static_cast<double>(seen.size())) seen.clear();
    std::mt19937_64 random(~seed);
    for (std::size_t draw = 0; draw < most_shapes && unseen.size() < shapes_from_ranges; ++draw) {
      if (Shape shape = traffic.draw(random); takes(shape)) unseen.push_back(std::move(shape));
    }
  }
  if (unseen.empty()) {
    throw InputError(
        "{} has seen every shape of {}, and none lies between them at which the config can run; "
        "name others with --shape",
        file_.string(), sweep.file.string());
  }
  std::sort(unseen.begin(), unseen.end(), comes_before);
  return unseen;
}

Validation TablePicks::validate(const Results& results, double max_regret) const {
  Validation validation = validate_picks(
      results, [this](const Shape& shape) { return at(shape); }, max_regret);
  validation.table = file_.filename();
  return validation;
}

}  // namespace ksweep
