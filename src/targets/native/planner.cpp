#include "targets/native/planner.hpp"

#include <algorithm>

#include "compile/compiler_log.hpp"
#include "model/program_formulas.hpp"
#include "targets/native/idle_parameters.hpp"
#include "targets/native/plan_arguments.hpp"
#include "targets/python/call.hpp"
#include "targets/python/precompile.hpp"

namespace ksweep {
namespace {

// Before `prepare` has run, what depends on its yields counts as 1.
std::int64_t size_of(const Formula& formula, const Draft& draft) {
  return draft.lacks_yields && !formula.is_known(draft.scope) ? 1 : formula.integer(draft.scope);
}

Dimensions dimensions(const std::vector<Formula>& formulas, const Draft& draft) {
  Dimensions sizes = {1, 1, 1};
  for (std::size_t i = 0; i < formulas.size(); ++i) sizes.at(i) = size_of(formulas[i], draft);
  return sizes;
}

bool lacks_yields(const Kernel& kernel, const Program& program, const Scope& scope) {
  if (!program.reads_yields) return false;
  const Formulas formulas = all_formulas(program);
  return std::any_of(kernel.buffers.begin(), kernel.buffers.end(), [&](const Buffer& yield) {
    return yield.is_yield &&
           scope.find(yield.name, std::hash<std::string>()(yield.name)) == nullptr &&
           any_reads(formulas, yield.name);
  });
}

// A program may choose its architecture in its flags. Machine code runs only within its major
// version.
Outcome check_own_architecture(const Strings& flags, std::int64_t device) {
  for (const std::string& flag : flags) {
    const auto at = flag.find("sm_");
    if (at == std::string::npos ||
        (!flag.starts_with("-arch") && !flag.starts_with("--gpu-architecture")))
      continue;
    const std::int64_t built = std::strtol(flag.c_str() + at + 3, nullptr, 10);
    if (built == device || (!flag.ends_with('a') && built / 10 == device / 10 && built < device))
      continue;
    return {Status::excluded,
            fmt::format("past a device limit: its flags build it for {}, not sm_{}",
                        flag.substr(at), device)};
  }
  return {};
}

bool takes_tensor_map(const Launch& launch) {
  for (const Argument& argument : launch.arguments) {
    for (const Member& member : argument) {
      if (std::holds_alternative<TensorMapArgument>(member)) return true;
    }
  }
  return false;
}

bool needs_occupancy(const Launch& launch) {
  return std::any_of(launch.grid.begin(), launch.grid.end(),
                     [](const Formula& size) { return size.reads("blocks_per_sm"); });
}

Entry entry_of(const Launch& launch, const Scope& scope, bool is_called) {
  Entry entry;
  for (const EntryPart& part : launch.entry) {
    const auto* name = std::get_if<Formula>(&part);
    entry.name += name != nullptr ? to_token(name->value(scope)) : std::get<std::string>(part);
  }
  if (!is_called) return entry;
  for (const Argument& argument : launch.arguments) {
    const auto* scalar = std::get_if<ScalarArgument>(argument.data());
    entry.argument_types.push_back(scalar != nullptr ? name_of(scalar->type) : "buffer");
  }
  return entry;
}

Outcome check_sizes(std::string_view what, const Dimensions& sizes, const Dimensions& limits) {
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto size = [&] { return fmt::format("{} {} is {}", what, "xyz"[i], sizes.at(i)); };
    if (sizes.at(i) < 1) return {Status::launch_error, fmt::format("an empty launch: {}", size())};
    if (sizes.at(i) > limits.at(i)) {
      return {Status::excluded,
              fmt::format("past a device limit: {}, and the most is {}", size(), limits.at(i))};
    }
  }
  return {};
}

Outcome check_all_resident(const Dimensions& grid, std::int64_t resident) {
  const std::int64_t blocks = grid[0] * grid[1] * grid[2];
  if (blocks <= resident) return {};
  return {Status::excluded,
          fmt::format("past a device limit: {} blocks in a cooperative launch, and the most is {}",
                      blocks, resident)};
}

}  // namespace

Source source_of(const Program& program) {
  return {.file = program.source,
          .folder = program.folder,
          .flags = program.flags,
          .include_folders = program.include_folders,
          .kind = program.kind};
}

std::vector<const Program*> trusted_programs(const Kernel& kernel, bool with_reference) {
  std::vector<const Program*> programs;
  if (with_reference && kernel.reference) programs.push_back(&*kernel.reference);
  for (const PrepareStep& step : kernel.prepare) programs.push_back(&step.program);
  for (const Program& neighbour : kernel.neighbours) programs.push_back(&neighbour);
  for (const Buffer& buffer : kernel.buffers) {
    if (buffer.fill.generator) programs.push_back(&*buffer.fill.generator);
  }
  return programs;
}

std::vector<const Program*> all_programs(const Kernel& kernel) {
  std::vector<const Program*> programs = trusted_programs(kernel, true);
  for (const Implementation& one : kernel.implementations) programs.push_back(&one.program);
  return programs;
}

Strings python_files(const Kernel& kernel) {
  Strings files;
  for (const Program* program : all_programs(kernel)) {
    if (program->python) files.push_back(program->source);
  }
  return files;
}

bool Draft::is_built() const { return std::all_of(tickets.begin(), tickets.end(), is_ready); }

Outcome Planner::check_block(const Geometry& geometry, const Resources& used) const {
  if (!device_.is_gpu()) return {};
  Outcome outcome = check_sizes("block", geometry.block, device_.most_block);
  if (outcome.ok()) outcome = check_sizes("cluster", geometry.cluster, device_.most_grid);
  if (!outcome.ok()) return outcome;
  if (geometry.shared_memory < 0) return {Status::launch_error, "shared_memory is negative"};
  const auto limit = [&](std::int64_t needed, std::int64_t most, std::string_view what) {
    if (!outcome.ok() || needed <= most) return;
    outcome = {Status::excluded,
               fmt::format("past a device limit: {} {}, and the most is {}", needed, what, most)};
  };
  const std::int64_t threads = geometry.block[0] * geometry.block[1] * geometry.block[2];
  limit(threads, device_.most_threads_per_block, "threads in a block");
  const auto& cluster = geometry.cluster;
  limit(cluster[0] * cluster[1] * cluster[2], device_.facts.arch < 90 ? 1 : 16,
        "blocks in a cluster");
  limit(threads * used.registers, device_.most_registers_per_block, "registers in a block");
  limit(geometry.shared_memory, device_.facts.max_smem - used.static_shared_bytes,
        "bytes of dynamic shared memory in a block");
  return outcome;
}

Outcome Planner::check_grid(const Geometry& geometry) const {
  return device_.is_gpu() ? check_sizes("grid", geometry.grid, device_.most_grid) : Outcome();
}

Draft Planner::outline(const Kernel& kernel, const Program& program, const Scope& shape,
                       const Bindings& parameters) const {
  Draft draft{&program, shape, lacks_yields(kernel, program, shape)};
  draft.scope.set_all(parameters);
  if (device_.is_gpu()) draft.outcome = check_own_architecture(program.flags, device_.facts.arch);
  for (const Launch& launch : program.launches) {
    LaunchPlan& plan = draft.plan.launches.emplace_back();
    plan.is_launcher = device_.is_gpu() && program.launches_itself();
    if (!draft.lacks_yields) plan_arguments(launch, kernel, draft.scope, plan);
    Geometry& geometry = plan.geometry;
    if (!needs_occupancy(launch)) geometry.grid = dimensions(launch.grid, draft);
    geometry.block = dimensions(launch.block, draft);
    geometry.cluster = dimensions(launch.cluster, draft);
    if (launch.shared_memory) geometry.shared_memory = size_of(*launch.shared_memory, draft);
    if (draft.outcome.ok()) draft.outcome = check_block(geometry, {});
    if (draft.outcome.ok()) draft.outcome = check_grid(geometry);
    if (draft.outcome.ok() && device_.facts.arch < 90 && takes_tensor_map(launch))
      draft.outcome = {Status::excluded, "past a device limit: tensor maps need sm_90 or later"};
    const auto is_set = [&](const std::optional<Formula>& flag) {
      return flag && (!draft.lacks_yields || flag->is_known(draft.scope)) &&
             flag->holds(draft.scope);
    };
    plan.attributes = {is_set(launch.pdl), is_set(launch.cooperative)};
    if (draft.outcome.ok() && device_.facts.arch < 90 && plan.attributes.pdl)
      draft.outcome = {Status::excluded, R"(past a device limit: "pdl" needs sm_90 or later)"};
  }
  return draft;
}

Draft Planner::draft(const Kernel& kernel, const Program& program, const Scope& shape,
                     const Bindings& parameters) {
  Draft draft = outline(kernel, program, shape, parameters);
  if (!draft.outcome.ok()) return draft;
  if (program.python) {
    draft_python(kernel, parameters, draft);
    return draft;
  }
  const Scope& scope = draft.scope;
  Unit unit{source_of(program)};
  for (const auto& [name, value] : program.macros)
    unit.macros.push_back(name + "=" + to_token(value.value(scope)));
  const std::vector<LooseParameter> loose = loose_parameters(kernel, program, parameters);
  const std::vector<bool> is_passed = builder_->pass(loose, unit);
  for (const Launch& launch : program.launches) {
    const Entry entry =
        entry_of(launch, scope, !device_.is_gpu() || program.kind == SourceKind::launcher);
    draft.tickets.push_back(builder_->request(unit, entry));
    draft.builds.push_back({"", entry.name, unit.definitions(), std::nullopt});
  }
  for (const std::string& warning : program.warnings) builder_->warn(warning);
  for (std::size_t i = 0; i < loose.size(); ++i) {
    if (!loose[i].is_read_by_config && !kernel.runs_commands())
      warn_if_idle(draft, loose[i], is_passed[i]);
  }
  if (!parameters.empty() && !kernel.runs_commands() && examined_.insert(&program).second) {
    for (const std::string& name :
         idle_template_arguments(kernel, program, parameters, builder_->scan(unit.source)))
      builder_->warn(idle_warning(program, name));
  }
  return draft;
}

void Planner::draft_python(const Kernel& kernel, const Bindings& parameters, Draft& draft) {
  const Program& program = *draft.program;
  const PythonFunction& function = *program.python;
  const std::string call = python_call(kernel, program, draft.scope);
  // A reference or a step is mostly plain PyTorch, which takes seconds to set up without data.
  const auto trusted = trusted_programs(kernel, true);
  const bool is_left_to_worker =
      purpose_ == Purpose::running && std::count(trusted.begin(), trusted.end(), &program) > 0;
  const bool compiles =
      function.uses_triton && function.arrays == "torch" && device_.is_gpu() && !is_left_to_worker;
  draft.plan.launches[0].symbol = call;
  draft.tickets = {compiles
                       ? precompile(*builder_, program, call, device_.facts, !parameters.empty())
                       : plain_python_build()};
  draft.builds = {{"", function.name, compiles ? taken_parameters(function, parameters) : Strings(),
                   std::nullopt}};
  for (const LooseParameter& parameter : loose_parameters(kernel, program, parameters)) {
    if (!parameter.is_read_by_config) builder_->warn(idle_warning(program, parameter.name));
  }
}

// One that is passed may still be read only by dead code, which its builds will show.
void Planner::warn_if_idle(const Draft& draft, const LooseParameter& parameter, bool is_passed) {
  const std::string warning = idle_warning(*draft.program, parameter.name);
  if (!is_passed) return builder_->warn(warning);
  for (std::size_t i = 0; i < draft.builds.size(); ++i) {
    Strings others = draft.builds[i].macros;
    std::erase(others, parameter.name + "=" + parameter.value);
    builder_->warn_if_alike(warning, draft.builds[i].entry + '\0' + join(others), parameter.value,
                            draft.tickets[i]);
  }
}

void Planner::complete(Draft& draft, const Occupancy& occupancy) {
  for (std::size_t i = 0; i < draft.tickets.size() && draft.outcome.ok(); ++i) {
    const Build& build = wait_for(draft.tickets[i]);
    if (!build.module) {
      const auto missing = missing_instruction(build.error);
      draft.outcome = missing ? Outcome{Status::excluded, missing_instruction_words + *missing}
                              : Outcome{build.failure, build.error};
      draft.builds.clear();
      return;
    }
    draft.builds[i].resources = build.resources;
    LaunchPlan& plan = draft.plan.launches[i];
    plan.module = build.module->digest;
    if (!plan.is_python()) plan.symbol = build.symbol;
    draft.outcome = check_block(plan.geometry, build.resources.value_or(Resources()));

    const Launch& launch = draft.program->launches[i];
    if (!draft.outcome.ok() || !(needs_occupancy(launch) || plan.attributes.cooperative)) continue;
    const std::int64_t blocks_per_sm = occupancy(plan, build, draft.outcome);
    draft.scope.set("blocks_per_sm", blocks_per_sm);
    if (!draft.outcome.ok()) return;
    plan.geometry.grid = dimensions(launch.grid, draft);
    draft.outcome = check_grid(plan.geometry);
    if (draft.outcome.ok() && plan.attributes.cooperative)
      draft.outcome =
          check_all_resident(plan.geometry.grid, blocks_per_sm * device_.facts.sm_count);
  }
}

}  // namespace ksweep
