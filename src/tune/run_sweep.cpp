#include "tune/run_sweep.hpp"

#include <algorithm>
#include <mutex>
#include <thread>

#include "space/neighbours.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"
#include "support/signals.hpp"
#include "tune/crossovers.hpp"
#include "tune/shape_tuner.hpp"
#include "tune/summary.hpp"

namespace ksweep {
namespace {

// The results list every variant that is tried or excluded.
constexpr std::uint64_t most_listed_variants = 1'000'000;

// Of a time limit, the rest is for trying winners at other shapes.
constexpr double share_for_first_visits = 0.9;
constexpr int most_rounds_of_exchange = 4;

// Noise can make any two shapes look like a crossover.
std::size_t most_shapes_refined(std::size_t given) {
  return given + std::max<std::size_t>(100, 4 * given);
}

Journal::Identity identity_of(const Sweep& sweep, const Results& results) {
  Digest shapes;
  for (const Shape& shape : sweep.shapes) shapes.add(describe(shape));
  if (!sweep.only.empty()) shapes.add(sweep.only);
  const auto& [environment, provenance] = std::tie(results.environment, results.provenance);
  return {{"version of ksweep", provenance.version},
          {"config", provenance.config_digest},
          {"sources", provenance.source_digest},
          {"shapes", shapes.hex()},
          {"device", environment.device + describe(environment.facts)},
          {"driver or compiler", environment.driver + environment.compiler},
          {"cache mode", environment.cache},
          {"timer", environment.timer},
          {"--seed", std::to_string(provenance.seed)},
          {"--no-verify", std::to_string(static_cast<int>(results.verified))},
          {"--search, --budget or --samples",
           fmt::format("{} {} {}", results.search.strategy, results.search.budget.value_or(0),
                       results.search.fixed_samples)}};
}

class Schedule {
 public:
  Schedule(const Sweep& sweep, Target& target, const TuneOptions& options,
           const SweepServices& services, std::span<const Lane> other_lanes)
      : sweep_(&sweep),
        target_(&target),
        options_(&options),
        services_(services),
        space_(sweep.kernel),
        budget_(options.budget.value_or(most_listed_variants /
                                        std::max<std::size_t>(sweep.shapes.size(), 1))),
        shapes_(sweep.shapes),
        lanes_{{&target, &services.ledger}} {
    lanes_.insert(lanes_.end(), other_lanes.begin(), other_lanes.end());
    if (options.time_limit_seconds) {
      deadline_ = Deadline(*options.time_limit_seconds - services.ledger.seconds());
    }
  }

  Results run() {
    resume();
    if (shapes_.empty()) return std::move(results_);
    do {
      plan();
      visit_all();
    } while (options_->refine && add_crossovers());
    if (shapes_.size() > sweep_->shapes.size()) {
      std::sort(results_.shapes.begin(), results_.shapes.end(),
                [](const ShapeResult& a, const ShapeResult& b) {
                  return comes_before(a.shape, b.shape);
                });
    }
    for (ShapeResult& shape : results_.shapes) shape.weight = sweep_->weight_of(shape.shape);
    note_tick(*target_);
    return std::move(results_);
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  ShapeTuner tuner(std::size_t shape) {
    const Lane& lane = lanes_[lane_of_[shape]];
    return {space_, shapes_[shape], *lane.target, *options_, *lane.ledger};
  }

  // Calls `step` for every lane at once, until it returns false. It holds the lock, except around
  // work on a device.
  void on_all_lanes(const std::function<bool(std::size_t lane, Lock&)>& step) {
    std::exception_ptr failure;
    const auto work = [&](std::size_t lane) {
      Lock lock(mutex_);
      try {
        while (!failure && step(lane, lock)) {
        }
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
      if (lane > 0) lanes_[lane].target->leave_thread();
    };
    {
      std::vector<std::jthread> threads;
      for (std::size_t lane = 1; lane < lanes_.size(); ++lane) threads.emplace_back(work, lane);
      work(0);
    }
    if (failure) std::rethrow_exception(failure);
  }

  template <typename Work>
  static auto unlocked(Lock& lock, Work work) {
    const auto relock = [](Lock* held) { held->lock(); };
    lock.unlock();
    const std::unique_ptr<Lock, decltype(relock)> guard(&lock, relock);
    return work();
  }

  void describe_run() {
    const Kernel& kernel = sweep_->kernel;
    results_.kernel = kernel.name;
    results_.default_shape = kernel.default_shape;
    results_.conditions = kernel.conditions;
    for (const Binding& parameter : kernel.layout) results_.layout.push_back(parameter.name);
    results_.verified = options_->verify;
    results_.environment = target_->environment();
    results_.search = {name_of(options_->strategy), options_->budget, options_->time_limit_seconds,
                       options_->fixed_samples};
    results_.implementations = summarise_implementations(kernel);
    results_.provenance = provenance_of(sweep_->file);
    results_.provenance.config_digest = kernel.config_digest;
    results_.provenance.source_digest = target_->source_digest(kernel);
    results_.provenance.seed = options_->seed;
  }

  void resume() {
    const auto phase = services_.ledger.phase("planning");
    describe_run();
    Journal::Contents resumed = services_.journal.open(identity_of(*sweep_, results_));
    results_.environment.tick_us = resumed.tick_us;
    // Those past the sweep's own were added by refining.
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
    lane_of_.resize(shapes_.size());
    if (options_->searches()) related_ = related_shapes(shapes_);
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
    std::size_t next = 0;
    on_all_lanes([&](std::size_t lane, Lock& lock) {
      while (next < shapes_.size() && is_done_[next]) ++next;
      if (next == shapes_.size()) return false;
      lane_of_[next] = lane;
      visit(next++, first_visits.share(std::min(1.0, static_cast<double>(lanes_.size()) / left--)),
            lock);
      return true;
    });
    for (int round = 0; options_->searches() && round < most_rounds_of_exchange; ++round) {
      if (!exchange_winners()) break;
    }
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

  // A target knows it only once it has run something.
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

  // Up to half of the budget goes to other shapes' winners: those known now, and those to come.
  ShapeResult search(std::size_t shape, const Deadline& deadline, Lock& lock) {
    std::vector<VariantId> seeds = related_winners(shape);
    const auto to_come = static_cast<std::size_t>(
        std::count_if(related_[shape].begin(), related_[shape].end(),
                      [&](std::size_t other) { return !is_done_[other]; }));
    seeds.resize(std::min(seeds.size(), budget_ / 2));
    // A winner that changes in the exchange is new to shapes that only hear from their neighbours.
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
      result = options_->searches() ? search(shape, deadline, lock)
                                    : unlocked(lock, [&] { return tuner(shape).try_all(); });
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
    std::vector<std::size_t> next(lanes_.size());
    on_all_lanes([&](std::size_t lane, Lock& lock) {
      const std::size_t i = next[lane]++;
      if (i == shapes_.size() || deadline_.has_passed()) return false;
      if (lane_of_[i] != lane || results_.shapes[i].skipped ||
          results_.shapes[i].variants.size() >= budget_)
        return true;
      ShapeResult result = results_.shapes[i];  // Other lanes read the original meanwhile.
      services_.progress.revisit_shape(result.shape);
      const std::vector<VariantId> winners = related_winners(i);
      if (unlocked(lock, [&] {
            return tuner(i).challenge(winners, budget_ - result.variants.size(), deadline_, result);
          })) {
        results_.shapes[i] = std::move(result);
        save(i);
        has_tried = true;
      }
      return true;
    });
    return has_tried;
  }

  void save(std::size_t shape) {
    // A signal to the whole job also kills compilers, whose variants must not be kept as failed.
    throw_if_interrupted();
    const Lane& lane = lanes_[lane_of_[shape]];
    const auto phase = lane.ledger->phase("writing results");
    note_tick(*lane.target);
    services_.journal.record(shape, results_.shapes[shape], tick_us());
  }

  const Sweep* sweep_;
  Target* target_;
  const TuneOptions* options_;
  SweepServices services_;
  Space space_;
  std::size_t budget_;
  std::vector<Shape> shapes_;  // The sweep's, then those that refining adds.
  std::vector<Lane> lanes_;
  std::vector<std::size_t> lane_of_;  // By shape: all its variants run on one device.
  std::mutex mutex_;
  Deadline deadline_;
  std::vector<std::vector<std::size_t>> related_;
  std::vector<bool> is_done_;
  bool has_visited_ = false;
  Results results_;
};

}  // namespace

void check_runnable(const Sweep& sweep, const TuneOptions& options) {
  const Kernel& kernel = sweep.kernel;
  const std::uint64_t per_shape =
      std::min<std::uint64_t>(Space(kernel).listable(),
                              options.budget.value_or(options.searches() ? 1 : most_combinations));
  if (per_shape * sweep.shapes.size() > most_listed_variants) {
    throw InputError(
        "{}: {} at {} are past the limit of {} in one sweep; try a part with --budget, or list "
        "fewer values in \"parameters\" or \"shapes\"",
        sweep.file.string(), count_of(per_shape, "variant"), count_of(sweep.shapes.size(), "shape"),
        most_listed_variants);
  }
  if (!options.verify) return;
  if (kernel.target == TargetKind::command) {
    for (const Implementation& one : kernel.implementations) {
      if (one.command.check.empty())
        one.program.where.fail(
            "there is no \"check\", so a wrong variant could win; add one, or pass --no-verify");
    }
    return;
  }
  if (!kernel.reference) {
    kernel.where.fail(
        "there is no \"reference\", so a wrong variant could win; add one, or pass --no-verify");
  }
  if (std::none_of(kernel.buffers.begin(), kernel.buffers.end(),
                   [](const Buffer& buffer) { return is_checked_output(buffer.role); })) {
    kernel.where.fail(
        "none of the \"buffers\" has the role \"out\" or \"inout\", so nothing can be verified; "
        "mark the outputs, or pass --no-verify");
  }
}

Results run_sweep(const Sweep& sweep, Target& target, const TuneOptions& options,
                  const SweepServices& services, std::span<const Lane> other_lanes) {
  return Schedule(sweep, target, options, services, other_lanes).run();
}

}  // namespace ksweep
