#include "tune/run_sweep.hpp"

#include <algorithm>
#include <numeric>

#include "search/skipping.hpp"
#include "space/neighbours.hpp"
#include "support/error.hpp"
#include "support/printable.hpp"
#include "support/signals.hpp"
#include "support/units.hpp"
#include "tune/certification.hpp"
#include "tune/crossovers.hpp"
#include "tune/device_threads.hpp"
#include "tune/runnable.hpp"
#include "tune/shape_tuner.hpp"
#include "tune/summary.hpp"

namespace ksweep {
namespace {

// The share of a time limit that goes to the first visit of each shape. The rest goes to trying
// each shape's winner at the others.
constexpr double share_for_first_visits = 0.9;
constexpr int most_rounds_of_exchange = 4;

// Bounds refining, since noise can make any two shapes look like a crossover.
std::size_t most_shapes_refined(std::size_t given) {
  return given + std::max<std::size_t>(100, 4 * given);
}

class Schedule {
 public:
  Schedule(const Sweep& sweep, Target& target, const TuneOptions& options,
           const SweepServices& services, std::span<const DeviceSlot> other_slots)
      : sweep_(&sweep),
        target_(&target),
        options_(&options),
        services_(services),
        space_(sweep.kernel),
        budget_(options.budget.value_or(most_listed_variants /
                                        std::max<std::size_t>(sweep.shapes.size(), 1))),
        shapes_(sweep.shapes),
        slots_({&target, &services.ledger}, other_slots) {
    if (options.time_limit_seconds) {
      deadline_ = Deadline(services.ledger, *options.time_limit_seconds);
    }
  }

  Results run() {
    resume();
    if (shapes_.empty()) return std::move(results_);
    do {
      plan();
      visit_all();
      certify();
    } while (options_->refine && add_crossovers());
    if (shapes_.size() > sweep_->shapes.size()) {
      std::sort(results_.shapes.begin(), results_.shapes.end(),
                [](const ShapeResult& a, const ShapeResult& b) {
                  return comes_before(a.shape, b.shape);
                });
    }
    note_tick(*target_);
    return std::move(results_);
  }

 private:
  using Lock = DeviceThreads::Lock;

  ShapeTuner tuner(std::size_t shape) {
    const DeviceSlot& slot = slots_[slot_of_[shape]];
    return {space_, shapes_[shape], *slot.target, *options_, *slot.ledger};
  }

  void resume() {
    const auto phase = services_.ledger.phase("planning");
    results_ = describe_run(*sweep_, *target_, *options_);
    Journal::Contents resumed = services_.journal.open(identity_of(*sweep_, results_));
    results_.environment.tick_us = resumed.tick_us;
    // Shapes beyond the sweep's own list were added by --refine.
    while (resumed.shapes.contains(shapes_.size()))
      shapes_.push_back(resumed.shapes[shapes_.size()].shape);
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      is_done_.push_back(resumed.shapes.contains(i));
      results_.shapes.push_back(std::move(resumed.shapes[i]));
    }
  }

  // A config may have no meaning at a shape that the user did not ask for. That shape is skipped.
  void at_shape(std::size_t shape, const std::function<void()>& step) {
    try {
      step();
    } catch (const InputError& error) {
      if (shape < sweep_->shapes.size()) throw;
      results_.shapes[shape] = {shapes_[shape], single_line(without_absolute_paths(error.what()))};
    }
  }

  // Ahead of any timing, so that the compilers are busy and a bad expression stops us at once.
  void plan() {
    const auto phase = services_.ledger.phase("planning");
    results_.shapes.resize(shapes_.size());
    is_done_.resize(shapes_.size());
    slot_of_.resize(shapes_.size());
    if (options_->searches()) related_ = related_shapes(shapes_);
    if (options_->strategy == Strategy::skipping) skipping_.emplace(shapes_);
    std::vector<double> sizes;
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      throw_if_interrupted();
      if (!is_done_[i])
        at_shape(i, [&, &size = sizes.emplace_back()] { size = tuner(i).announce(); });
    }
    services_.progress.begin(sizes, shapes_.size() - sizes.size());
  }

  void visit_all() {
    const Deadline first_visits = deadline_.share(options_->refine     ? 0.5
                                                  : shapes_.size() > 1 ? share_for_first_visits
                                                                       : 1);
    auto left = static_cast<double>(std::count(is_done_.begin(), is_done_.end(), false));
    std::vector<std::size_t> order(shapes_.size());
    std::iota(order.begin(), order.end(), 0);
    if (skipping_) order = skipping_->order();
    auto next = order.begin();
    slots_.run([&](std::size_t slot, Lock& lock) {
      while (next != order.end() && is_done_[*next]) ++next;
      if (next == order.end()) return false;
      slot_of_[*next] = slot;
      visit(*next++, first_visits.share(std::min(1.0, static_cast<double>(slots_.size()) / left--)),
            lock);
      return true;
    });
    for (int round = 0; options_->searches() && round < most_rounds_of_exchange; ++round) {
      if (!exchange_winners()) break;
    }
  }

  // Calls `step` for each shape, on the device that timed it.
  void for_each_shape(const std::function<void(std::size_t shape, Lock&)>& step) {
    std::vector<std::size_t> next(slots_.size());
    slots_.run([&](std::size_t slot, Lock& lock) {
      const std::size_t shape = next[slot]++;
      if (shape < shapes_.size() && slot_of_[shape] == slot) step(shape, lock);
      return shape < shapes_.size();
    });
  }

  void certify() {
    for (ShapeResult& shape : results_.shapes) shape.weight = sweep_->weight_of(shape.shape);
    note_tick(*target_);
    for (int number = 0; results_.certification; ++number) {
      const auto phase = services_.ledger.phase("certifying");
      replace_failed_winners();
      CertificationRound round(results_, space_, target_->facts(), *options_, number);
      for_each_shape([&](std::size_t shape, Lock& lock) {
        throw_if_interrupted();
        const std::vector<CertifyOrder> orders = round.orders_at(shape);
        if (orders.empty()) return;
        services_.progress.begin_certifying(shapes_[shape]);
        Target& target = *slots_[slot_of_[shape]].target;
        round.note(shape, orders,
                   unlocked(lock, [&] { return target.certify(shapes_[shape], orders); }));
      });
      services_.progress.begin_sanitizing();
      round.sanitize(*target_);
      if (!round.finish()) return;
    }
  }

  // Only failures go to the journal. A resumed run certifies the other variants again.
  void replace_failed_winners() {
    const std::vector<std::size_t> changed = spread_failures(results_);
    if (changed.empty()) return;
    for_each_shape([&](std::size_t shape, Lock& lock) {
      if (!std::binary_search(changed.begin(), changed.end(), shape)) return;
      ShapeResult& result = results_.shapes[shape];
      if (!result.winner) unlocked(lock, [&] { tuner(shape).replace_winner(deadline_, result); });
      save(shape);
    });
  }

  bool add_crossovers() {
    const std::vector<Shape> added =
        shapes_at_crossovers(results_.shapes, space_, target_->facts(), tick_us());
    if (added.empty()) return false;
    if (deadline_.has_passed() ||
        shapes_.size() + added.size() > most_shapes_refined(sweep_->shapes.size())) {
      results_.shapes[0].warnings.emplace_back(
          "--refine stopped early, at the time limit or its limit of shapes");
      return false;
    }
    shapes_.insert(shapes_.end(), added.begin(), added.end());
    return true;
  }

  // A target knows its timer's tick only once it has run something.
  void note_tick(const Target& target) {
    results_.environment.tick_us = std::max(target.environment().tick_us, tick_us());
  }
  double tick_us() const { return results_.environment.tick_us; }

  // Nearest shape first, each variant once.
  std::vector<VariantId> related_winners(std::size_t shape) const {
    std::vector<VariantId> winners;
    for (const std::size_t other : related_[shape]) {
      const auto& winner = results_.shapes[other].winner;
      if (!winner) continue;
      const VariantId id = space_.find(winner->name).value();
      if (std::find(winners.begin(), winners.end(), id) == winners.end()) winners.push_back(id);
    }
    return winners;
  }

  ShapeResult race(std::size_t shape, Lock& lock) {
    const auto losers =
        skipping_ ? skipping_->losers_at(shape, results_.shapes, space_) : std::set<VariantId>();
    return unlocked(lock, [&] { return tuner(shape).try_all(losers); });
  }

  // Up to half of the budget goes to other shapes' winners: those known now, and those to come.
  ShapeResult search(std::size_t shape, const Deadline& deadline, Lock& lock) {
    std::vector<VariantId> seeds = related_winners(shape);
    const auto to_come = static_cast<std::size_t>(
        std::count_if(related_[shape].begin(), related_[shape].end(),
                      [&](std::size_t other) { return !is_done_[other]; }));
    seeds.resize(std::min(seeds.size(), budget_ / 2));
    // In a large sweep, shapes try only their neighbours' winners. Those can change during the
    // exchange, so more of the budget is kept back.
    const std::size_t spare =
        is_done_.size() > most_shapes_all_related ? 2 * related_[shape].size() : 0;
    const std::size_t reserved = std::min(to_come + spare, budget_ / 2 - seeds.size());
    // A budget that covers the whole space leaves nothing for other shapes to bring.
    return unlocked(lock, [&] {
      return tuner(shape).search(seeds, budget_ >= space_.listable() ? budget_ : budget_ - reserved,
                                 deadline);
    });
  }

  void visit(std::size_t shape, const Deadline& deadline, Lock& lock) {
    ShapeResult& result = results_.shapes[shape];
    if (deadline_.has_passed() && has_visited_) {
      result = {shapes_[shape], "the time limit came first; --resume goes on from here"};
      results_.complete = false;
      return;
    }
    has_visited_ = true;
    services_.progress.begin_shape(shapes_[shape]);
    at_shape(shape, [&] {
      result = options_->searches() ? search(shape, deadline, lock) : race(shape, lock);
    });
    is_done_[shape] = true;
    save(shape);
    services_.progress.end_step(shapes_[shape], result.skipped ? "skipped"
                                                : result.winner
                                                    ? format_time(result.winner->time.median)
                                                    : "no valid variant");
  }

  // A dispatch table needs to know how each winner does at the other shapes. False when nothing was
  // left to try.
  bool exchange_winners() {
    bool has_tried = false;
    for_each_shape([&](std::size_t i, Lock& lock) {
      if (deadline_.has_passed() || results_.shapes[i].skipped ||
          results_.shapes[i].variants.size() >= budget_)
        return;
      ShapeResult result = results_.shapes[i];  // Other devices read the original meanwhile.
      services_.progress.revisit_shape(result.shape);
      const std::vector<VariantId> winners = related_winners(i);
      if (unlocked(lock, [&] {
            return tuner(i).challenge(winners, budget_ - result.variants.size(), deadline_, result);
          })) {
        results_.shapes[i] = std::move(result);
        save(i);
        has_tried = true;
      }
    });
    return has_tried;
  }

  void save(std::size_t shape) {
    // A signal to the whole job also kills compilers, whose variants must not be kept as failed.
    throw_if_interrupted();
    const DeviceSlot& slot = slots_[slot_of_[shape]];
    const auto phase = slot.ledger->phase("writing results");
    note_tick(*slot.target);
    services_.journal.record(shape, results_.shapes[shape], tick_us());
  }

  const Sweep* sweep_;
  Target* target_;
  const TuneOptions* options_;
  SweepServices services_;
  Space space_;
  std::size_t budget_;
  std::vector<Shape> shapes_;  // The sweep's, then those that refining adds.
  DeviceThreads slots_;
  std::vector<std::size_t> slot_of_;  // By shape: all its variants run on one device.
  Deadline deadline_;
  std::vector<std::vector<std::size_t>> related_;
  std::optional<SkippingPlan> skipping_;
  std::vector<bool> is_done_;
  bool has_visited_ = false;
  Results results_;
};

}  // namespace

Results run_sweep(const Sweep& sweep, Target& target, const TuneOptions& options,
                  const SweepServices& services, std::span<const DeviceSlot> other_slots) {
  return Schedule(sweep, target, options, services, other_slots).run();
}

}  // namespace ksweep
