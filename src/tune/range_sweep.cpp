#include "tune/range_sweep.hpp"

#include <algorithm>
#include <cmath>

#include "search/contenders.hpp"
#include "search/shape_chooser.hpp"
#include "support/error.hpp"
#include "support/printable.hpp"
#include "support/signals.hpp"
#include "tune/contender_certification.hpp"
#include "tune/device_threads.hpp"
#include "tune/range_results.hpp"
#include "tune/runnable.hpp"
#include "tune/shape_tuner.hpp"
#include "tune/summary.hpp"

namespace ksweep {
namespace {

/// One part of the sweep. It ends at its share of the time or of the ranges' shapes.
struct Stage {
  std::string_view name;
  double time_share;
  double shape_share;
  std::size_t least_shapes;
  std::size_t most_shapes;
  std::size_t most_samples;
};

constexpr Stage survey = {"trying all variants", 0.2, 0.4, 8, 400, 8};
constexpr Stage hold_out = {"holding shapes out", 0.15, 0.2, 8, 300, 16};
// It takes all the time that is left, and its share even when compiling has used that up.
constexpr Stage exploration = {"trying the contenders", 0.25, 1, 8, 4000, 3};

// For fitting, counters and writing.
constexpr double closing_share = 0.15;

// A few more than a table takes, so that its fit has a choice.
constexpr std::size_t most_contenders = 28;
constexpr std::size_t most_strict_contenders = 6;
constexpr std::size_t most_baselines = 8;

// In a larger space, "all variants" means a search.
constexpr std::uint64_t most_combinations_surveyed = 20'000;
constexpr std::size_t usual_budget = 200;

class RangeSchedule {
 public:
  RangeSchedule(const Sweep& sweep, Target& target, const TuneOptions& options,
                const SweepServices& services, std::span<const DeviceSlot> other_slots)
      : sweep_(&sweep),
        target_(&target),
        options_(options),
        services_(services),
        space_(sweep.kernel),
        seconds_(options.time_limit_seconds.value_or(usual_range_seconds)),
        deadline_(services.ledger, (1 - closing_share) * seconds_),
        slots_({&target, &services.ledger}, other_slots),
        chooser_(sweep.ranges, options.seed * most_shards + sweep.shard) {
    options_.time_limit_seconds = seconds_;
    if (!options_.budget && space_.listable() > most_combinations_surveyed)
      options_.budget = usual_budget;
    if (options_.budget && options_.strategy != Strategy::random)
      options_.strategy = Strategy::model;
    if (!options_.budget && options_.strategy != Strategy::exhaustive)
      options_.strategy = Strategy::race;
  }

  Results run() {
    resume();
    if (held_out_ == 0) run_stage(survey, results_.shapes.size());
    if (surveyed_ + held_out_ == results_.shapes.size()) run_stage(hold_out, held_out_);
    settle_contenders();
    const Deadline end = deadline_.at_least(exploration.time_share * seconds_);
    while (!contenders_.empty() && !explore(end)) settle_contenders();
    if (results_.shapes.empty()) {
      throw InputError(
          "{}: shapes: no variant meets \"require\" at any shape that was drawn; give the ranges a "
          "\"step\", or widen them",
          sweep_->file.string());
    }
    const auto phase = services_.ledger.phase("fitting");
    conclude_ranges(results_);
    return std::move(results_);
  }

 private:
  using Lock = DeviceThreads::Lock;

  // Shapes are in the order of the stages, so a resumed run knows where it stopped.
  void resume() {
    const auto phase = services_.ledger.phase("planning");
    results_ = describe_run(*sweep_, *target_, options_);
    results_.ranges = sweep_->ranges;
    Journal::Contents resumed = services_.journal.open(identity_of(*sweep_, results_));
    results_.environment.tick_us = resumed.tick_us;
    for (auto& [position, shape] : resumed.shapes) {
      chooser_.claim(shape.shape);
      take_in(std::move(shape), held_out_ == 0);
      if (position + 1 != results_.shapes.size()) save(results_.shapes.size() - 1);
    }
    for (const VariantId id : faulty_) chooser_.forget(id);
    const TuneOptions options = options_at(survey);
    for (const Shape& corner : sweep_->shapes) {
      throw_if_interrupted();
      ShapeTuner(space_, corner, *target_, options, services_.ledger).announce();
    }
    services_.progress.begin({1}, 0);
  }

  TuneOptions options_at(const Stage& stage) const {
    TuneOptions options = options_;
    options.time_limit_seconds.reset();
    if (options.strategy != Strategy::exhaustive) options.most_samples = stage.most_samples;
    return options;
  }

  void condemn(VariantId id) {
    if (faulty_.insert(id).second) chooser_.forget(id);
  }

  void note_faults(const ShapeResult& shape) {
    for (const VariantResult& variant : shape.variants) {
      if (is_fault(variant.outcome.status)) condemn(space_.find(variant.name).value());
    }
  }

  void take_in(ShapeResult shape, bool is_survey) {
    held_out_ += shape.held_out ? 1 : 0;
    surveyed_ += is_survey && !shape.held_out ? 1 : 0;
    listed_variants_ += shape.variants.size();
    has_worked_ = has_worked_ || shape.winner;
    if (!shape.held_out) chooser_.observe(shape.shape, losses_at(shape, space_), is_survey);
    note_faults(shape);
    results_.shapes.push_back(std::move(shape));
  }

  void save(std::size_t shape) {
    throw_if_interrupted();
    services_.journal.record(shape, results_.shapes[shape], results_.environment.tick_us);
  }

  // Without `wanted`, or where none of them works, all variants are tried but the faulty. Nothing
  // where no variant can run: `require` may cut a part off the ranges.
  std::optional<ShapeResult> measure(const Shape& shape, const Stage& stage,
                                     std::optional<std::set<VariantId>> wanted, std::size_t slot,
                                     Lock& lock) {
    services_.progress.begin_chosen_shape(stage.name, results_.shapes.size(),
                                          deadline_.seconds_left());
    const TuneOptions options = options_at(stage);
    Target& target = *slots_[slot].target;
    const std::vector<VariantId> seeds =
        options.budget ? best_so_far(*options.budget / 2) : std::vector<VariantId>();
    const std::set<VariantId> faulty = faulty_;
    ShapeResult result = unlocked(lock, [&]() -> ShapeResult {
      try {
        ShapeTuner tuner(space_, shape, target, options, *slots_[slot].ledger);
        if (const auto baseline = tuner.baseline();
            wanted && baseline && !faulty.contains(*baseline))
          wanted->insert(*baseline);
        ShapeResult some = wanted ? tuner.try_only(*wanted) : ShapeResult();
        if (some.winner || some.skipped) return some;
        return options.budget ? tuner.search(seeds, *options.budget, Deadline())
                              : tuner.try_all_but(faulty);
      } catch (const InputError& error) {
        // Where nothing has worked yet, the config is at fault, and not the shape.
        if (!has_worked_) throw;
        return {shape, single_line(without_absolute_paths(error.what()))};
      }
    });
    throw_if_interrupted();
    results_.environment.tick_us =
        std::max(results_.environment.tick_us, target.environment().tick_us);
    const auto is_excluded = [](const VariantResult& one) {
      return one.outcome.status == Status::excluded;
    };
    if (!result.skipped && std::all_of(result.variants.begin(), result.variants.end(), is_excluded))
      return std::nullopt;
    const auto is_contender = [&](const VariantResult& one) {
      return one.time && contenders_.contains(space_.find(one.name).value());
    };
    if (wanted && result.winner &&
        std::none_of(result.variants.begin(), result.variants.end(), is_contender))
      needed_.insert(space_.find(result.winner->name).value());
    result.held_out = &stage == &hold_out;
    return result;
  }

  void visit(const Shape& shape, const Stage& stage, std::optional<std::set<VariantId>> wanted,
             std::size_t slot, Lock& lock) {
    std::optional<ShapeResult> result = measure(shape, stage, std::move(wanted), slot, lock);
    if (!result) return;
    const auto phase = slots_[slot].ledger->phase("writing results");
    take_in(std::move(*result), &stage == &survey);
    save(results_.shapes.size() - 1);
  }

  // For contenders that came later. What the shape has shown of other variants stays.
  void visit_again(std::size_t position, std::size_t slot, Lock& lock) {
    std::optional<ShapeResult> result =
        measure(Shape(results_.shapes[position].shape), exploration, contenders_, slot, lock);
    if (!result || result->skipped) return;
    note_faults(*result);
    for (VariantResult& earlier : results_.shapes[position].variants) {
      if (result->find(earlier.name) != nullptr) continue;
      result->variants.push_back(std::move(earlier));
      result->untried -= std::min<std::uint64_t>(result->untried, 1);
    }
    results_.shapes[position] = std::move(*result);
    save(position);
  }

  std::vector<VariantId> best_so_far(std::size_t count) const {
    std::set<VariantId> best;
    add_contenders(
        chooser_.complete_losses(), count, [&](VariantId id) { return !faulty_.contains(id); },
        best);
    return {best.begin(), best.end()};
  }

  bool is_over(const Stage& stage, std::size_t done, const Deadline& end) const {
    const double room = std::ceil(stage.shape_share * chooser_.traffic().shape_count());
    return static_cast<double>(done) >= room || done >= stage.most_shapes ||
           listed_variants_ >= most_listed_variants ||
           (done >= stage.least_shapes && end.has_passed());
  }

  void run_stage(const Stage& stage, std::size_t done) {
    const std::size_t first = results_.shapes.size() - done;
    std::size_t running = 0;
    std::size_t draws = 0;
    Deadline end;
    bool has_end = false;
    slots_.run([&](std::size_t slot, Lock& lock) {
      if (is_over(stage, results_.shapes.size() - first + running, end) || ++draws > most_shapes)
        return false;
      const std::optional<Shape> shape = chooser_.next_at_random();
      if (!shape) return false;
      ++running;
      visit(*shape, stage, std::nullopt, slot, lock);
      --running;
      // Its time starts after the first shape, which waits for the compiler.
      if (has_worked_ && !std::exchange(has_end, true))
        end = Deadline(services_.ledger, services_.ledger.seconds() + stage.time_share * seconds_);
      return true;
    });
  }

  void choose_contenders() {
    const auto phase = services_.ledger.phase("choosing variants");
    const auto is_sound = [&](VariantId id) { return !faulty_.contains(id); };
    // `export --strict` needs some too.
    const auto is_strict = [&](VariantId id) {
      return is_sound(id) && !hazardous_.contains(id) &&
             space_.candidate(id).implementation->own_tolerances.empty();
    };
    contenders_.clear();
    add_contenders(chooser_.complete_losses(), most_contenders, is_sound, contenders_);
    add_contenders(chooser_.complete_losses(), most_strict_contenders, is_strict, contenders_);
    std::set<VariantId> baselines;
    for (const ShapeResult& shape : results_.shapes) {
      if (shape.baseline && baselines.size() < most_baselines)
        baselines.insert(space_.find(shape.baseline->name).value());
    }
    contenders_.merge(baselines);
    contenders_.insert(needed_.begin(), needed_.end());
    std::erase_if(contenders_, std::not_fn(is_sound));
  }

  // One step inside the greatest corner is a large shape that is as ragged as the ranges allow.
  void visit_corners() {
    std::vector<Shape> shapes = sweep_->shapes;
    for (const Region& region : sweep_->ranges) {
      Shape ragged = region.corner;
      for (const AxisRange& range : region.ranges)
        ragged[range.axis].value = std::max(range.least, range.most - range.step);
      shapes.push_back(std::move(ragged));
    }
    auto next = shapes.begin();
    slots_.run([&](std::size_t slot, Lock& lock) {
      if (next == shapes.end()) return false;
      const Shape& shape = *next++;
      const auto known = std::find_if(results_.shapes.begin(), results_.shapes.end(),
                                      [&](const ShapeResult& one) { return one.shape == shape; });
      const auto position = static_cast<std::size_t>(known - results_.shapes.begin());
      if (chooser_.claim(shape)) {
        visit(shape, exploration, contenders_, slot, lock);
      } else if (known != results_.shapes.end() && position >= surveyed_ + held_out_) {
        visit_again(position, slot, lock);
      }
      return true;
    });
  }

  void certify() {
    const auto phase = services_.ledger.phase("certifying");
    const ContenderVerdicts verdicts =
        certify_contenders(results_, contenders_, space_, *target_, options_, services_.progress);
    for (const std::size_t shape : verdicts.changed_shapes) save(shape);
    for (const VariantId id : verdicts.failed) condemn(id);
    hazardous_.insert(verdicts.hazardous.begin(), verdicts.hazardous.end());
  }

  // Each finding changes which variants are the best to have, and those must be checked in turn.
  void settle_contenders() {
    const auto findings = [&] { return faulty_.size() + hazardous_.size() + needed_.size(); };
    for (std::size_t known = SIZE_MAX; known != findings();) {
      known = findings();
      choose_contenders();
      if (contenders_.empty()) return;
      if (!std::includes(at_corners_.begin(), at_corners_.end(), contenders_.begin(),
                         contenders_.end()))
        visit_corners();
      at_corners_.insert(contenders_.begin(), contenders_.end());
      if (results_.certification && findings() == known) certify();
    }
  }

  // False when it stopped early, as a contender failed or another variant was needed.
  bool explore(const Deadline& end) {
    const auto contenders_hold = [&] {
      return std::none_of(contenders_.begin(), contenders_.end(),
                          [&](VariantId id) { return faulty_.contains(id); }) &&
             std::all_of(needed_.begin(), needed_.end(), [&](VariantId id) {
               return contenders_.contains(id) || faulty_.contains(id);
             });
    };
    slots_.run([&](std::size_t slot, Lock& lock) {
      if (is_over(exploration, results_.shapes.size() - surveyed_ - held_out_, end) ||
          !contenders_hold() || ++explored_ > most_shapes)
        return false;
      const std::optional<Shape> shape = chooser_.next_in_doubt();
      if (shape) visit(*shape, exploration, chooser_.worth_trying(*shape, contenders_), slot, lock);
      return shape.has_value();
    });
    return contenders_hold();
  }

  const Sweep* sweep_;
  Target* target_;
  TuneOptions options_;
  SweepServices services_;
  Space space_;
  double seconds_;
  Deadline deadline_;
  DeviceThreads slots_;
  ShapeChooser chooser_;
  Results results_;
  std::size_t surveyed_ = 0;
  std::size_t held_out_ = 0;
  std::size_t explored_ = 0;  // With the shapes that `require` cut off.
  std::size_t listed_variants_ = 0;
  std::atomic<bool> has_worked_ = false;
  std::set<VariantId> contenders_;
  std::set<VariantId> at_corners_;
  std::set<VariantId> needed_;  // They won where no contender could run.
  std::set<VariantId> faulty_;  // At any shape, and so unfit for a table of the ranges.
  std::set<VariantId> hazardous_;
};

}  // namespace

Results run_ranges(const Sweep& sweep, Target& target, const TuneOptions& options,
                   const SweepServices& services, std::span<const DeviceSlot> other_slots) {
  return RangeSchedule(sweep, target, options, services, other_slots).run();
}

}  // namespace ksweep
