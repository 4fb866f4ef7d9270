#include "tune/run_sweep.hpp"

#include <algorithm>

#include "expr/print.hpp"
#include "support/signals.hpp"
#include "target/plan_buffers.hpp"
#include "tune/contest.hpp"
#include "tune/summary.hpp"

namespace ksweep {
namespace {

// Every variant of every shape is listed in the results.
constexpr std::uint64_t most_listed_variants = 1'000'000;

std::vector<Candidate> allowed_candidates(const Space& space, const Scope& scope) {
  std::vector<Candidate> candidates;
  for (const VariantId id : Constraints(space, scope).enumerate()) {
    candidates.push_back(space.candidate(id));
  }
  return candidates;
}

// Puts the excluded variants among the tried ones, all in the config's order.
void list_excluded(const Space& space, const Scope& scope, ShapeResult& result) {
  Constraints constraints(space, scope);
  std::vector<VariantResult> tried = std::exchange(result.variants, {});
  auto next = tried.begin();
  for (VariantId id = 0; id < space.size(); ++id) {
    if (const Formula* unmet = constraints.first_unmet(id)) {
      result.variants.push_back(
          {name_of(space.candidate(id)), {Status::excluded, "requires " + to_text(unmet->expr)}});
    } else {
      result.variants.push_back(std::move(*next++));
    }
  }
}

ShapeResult run_shape(const Space& space, const Shape& shape, Target& target) {
  const Kernel& kernel = space.kernel();
  const Scope scope = shape_scope(shape, target.facts());
  ShapeResult result{shape};
  const std::vector<Candidate> candidates = allowed_candidates(space, scope);
  if (!candidates.empty()) {
    const Preparation preparation = target.prepare(kernel, shape);
    result.skipped = preparation.skipped;
    if (result.skipped) return result;
    if (kernel.work_bytes) result.work_bytes = kernel.work_bytes->number(scope);
    if (kernel.work_flops) result.work_flops = kernel.work_flops->number(scope);
    Contest contest(target, Sampling::race, {target.environment().tick_us});
    contest.enter(candidates);
    contest.conclude(space.baseline(), result);
    result.warnings = preparation.warnings;
    for (const std::string& warning : target.take_warnings()) result.warnings.push_back(warning);
  }
  list_excluded(space, scope, result);
  return result;
}

}  // namespace

void check_runnable(const Sweep& sweep, const TuneOptions& options) {
  const Kernel& kernel = sweep.kernel;
  const Space space(kernel);
  if (space.size() * sweep.shapes.size() > most_listed_variants) {
    throw InputError(
        "{}: {} at {} are past the limit of {} in one sweep; list fewer values in \"parameters\" "
        "or \"shapes\"",
        sweep.file.string(), count_of(space.size(), "variant"),
        count_of(sweep.shapes.size(), "shape"), most_listed_variants);
  }
  if (!options.verify) return;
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
                  Progress& progress, TimeLedger& ledger) {
  const Kernel& kernel = sweep.kernel;
  const Space space(kernel);
  Results results;
  {
    // Ahead of any timing, so that the compilers are busy and a bad expression stops us at once.
    const auto phase = ledger.phase("planning");
    std::vector<double> sizes;
    for (const Shape& shape : sweep.shapes) {
      throw_if_interrupted();
      const Scope scope = shape_scope(shape, target.facts());
      const std::vector<Candidate> candidates = allowed_candidates(space, scope);
      target.expect(kernel, shape, candidates);
      sizes.push_back(candidates.empty() ? 0 : total_bytes(plan_buffers(kernel, scope)));
    }
    progress.begin(sizes);
    results.kernel = kernel.name;
    results.verified = options.verify;
    results.implementations = summarise_implementations(kernel);
    results.provenance = provenance_of(sweep.file);
    results.provenance.config_digest = kernel.config_digest;
    results.provenance.source_digest = target.source_digest(kernel);
    results.provenance.seed = options.seed;
  }
  for (const Shape& shape : sweep.shapes) {
    progress.begin_shape(results.shapes.size(), shape);
    progress.end_shape(results.shapes.emplace_back(run_shape(space, shape, target)));
  }
  results.environment = target.environment();
  return results;
}

}  // namespace ksweep
