#include "compare/branches.hpp"

#include "compare/joint_kernel.hpp"
#include "tune/runnable.hpp"

namespace ksweep {
namespace {

TuneOptions pinned_options(TuneOptions options, const Pin& pin, const Sweep& sweep,
                           const std::string& device) {
  options.certifies_for_tables = false;
  if (!pin.is_set()) return options;
  // A search tries the watched variant first and the baseline next, so a budget of 1 times just the
  // pinned variant.
  options.strategy = Strategy::random;
  options.budget = 1;
  if (pin.table) {
    options.watched = [&pin, &sweep, device](const Shape& shape) {
      return pin.table_pick(sweep.kernel.name, device, shape);
    };
  }
  return options;
}

SideResult pinned_or_winning(const Sweep& sweep, const Results& results,
                             std::optional<std::size_t> position, const Pin& pin,
                             const DeviceFacts& device) {
  SideResult side = side_result(results, position, pin);
  if (pin.baseline && side.was_run() && !side.chosen)
    side.chosen = sweep.kernel.baseline.value().pick(side.shape->shape, device);
  return side;
}

Shape axes_of_both(Shape a, const Shape& b) {
  for (const Binding& axis : b) {
    if (find_value(a, axis.name) == nullptr) a.push_back(axis);
  }
  return a;
}

// Two sides that both have a time at a shape.
class SharedShape {
 public:
  SharedShape(const SweepPair& sweeps, std::array<SideResult, 2>& sides, Target& target)
      : shape_(axes_of_both(sides[0].shape->shape, sides[1].shape->shape)),
        joint_(sweeps[0].kernel, sweeps[1].kernel, shape_scope(shape_, target.facts())),
        sides_(&sides),
        target_(&target) {}

  PairedTestResult play(const PairedTestRules& rules, bool may_switch) {
    if (const auto skipped = target_->prepare(joint_.kernel(), shape_).skipped) {
      throw MachineError("the two sides do not fit together at {}: {}; leave it out with --shape",
                         describe(shape_), *skipped);
    }
    if (may_switch) prefer_one_variant();
    const std::array<Candidate, 2> candidates = {joint_.candidate(0, *(*sides_)[0].chosen),
                                                 joint_.candidate(1, *(*sides_)[1].chosen)};
    const std::vector<Verdict> verdicts = target_->verify(candidates);
    if (!verdicts[0].outcome.ok() || !verdicts[1].outcome.ok())
      return {.outcomes = {verdicts[0].outcome, verdicts[1].outcome}};
    return paired_test(*target_, candidates, rough_us(), rules);
  }

 private:
  double rough_us() const { return ((*sides_)[0].time->median + (*sides_)[1].time->median) / 2; }

  // Two races among near equals end in different winners by chance, and a long paired test would
  // then tell those apart. So a side takes the other's winner, unless its own is clearly faster.
  void prefer_one_variant() {
    for (const std::size_t side : {1, 0}) {
      SideResult& own = (*sides_)[side];
      const VariantResult* theirs = own.shape->find(*(*sides_)[1 - side].chosen);
      if (theirs == nullptr || !theirs->time || theirs->name == *own.chosen) continue;
      if (theirs->time->median > 1.25 * own.time->median) continue;
      const std::array<Candidate, 2> both = {joint_.candidate(side, *own.chosen),
                                             joint_.candidate(side, theirs->name)};
      const std::vector<Verdict> verdicts = target_->verify(both);
      if (!verdicts[0].outcome.ok() || !verdicts[1].outcome.ok()) continue;
      const PairedTestResult trial =
          paired_test(*target_, both, rough_us(), {.alpha = 0.05, .margin = 0.0025});
      if (trial.ratio && trial.ratio->low <= 1) own.chosen = theirs->name;
    }
  }

  Shape shape_;
  JointKernel joint_;
  std::array<SideResult, 2>* sides_;
  Target* target_;
};

void note_paired_test(const PairedTestResult& result, double margin, ComparedShape& compared) {
  if (result.ratio) {
    compared.set_ratio(*result.ratio, margin);
    compared.samples = result.samples;
    return;
  }
  const bool b_failed = !result.outcomes[1].ok();
  const Outcome& outcome = result.outcomes[b_failed ? 1 : 0];
  compared.verdict = Change::broken;
  (b_failed ? compared.b : compared.a).time_us.reset();
  compared.detail = fmt::format("{} in the paired test: {}: {}", b_failed ? "B" : "A",
                                name_of(outcome.status), outcome.detail);
}

SideShapes shapes_in(const Sweep& sweep) { return {sweep.shapes, sweep.kernel.default_shape}; }

}  // namespace

std::size_t check_comparable(const SweepPair& sweeps, const Pin& pin, const TuneOptions& options) {
  const auto& [a, b] = sweeps;
  if (a.kernel.target != b.kernel.target)
    b.kernel.where.fail("the two sides differ in their \"target\"; compare stored results instead");
  for (const Sweep& sweep : sweeps) {
    check_runnable(sweep, pinned_options(options, pin, sweep, ""));
    if (pin.baseline && !sweep.kernel.baseline)
      sweep.kernel.where.fail("--pin baseline needs a \"baseline\"; add one");
  }
  const std::vector<ShapePair> pairs = pair_shapes(shapes_in(a), shapes_in(b));
  const std::size_t common = std::count_if(pairs.begin(), pairs.end(),
                                           [](const ShapePair& pair) { return pair.a && pair.b; });
  if (common == 0) {
    throw InputError(
        "{} and {} have no shape in common: one starts with {}, and the other with {}; name some "
        "with --shape",
        a.file.string(), b.file.string(), describe(a.shapes[0]), describe(b.shapes[0]));
  }
  return common;
}

void compare_sweeps(const SweepPair& sweeps, Target& target, const Pin& pin,
                    const TuneOptions& options, PairedTestRules rules,
                    const SweepServices& services, Comparison& comparison) {
  std::array<Results, 2> tuned;
  for (const std::size_t side : {0, 1}) {
    tuned[side] = run_sweep(sweeps[side], target,
                            pinned_options(options, pin, sweeps[side], target.environment().device),
                            services);
    comparison.add_warnings_of(tuned[side]);
  }
  comparison.environment = target.environment_for(sweeps[1].kernel);
  rules.tick_us = comparison.environment->tick_us;
  const std::vector<ShapePair> pairs = pair_shapes(shapes_in(sweeps[0]), shapes_in(sweeps[1]));
  services.progress.begin(std::vector<double>(pairs.size(), 1), 0);
  bool have_met = false;
  for (const auto& [in_a, in_b] : pairs) {
    const Shape& shape = in_b ? sweeps[1].shapes[*in_b] : sweeps[0].shapes[*in_a];
    services.progress.begin_shape(shape);
    std::array<SideResult, 2> sides = {
        pinned_or_winning(sweeps[0], tuned[0], in_a, pin, target.facts()),
        pinned_or_winning(sweeps[1], tuned[1], in_b, pin, target.facts())};
    have_met |= sides[0].was_run() && sides[1].was_run();
    const auto compare = [&] { return compare_sides(sweeps[1].kernel.name, sides[0], sides[1]); };
    auto compared = compare();
    if (!compared) {
      comparison.warn(no_pick_warning(shape));
    } else if (compared->needs_ratio()) {
      const PairedTestResult result = SharedShape(sweeps, sides, target).play(rules, !pin.is_set());
      compared = compare();  // A side may have taken the other's winner.
      note_paired_test(result, rules.margin, *compared);
    }
    services.progress.end_step(shape, compared ? name_of(compared->verdict) : "not run");
    if (compared) comparison.shapes.push_back(std::move(*compared));
  }
  for (const std::string& warning : target.take_observations().warnings) comparison.warn(warning);
  if (!have_met) {
    throw InputError(
        "{}: no shape in common could run: each is too big for the device, or has no pick in the "
        "pinned table",
        sweeps[1].file.string());
  }
}

}  // namespace ksweep
