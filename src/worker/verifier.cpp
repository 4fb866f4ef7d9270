#include "worker/verifier.hpp"

#include <fmt/format.h>
#include <algorithm>

namespace ksweep {
namespace {

constexpr Extent guards_alone = {.inputs = false, .outputs = Extent::Outputs::none};

// From the name, so that adding or reordering buffers leaves the others' contents alone.
Bits seed_for(const BufferPlan& buffer, Bits seed) {
  for (const char c : buffer.name) seed = scramble(seed, static_cast<unsigned char>(c));
  return seed;
}

void require_clean(Workspace& workspace, std::size_t program_index, const Extent& extent) {
  const Outcome outcome = Inspection(workspace, workspace.live(), extent).run_and_judge();
  if (!outcome.ok()) throw ProgramFailure(program_index, outcome);
}

Bits masked_elements(Workspace& workspace, const BufferPlan& buffer) {
  if (buffer.mask < 0) return 0;
  const BufferPlan& mask = workspace.buffers()[buffer.mask];
  const Task census = element_task(TaskKind::census, mask, workspace.pristine()[buffer.mask]);
  return workspace.tally({census})[0].counts[zeros] * (buffer.elements / mask.elements);
}

}  // namespace

Task fill_task(const BufferPlan& buffer, unsigned char* data, Bits seed) {
  const TaskKind kind = buffer.fill == FillKind::normal    ? TaskKind::normal
                        : buffer.fill == FillKind::uniform ? TaskKind::uniform
                                                           : TaskKind::sequence;
  const bool is_computed = buffer.fill >= FillKind::normal && buffer.fill <= FillKind::sequence;
  if (!is_computed) return set_bytes(data, buffer.bytes(), 0);
  Task task = element_task(kind, buffer, data);
  task.seed = seed_for(buffer, seed);
  task.a = buffer.fill_a;
  task.b = buffer.fill_b;
  return task;
}

Verifier::Verifier(Workspace& workspace, Loader& loader)
    : workspace_(&workspace), loader_(&loader) {
  build_masters();
  if (workspace.plan().verifies() && !workspace.plan().trusts_reference) assess_expected_outputs();
  try_neighbours();
}

// Later, a neighbour's fault would be blamed on the variant that it runs with.
void Verifier::try_neighbours() {
  const ShapePlan& plan = workspace_->plan();
  if (plan.neighbours.empty()) return;
  workspace_->restore_writable(workspace_->live());
  for (std::size_t i = 0; i < plan.neighbours.size(); ++i) {
    const std::size_t program_index = plan.buffers.size() + 1 + plan.prepare.size() + i;
    run_trusted(program_index, plan.neighbours[i]);
    require_clean(*workspace_, program_index, guards_alone);
  }
  find_damaged_inputs(*workspace_);
}

void Verifier::build_masters() {
  fill_inputs();
  if (workspace_->plan().verifies()) {
    run_reference();
    if (!workspace_->plan().trusts_reference) require_sound_reference();
  }
  master_checksum_ = workspace_->master_checksum();
}

bool Verifier::mend_masters() {
  if (workspace_->master_checksum() == master_checksum_) return false;
  build_masters();
  return true;
}

void Verifier::start_from_outputs() {
  std::vector<Task> copies;
  for (std::size_t i = 0; i < workspace_->buffers().size(); ++i) {
    const BufferPlan& buffer = workspace_->buffers()[i];
    if (buffer.role == Role::inout && !buffer.reset)
      copies.push_back(
          copy_bytes(workspace_->pristine()[i], workspace_->live()[i], buffer.bytes()));
  }
  workspace_->device().apply(copies, nullptr);
  run_reference();
}

void Verifier::run_trusted(std::size_t program_index, const ProgramPlan& program) {
  try {
    workspace_->tally({});  // Loading needs an idle device.
    workspace_->device().run(program_index,
                             loader_->load(program_index, program).on(workspace_->live()));
  } catch (const LaunchFailure& failure) {
    throw ProgramFailure(program_index, failure.outcome());
  }
}

void Verifier::fill_inputs() {
  Device& device = workspace_->device();
  const auto& buffers = workspace_->buffers();
  const BufferSet live = workspace_->live();
  std::vector<Task> fills;
  std::vector<Task> copies;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    fills.push_back(fill_task(buffers[i], live[i], workspace_->plan().seed));
    if (buffers[i].fill != FillKind::none) {
      copies.push_back(copy_bytes(workspace_->pristine()[i], live[i], buffers[i].bytes()));
    }
  }
  workspace_->lay_guards(live, guard_bytes);
  device.apply(fills, nullptr);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (!buffers[i].contents.empty()) device.upload(live[i], buffers[i].contents);
  }
  const std::vector<ProgramPlan>& steps = workspace_->plan().prepare;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    run_trusted(buffers.size() + 1 + i, steps[i]);
    require_clean(*workspace_, buffers.size() + 1 + i, guards_alone);
  }
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].fill != FillKind::generator) continue;
    run_trusted(i, buffers[i].generator);
    require_clean(*workspace_, i, guards_alone);
  }
  device.apply(copies, nullptr);
}

void Verifier::write_right_outputs() {
  const auto& buffers = workspace_->buffers();
  const ProgramPlan& reference = workspace_->plan().reference;
  workspace_->restore_writable(workspace_->live());
  if (!reference.launches.empty()) run_trusted(buffers.size(), reference);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (!buffers[i].expected.empty())
      workspace_->device().upload(workspace_->live()[i], buffers[i].expected);
  }
}

void Verifier::run_reference() {
  const auto& buffers = workspace_->buffers();
  write_right_outputs();
  workspace_->blank_masked(workspace_->live());
  std::vector<Task> copies;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (!is_checked_output(buffers[i].role)) continue;
    copies.push_back(
        copy_bytes(workspace_->expected()[i], workspace_->live()[i], buffers[i].bytes()));
  }
  workspace_->device().apply(copies, nullptr);
}

void Verifier::require_sound_reference() {
  const auto& buffers = workspace_->buffers();
  const std::size_t program_index = buffers.size();
  // Compared with itself, an output fails only where it is NaN or still poisoned.
  require_clean(*workspace_, program_index, {});
  const bool poison_can_hide =
      std::any_of(buffers.begin(), buffers.end(), [](const BufferPlan& buffer) {
        return buffer.role == Role::out && !has_nan(format_of(buffer.type));
      });
  if (!poison_can_hide) return;
  // Integers have no NaN to mark them as unwritten. A second run from different starting contents
  // shows those that the reference leaves alone.
  write_right_outputs();
  require_clean(*workspace_, program_index, {});
}

void Verifier::assess_expected_outputs() {
  constexpr double nearly_all = 0.95;
  const auto& buffers = workspace_->buffers();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const BufferPlan& buffer = buffers[i];
    if (!is_checked_output(buffer.role)) continue;
    const auto warn = [&](const std::string& finding) {
      warnings_.push_back(
          fmt::format("{} \"{}\" proves little: {}", weak_check_words, buffer.name, finding));
    };
    if (buffer.elements == 0) {
      warn("it has no elements");
      continue;
    }
    std::vector<Task> tasks = {element_task(TaskKind::census, buffer, workspace_->expected()[i])};
    tasks[0].a = buffer.tolerance.per_element ? buffer.tolerance.abs : 0;
    if (buffer.role == Role::inout) {
      tasks.push_back(comparison(buffer, buffer.tolerance, workspace_->pristine()[i],
                                 workspace_->expected()[i]));
    }
    const auto tallies = workspace_->tally(tasks);
    const auto hidden = static_cast<double>(masked_elements(*workspace_, buffer));
    const auto is_nearly_all = [&](Count count) {
      return static_cast<double>(tallies[0].counts[count]) - (count == non_finite ? 0 : hidden) >=
             nearly_all * (static_cast<double>(buffer.elements) - hidden);
    };
    if (hidden == static_cast<double>(buffer.elements)) {
      warn("its mask hides all of it");
    } else if (is_nearly_all(zeros)) {
      warn("the reference's output is nearly all zeros; change the fills");
    } else if (is_nearly_all(non_finite)) {
      warn("the reference's output is nearly all infinite; scale the inputs down");
    } else if (is_nearly_all(negligible)) {
      warn(fmt::format(
          "nearly all of the reference's output lies inside the absolute tolerance {}; lower "
          "\"abs\", or scale the inputs up",
          buffer.tolerance.abs));
    } else if (tallies.size() > 1 && !comparison_failure(buffer, buffer.tolerance, tallies[1])) {
      warn(
          "a kernel that leaves it unchanged would pass; tighten its tolerance, or make it \"in\"");
    }
  }
}

Inspection Verifier::inspection_for(const ProgramPlan& program, Extent extent) const {
  return {*workspace_, workspace_->live(), extent, program.tolerances};
}

Outcome Verifier::launch_once(const ProgramPlan& program) {
  Device& device = workspace_->device();
  try {
    LoadedProgram loaded = loader_->load(0, program);
    workspace_->restore_writable(workspace_->live());
    if (!exact_ && runs_under_sanitizer()) exact_.emplace(*workspace_);
    if (exact_) exact_->copy_in();
    if (workspace_->plan().cache != CacheMode::warm) device.evict(workspace_->live().memory());
    device.run_marked(loaded.on(exact_ ? exact_->set() : workspace_->live()));
    if (exact_) exact_->copy_back();
  } catch (const LaunchFailure& failure) {
    return failure.outcome();
  }
  const Outcome outcome = inspection_for(program).run_and_judge();
  return !outcome.ok() && mend_masters() ? far_stray_write() : outcome;
}

void Verifier::ready_cache() const {
  Device& device = workspace_->device();
  const CacheMode mode = workspace_->plan().cache;
  mode == CacheMode::memset ? device.overwrite_cache() : device.evict(workspace_->live().memory());
  if (mode == CacheMode::layer) device.apply(workspace_->hot_writes(workspace_->live()), nullptr);
}

std::vector<Outcome> Verifier::run_and_inspect(std::span<const ProgramPlan> programs,
                                               const Pass& pass) {
  Device& device = workspace_->device();
  std::vector<Outcome> outcomes(programs.size());
  const auto attempt = [&](std::size_t i, const auto& step) {
    try {
      if (outcomes[i].ok()) step();
    } catch (const LaunchFailure& failure) {
      outcomes[i] = failure.outcome();
    }
  };
  std::vector<std::optional<LoadedProgram>> loaded(programs.size());
  std::vector<Inspection> inspections;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    attempt(i, [&] { loaded[i] = loader_->load(pass.first_index + i, programs[i]); });
    inspections.push_back(inspection_for(programs[i], {.bulk_inputs = pass.checks_bulk_inputs}));
  }

  const std::size_t each = Inspection::most_tallies(*workspace_);
  Tally* const on_device = workspace_->tallies().fresh(each * programs.size());
  std::vector<std::size_t> timed;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    if (!loaded[i]) continue;
    workspace_->restore_writable(workspace_->live());
    attempt(i, [&] {
      const std::span<BoundLaunch> launches = loaded[i]->on(workspace_->live());
      if (pass.times == nullptr || launches[0].plan().is_launcher)
        return device.run(pass.first_index + i, launches);
      ready_cache();
      timed.push_back(i);
      device.run_timed(pass.first_index + i, launches);
    });
    inspections[i].run(on_device + i * each);
  }
  if (!timed.empty()) {
    const auto times = device.collect_times();
    for (std::size_t turn = 0; turn < timed.size(); ++turn)
      (*pass.times)[timed[turn]] = times[turn];
  }
  const std::vector<Tally> tallies = workspace_->tallies().read();
  for (std::size_t i = 0; i < programs.size(); ++i) {
    attempt(i, [&] { outcomes[i] = inspections[i].judge(std::span(tallies).subspan(i * each)); });
  }
  return outcomes;
}

std::vector<Outcome> Verifier::run_and_judge(std::span<const ProgramPlan> programs, Pass pass) {
  if (programs.empty()) return {};
  const auto& buffers = workspace_->buffers();
  pass.checks_bulk_inputs =
      programs.size() == 1 || std::none_of(buffers.begin(), buffers.end(), is_bulk_input);
  std::vector<Outcome> outcomes = run_and_inspect(programs, pass);
  // One program may have changed an input, and another changed it back after failing on it.
  if (!pass.checks_bulk_inputs && (!find_damaged_inputs(*workspace_).ok() || has_failure(outcomes)))
    outcomes = run_and_inspect(programs, {pass.first_index});
  if (!mend_masters()) return outcomes;

  // A stray write has reached the stored inputs or expected outputs, so the later verdicts cannot
  // be trusted.
  for (std::size_t i = 0; i < programs.size(); ++i) {
    outcomes[i] = run_and_inspect(programs.subspan(i, 1), {pass.first_index + i})[0];
    if (mend_masters()) outcomes[i] = far_stray_write();
  }
  return outcomes;
}

std::vector<Outcome> Verifier::verify(std::span<const ProgramPlan> programs,
                                      std::size_t first_index) {
  return run_and_judge(programs, {first_index});
}

std::vector<Outcome> Verifier::screen(std::span<const ProgramPlan> programs,
                                      std::vector<std::optional<double>>& times) {
  times.assign(programs.size(), std::nullopt);
  return run_and_judge(programs, {.times = &times});
}

}  // namespace ksweep
