#include "worker/certifier.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/stopwatch.hpp"
#include "worker/other_inputs.hpp"

namespace ksweep {

void Certifier::launch(Tested& tested, bool on_poison) {
  Device& device = workspace_->device();
  const auto launches = tested.program.on(workspace_->live());
  on_poison ? device.run_on_poison(tested.index, launches) : device.run(tested.index, launches);
}

void Certifier::check(Tested& tested, std::string_view name) {
  const Outcome found = Inspection(*workspace_, workspace_->live(), {.bulk_inputs = is_careful_},
                                   tested.program.plan().tolerances)
                            .run_and_judge();
  ++tested.certificate->launches;
  if (!found.ok()) tested.certificate->outcome = failed_check(name, found);
}

// A buffer without a fill may start with anything in it.
void Certifier::restore_all_but_outputs() const {
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < workspace_->buffers().size(); ++i) {
    const BufferPlan& buffer = workspace_->buffers()[i];
    if (buffer.role != Role::in && buffer.fill != FillKind::none)
      tasks.push_back(workspace_->restore(i, workspace_->live()));
  }
  workspace_->device().apply(tasks, nullptr);
}

// Right in all but one element, for a kernel that looks at a few and takes the rest on trust.
void Certifier::write_nearly_right_outputs() const {
  std::vector<Task> copies;
  std::vector<Task> flaws;
  for (std::size_t i = 0; i < workspace_->buffers().size(); ++i) {
    const BufferPlan& buffer = workspace_->buffers()[i];
    if (buffer.role != Role::out || buffer.elements == 0) continue;
    copies.push_back(copy_bytes(workspace_->live()[i], workspace_->expected()[i], buffer.bytes()));
    const Bits each = elements_per_chunk(format_of(buffer.type));
    const Bits element = buffer.elements * 3 / 7;
    const Bits offset = element / each * sizeof(Chunk);
    Task& flaw = flaws.emplace_back(
        element_task(TaskKind::disguise, buffer, workspace_->live()[i] + offset));
    flaw.other = workspace_->expected()[i] + offset;
    flaw.first = element % each;
    flaw.end = flaw.first + 1;
  }
  workspace_->device().apply(copies, nullptr);
  workspace_->device().apply(flaws, nullptr);
}

void Certifier::check_on_leftovers(Tested& tested) {
  // Whatever it keeps of this launch, in its outputs or of its own, is wrong for the next.
  workspace_->restore_writable(workspace_->live());
  alter_start_of_inputs(*workspace_);
  launch(tested, false);
  restore_altered(*workspace_);
  restore_all_but_outputs();
  launch(tested, false);
  check(tested, "on fresh inputs, after a launch on others");
  if (!tested.certificate->outcome.ok() || tested.program.plan().certify_seconds == 0) return;

  workspace_->restore_writable(workspace_->live());
  write_nearly_right_outputs();
  launch(tested, true);
  check(tested, "on nearly right outputs and poisoned on-chip memory");
}

// Queues the launches with a check each, and waits once.
void Certifier::check_launches(Tested& tested, std::size_t count) {
  constexpr std::size_t launches_per_flush = 8;
  const Inspection inspection(*workspace_, workspace_->live(),
                              {.guards = near_guard_bytes, .inputs = false},
                              tested.program.plan().tolerances);
  const std::size_t each = Inspection::most_tallies(*workspace_);
  Tally* const on_device = workspace_->tallies().fresh(count * each);
  for (std::size_t i = 0; i < count; ++i) {
    workspace_->restore_writable(workspace_->live());
    // A race may show only when loads are slow, or only when they are quick.
    if (i % launches_per_flush == 1) workspace_->device().evict(workspace_->live().memory());
    launch(tested, i % launches_per_flush == 0);
    inspection.run(on_device + i * each);
  }
  const std::vector<Tally> tallies = workspace_->tallies().read();
  Outcome found;
  for (std::size_t i = 0; i < count && found.ok(); ++i) {
    found = inspection.judge(std::span(tallies).subspan(i * each));
    ++tested.certificate->launches;
  }
  const Outcome damage = Inspection(*workspace_, workspace_->live(),
                                    {.bulk_inputs = is_careful_, .outputs = Extent::Outputs::none})
                             .run_and_judge();
  if (!damage.ok() || !found.ok()) {
    tested.certificate->outcome =
        failed_check("in repeated launches", damage.ok() ? found : damage);
  }
}

void Certifier::check_repeatedly(Tested& tested) {
  if (tested.program.plan().certify_seconds == 0) return;
  Certificate& certificate = *tested.certificate;
  const Stopwatch all;
  workspace_->set_guard_fill(GuardFill::largest);
  workspace_->restore_writable(workspace_->live());
  launch(tested, false);
  check(tested, "at moved addresses, beside other guard values");

  // The rest go in two or more parts, so that the time is kept and both guard fills are met.
  const std::size_t before = certificate.launches - 1;
  for (bool is_odd = true; certificate.outcome.ok(); is_odd = !is_odd) {
    const double seconds_each = all.seconds() / static_cast<double>(certificate.launches - before);
    const double affordable =
        (tested.program.plan().certify_seconds - all.seconds()) / seconds_each;
    const auto count = static_cast<std::size_t>(std::clamp<double>(
        affordable, 0,
        std::min(most_checked_launches / 2, most_checked_launches - certificate.launches)));
    if (count == 0) return;
    workspace_->set_guard_fill(is_odd ? GuardFill::smallest : GuardFill::usual);
    check_launches(tested, count);
  }
}

void Certifier::run_step(Step step, Tested& tested) {
  Certificate& certificate = *tested.certificate;
  if (!certificate.outcome.ok()) return;
  try {
    (this->*step)(tested);
    // An earlier program's stray write may have spoiled what this one was judged by.
    if (certificate.outcome.ok() || !verifier_->mend_masters()) return;
    certificate.outcome = {};
    (this->*step)(tested);
    if (verifier_->mend_masters())
      certificate.outcome = failed_check("in repeated launches", far_stray_write());
  } catch (const LaunchFailure& failure) {
    certificate.outcome = failed_check("in repeated launches", failure.outcome());
    restore_altered(*workspace_);
  }
}

Certifier::Attempt Certifier::try_all(std::span<const ProgramPlan> programs) {
  std::vector<Certificate> certificates(programs.size());
  std::vector<Tested> all;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    try {
      all.push_back({i, loader_->load(i, programs[i]), &certificates[i]});
    } catch (const LaunchFailure& failure) {
      certificates[i].outcome = failed_check("loaded by itself", failure.outcome());
    }
  }
  bool is_sound = true;
  const auto run_for_all = [&](Step step) {
    for (Tested& tested : all) run_step(step, tested);
    const auto has_failed = [](const Tested& tested) { return !tested.certificate->outcome.ok(); };
    if (!is_careful_)
      is_sound &=
          find_damaged_inputs(*workspace_).ok() && std::none_of(all.begin(), all.end(), has_failed);
  };
  run_for_all(&Certifier::check_on_leftovers);
  workspace_->move();
  run_for_all(&Certifier::check_repeatedly);
  workspace_->set_guard_fill(GuardFill::usual);
  return {std::move(certificates), is_sound};
}

std::vector<Certificate> Certifier::certify(std::span<const ProgramPlan> programs) {
  const auto& buffers = workspace_->buffers();
  is_careful_ = std::none_of(buffers.begin(), buffers.end(), is_bulk_input);
  Attempt first = try_all(programs);
  if (first.is_sound) return std::move(first.certificates);
  is_careful_ = true;
  std::vector<Certificate> certificates = try_all(programs).certificates;
  // Faults come and go. One that the first attempt met counts, unless another program may have
  // caused it.
  const auto is_ok = [](const Certificate& certificate) { return certificate.outcome.ok(); };
  const auto changes_input = [](const Certificate& certificate) {
    return certificate.outcome.detail.find(changed_input_words) != std::string::npos;
  };
  if (std::any_of(certificates.begin(), certificates.end(), changes_input)) return certificates;
  for (std::size_t i = 0; i < certificates.size(); ++i) {
    if (is_ok(certificates[i])) certificates[i].outcome = first.certificates[i].outcome;
  }
  return certificates;
}

}  // namespace ksweep
