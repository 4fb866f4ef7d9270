#include "check/check_sweep.hpp"

#include <algorithm>
#include <random>

#include "check/signatures.hpp"
#include "compile/cuda/cuda_compiler.hpp"
#include "compile/host_compiler.hpp"
#include "device/architectures.hpp"
#include "device/host/host_device.hpp"
#include "expr/print.hpp"
#include "model/plan_buffers.hpp"
#include "results/import/tensors.hpp"
#include "space/baseline.hpp"
#include "space/space.hpp"
#include "support/signals.hpp"
#include "targets/command/command_target.hpp"
#include "targets/native/planner.hpp"

namespace ksweep {
namespace {

constexpr std::uint64_t most_pairs = 1'000'000;  // Of a variant and a shape.

class Checker {
 public:
  Checker(const Sweep& sweep, const std::string& architecture, const CheckOptions& options,
          CompileCache& cache)
      : sweep_(&sweep),
        options_(options),
        space_(sweep.kernel),
        random_(options.seed),
        gpu_(sweep.kernel.runs_gpu_kernels() ? &architecture_named(architecture) : nullptr),
        device_(gpu_ != nullptr ? gpu_->device() : host_device_info()),
        compiler_(gpu_ != nullptr ? make_cuda_compiler(architecture) : make_host_compiler()),
        builder_(*compiler_, cache, options.jobs),
        planner_(builder_, device_, Planner::Purpose::checking),
        signatures_(static_cast<int>(device_.facts.arch)),
        found_{sweep.file, sweep.kernel.name, architecture, device_.name, space_.size()} {}

  CheckedSweep run() {
    const std::vector<VariantId> ids = ids_to_examine();
    found_.examined = ids.size();
    for (std::size_t shape = 0; shape < sweep_->shapes.size(); ++shape) count_at(shape, ids);
    if (options_.sample > 0) keep_a_sample();
    // The first round only queues the builds, so that they share batches.
    for_each_draft([](Draft&, std::size_t, const VariantName&) {});
    builder_.start();
    for_each_draft([&](Draft& draft, std::size_t shape, const VariantName& name) {
      judge(draft, shape, name);
    });
    for (const std::string& warning : builder_.warnings()) warn(warning);
    found_.counts = builder_.counts();
    // The variants that --only leaves out may serve the other shapes.
    const auto is_served = [](const ShapeCount& count) { return count.variants > 0; };
    if (!sweep_->only.empty() && std::any_of(found_.shapes.begin(), found_.shapes.end(), is_served))
      std::erase_if(found_.problems,
                    [](const Problem& one) { return one.kind == Problem::Kind::no_variant; });
    return std::move(found_);
  }

 private:
  Scope scope_at(std::size_t shape) const {
    return program_scope(sweep_->kernel, sweep_->shapes[shape], device_.facts, options_.seed);
  }

  std::vector<VariantId> ids_to_examine() {
    const std::size_t implementations = sweep_->kernel.implementations.size();
    const bool fits = space_.size() * sweep_->shapes.size() <= most_pairs;
    const std::uint64_t most =
        fits ? space_.size()
             : std::max<std::uint64_t>(most_pairs / sweep_->shapes.size() / implementations, 16);
    std::set<VariantId> ids;
    for (std::size_t i = 0; i < implementations; ++i) {
      const auto [first, end] = space_.range_of(i);
      for (std::uint64_t drawn = 0; drawn < std::min(most, end - first); ++drawn)
        ids.insert(first + (end - first <= most ? drawn : random_() % (end - first)));
    }
    return {ids.begin(), ids.end()};
  }

  void count_at(std::size_t shape, const std::vector<VariantId>& ids) {
    throw_if_interrupted();
    const Kernel& kernel = sweep_->kernel;
    const Scope scope = scope_at(shape);
    Constraints constraints(space_, scope);
    ShapeCount& count = found_.shapes.emplace_back(ShapeCount{sweep_->shapes[shape]});
    std::map<const Formula*, std::uint64_t> unmet;
    for (const VariantId id : ids) {
      if (const Formula* requirement = constraints.first_unmet(id)) {
        ++unmet[requirement];
        continue;
      }
      const Candidate candidate = space_.candidate(id);
      if (kernel.runs_commands()) check_templates(candidate, scope);
      const Outcome outcome = planner_
                                  .outline(sweep_->kernel, candidate.implementation->program, scope,
                                           candidate.parameters)
                                  .outcome;
      if (outcome.ok()) {
        ++count.variants;
        runnable_[id].push_back(shape);
      } else {
        ++count.excluded[outcome.detail];
        note_failure(outcome, shape, name_of(candidate));
      }
    }
    Strings faults;
    for (const Implementation& implementation : kernel.implementations) {
      for (const Formula& requirement : implementation.requirements) {
        if (!unmet.contains(&requirement)) continue;
        count.excluded["requires " + to_text(requirement.expr)] += unmet[&requirement];
        faults.push_back(fmt::format("{}: `{}` excludes {}", requirement.where.key,
                                     to_text(requirement.expr), unmet[&requirement]));
      }
    }
    if (count.variants == 0) {
      found_.problems.push_back(
          {Problem::Kind::no_variant,
           faults.empty() ? "every variant is past a limit" : join(faults, "\n"), count.shape});
      return;
    }
    plan_buffers(kernel, scope);
    check_tensors(kernel, scope, true);
    baseline_at(space_, count.shape, device_.facts);
    for (const auto* work : {&kernel.work_bytes, &kernel.work_flops}) {
      if (*work && (*work)->is_known(scope)) (*work)->number(scope);
    }
  }

  // Keeps a random sample of variants, each at one of its shapes, since a shape may select other
  // code.
  void keep_a_sample() {
    std::map<std::size_t, std::vector<VariantId>> by_implementation;
    for (const auto& one : runnable_)
      by_implementation[space_.implementation_of(one.first)].push_back(one.first);
    std::map<VariantId, std::vector<std::size_t>> kept;
    for (auto& [implementation, ids] : by_implementation) {
      for (std::size_t i = 0; i < std::min(options_.sample, ids.size()); ++i) {
        std::swap(ids[i], ids[i + random_() % (ids.size() - i)]);
        const std::vector<std::size_t>& shapes = runnable_[ids[i]];
        kept[ids[i]] = {shapes[random_() % shapes.size()]};
      }
    }
    runnable_ = std::move(kept);
  }

  // The reference, generators and prepare steps are visited with an empty variant name.
  void for_each_draft(const std::function<void(Draft&, std::size_t, const VariantName&)>& visit) {
    std::set<std::size_t> used_shapes;
    for (const auto& one : runnable_) used_shapes.insert(one.second.begin(), one.second.end());
    for (const std::size_t shape : used_shapes) {
      for (const Program* program : trusted_programs(sweep_->kernel, true)) {
        Draft draft = planner_.draft(sweep_->kernel, *program, scope_at(shape));
        visit(draft, shape, {});
      }
    }
    for (const auto& [id, shapes] : runnable_) {
      throw_if_interrupted();
      const Candidate candidate = space_.candidate(id);
      for (const std::size_t shape : shapes) {
        Draft draft = planner_.draft(sweep_->kernel, candidate.implementation->program,
                                     scope_at(shape), candidate.parameters);
        visit(draft, shape, name_of(candidate));
      }
    }
  }

  void judge(Draft& draft, std::size_t shape, const VariantName& name) {
    planner_.complete(draft, [&](const LaunchPlan& launch, const Build& build, Outcome&) {
      return gpu_->blocks_per_sm(launch.geometry, build.resources.value_or(Resources()));
    });
    check_signatures(draft);
    if (name.implementation.empty()) {
      if (!draft.outcome.ok()) note_failure(draft.outcome, shape, {draft.program->where.key, {}});
      return;
    }
    // No "require" can foresee the shared memory that Triton takes, so this is no fault.
    if (draft.program->python && draft.outcome.status == Status::excluded)
      return exclude_when_compiled(shape, "past a device limit: its shared memory, once compiled");
    if (draft.outcome.detail.starts_with(missing_instruction_words))
      return exclude_when_compiled(shape, draft.outcome.detail);
    if (!draft.outcome.ok()) note_failure(draft.outcome, shape, name);
    for (std::size_t i = 0; i < draft.builds.size(); ++i) {
      const BuildRecord& build = draft.builds[i];
      const auto [known, is_new] = build_positions_.try_emplace(
          Strings{name.implementation, build.entry, join(build.macros)}, found_.builds.size());
      CheckedBuild& checked = is_new ? found_.builds.emplace_back(CheckedBuild{name, build})
                                     : found_.builds[known->second];
      checked.dynamic_shared_bytes =
          std::max(checked.dynamic_shared_bytes, draft.plan.launches[i].geometry.shared_memory);
      if (options_.max_spill_bytes && gpu_ != nullptr && draft.outcome.ok() && !build.resources) {
        warn(fmt::format("--max-spill does not cover {}: its kernels are not compiled here",
                         name.implementation));
      }
      const Resources used = build.resources.value_or(Resources());
      if (used.spill_bytes() <= options_.max_spill_bytes.value_or(INT64_MAX)) continue;
      note(Problem::Kind::spill,
           fmt::format(
               "spills {} bytes ({} stored, {} loaded) with {} registers, past --max-spill {}",
               used.spill_bytes(), used.spill_store_bytes, used.spill_load_bytes, used.registers,
               *options_.max_spill_bytes),
           shape, name);
    }
  }

  void exclude_when_compiled(std::size_t shape, const std::string& reason) {
    ShapeCount& count = found_.shapes[shape];
    ++count.excluded[reason];
    if (--count.variants == 0)
      found_.problems.push_back({Problem::Kind::no_variant, reason, count.shape});
  }

  // A host function's arguments are checked by its compiler.
  void check_signatures(Draft& draft) {
    const Program& program = *draft.program;
    if (gpu_ == nullptr || program.launches_itself()) return;
    for (std::size_t i = 0; i < draft.tickets.size() && draft.outcome.ok(); ++i) {
      draft.outcome =
          signatures_.check(program, program.launches[i], draft.plan.launches[i].geometry,
                            wait_for(draft.tickets[i]), found_.warnings);
    }
  }

  void warn(const std::string& warning) {
    if (!contains(found_.warnings, warning)) found_.warnings.push_back(warning);
  }

  void note_failure(const Outcome& outcome, std::size_t shape, const VariantName& name) {
    note(outcome.status == Status::compile_error ? Problem::Kind::compile_error
         : outcome.status == Status::excluded    ? Problem::Kind::limit
                                                 : Problem::Kind::launch_error,
         outcome.detail, shape, name);
  }

  void note(Problem::Kind kind, const std::string& detail, std::size_t shape,
            const VariantName& name) {
    if (noted_.emplace(kind, name.text()).second)
      found_.problems.push_back({kind, detail, sweep_->shapes[shape], name});
  }

  const Sweep* sweep_;
  CheckOptions options_;
  Space space_;
  std::mt19937_64 random_;
  const Architecture* gpu_;
  DeviceInfo device_;
  std::unique_ptr<Compiler> compiler_;
  Builder builder_;
  Planner planner_;
  SignatureCheck signatures_;
  CheckedSweep found_;
  std::map<VariantId, std::vector<std::size_t>> runnable_;  // With their shapes.
  std::map<Strings, std::size_t> build_positions_;
  std::set<std::pair<Problem::Kind, std::string>> noted_;
};

}  // namespace

void check_size(const Sweep& sweep, const CheckOptions& options) {
  const std::uint64_t variants = Space(sweep.kernel).size();
  if (options.sample > 0 || variants * sweep.shapes.size() <= most_pairs) return;
  throw InputError("{}: {} at {} are past the limit of {}; check a part with --sample",
                   sweep.file.string(), count_of(variants, "variant"),
                   count_of(sweep.shapes.size(), "shape"), most_pairs);
}

CheckedSweep check_sweep(const Sweep& sweep, const std::string& architecture,
                         const CheckOptions& options, CompileCache& cache) {
  return Checker(sweep, architecture, options, cache).run();
}

}  // namespace ksweep
