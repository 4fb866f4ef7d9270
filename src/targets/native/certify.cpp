#include "targets/native/certify.hpp"

#include <algorithm>

#include "model/plan_buffers.hpp"
#include "targets/native/run_programs.hpp"

namespace ksweep {
namespace {

// Small steps, so that a config's `i32(run.seed)` still fits.
constexpr std::uint64_t seed_step = 1000;

// exp() overflows a float past 89, and a square overflows f16 past 256.
constexpr double large_scale = 100;

class ShapeCertifier {
 public:
  ShapeCertifier(InputSets& input_sets, Session& session, const Shape& shape,
                 std::span<const CertifyOrder> orders)
      : input_sets_(&input_sets),
        session_(&session),
        shape_(&shape),
        orders_(orders),
        certificates_(orders.size()) {}

  std::vector<Certificate> run(std::uint64_t seed) {
    const auto is_thorough = [](const CertifyOrder& order) { return order.is_thorough; };
    const auto any = [](const CertifyOrder& /*order*/) { return true; };
    const Kernel& kernel = *orders_[0].candidate.kernel;
    // The worker keeps its memory, so the second seed's inputs take the places of these. Where no
    // input changes with the seed, this launch would only give a kernel the answer to replay.
    if (seeded_input(kernel) && plan({.seed = seed + 2 * seed_step}, is_thorough))
      require("on the inputs of another seed", {Request::Kind::verify});

    if (!plan({.seed = seed + seed_step}, any)) {
      warn_all("was certified on the inputs that it was timed on, since no others could be made: " +
               problem_);
      if (!plan({.seed = seed}, any))
        throw MachineError("the shape cannot be set up again: {}", problem_);
    }
    require("on fresh inputs", {Request::Kind::certify});

    keep(is_thorough);
    if (has_expected(kernel)) {
      for (const auto& plan : plans_) {
        certificates_[plan.first].warnings.emplace_back(
            "could be checked only on the inputs that \"expected\" is for: not on other seeds, on "
            "larger values or on its own output, which take a reference");
      }
    } else {
      probe_for("in a second launch on its own output", Probe::second_launch);
    }
    probe_for("timed on inputs that it has seen and on others", Probe::seen_inputs);
    if (!seeded_input(kernel))
      require("on its own inputs again, after those others", {Request::Kind::verify});
    look_at_ordering();
    if (has_plain_normal() && plan({.seed = seed + seed_step, .scale = large_scale}, is_thorough))
      look_for_overflow();
    return std::move(certificates_);
  }

 private:
  using Filter = std::function<bool(const CertifyOrder&)>;

  // Each variant runs in copies of its modules, so that it cannot use what another left there.
  void isolate(std::size_t order, const std::string& purpose) {
    const Candidate& candidate = orders_[order].candidate;
    const std::string owner =
        fmt::format("{} {} {}", fmt::ptr(candidate.kernel), candidate.id, purpose);
    for (LaunchPlan& launch : plans_.at(order).launches)
      launch.module = session_->copy_of_module(launch.module, owner);
  }

  // Makes the inputs, and plans the chosen variants that have passed so far. False, with
  // `problem_`, when the inputs cannot be made: a reference may fail on values that it never met.
  bool plan(const InputOptions& inputs, const Filter& is_chosen) {
    plans_.clear();
    input_sets_->begin(*shape_, inputs);
    try {
      for (std::size_t i = 0; i < orders_.size(); ++i) {
        if (!certificates_[i].outcome.ok() || !is_chosen(orders_[i])) continue;
        Draft draft = input_sets_->draft(orders_[i].candidate);
        input_sets_->complete(draft);
        problem_ = draft.outcome.detail;
        if (!draft.outcome.ok()) return false;
        draft.plan.certify_seconds = orders_[i].seconds;
        plans_[i] = std::move(draft.plan);
        isolate(i, "");
      }
    } catch (const InputError& error) {
      problem_ = split(error.what(), '\n').back();
      return false;
    }
    input_sets_->take_warnings();
    return true;
  }

  void keep(const Filter& is_chosen) {
    std::erase_if(plans_, [&](const auto& plan) { return !is_chosen(orders_[plan.first]); });
  }

  // The failures, by order.
  std::map<std::size_t, Outcome> send(const Request& request) {
    std::map<std::size_t, Outcome> outcomes;
    std::vector<PendingProgram> pending;
    for (const auto& [order, program] : plans_) {
      if (certificates_[order].outcome.ok())
        pending.push_back({&program, &outcomes[order], &certificates_[order].launches});
    }
    run_programs(*session_, request, std::move(pending));
    std::erase_if(outcomes, [](const auto& one) { return one.second.ok(); });
    return outcomes;
  }

  void fail(std::size_t order, std::string_view check, const Outcome& found) {
    certificates_[order].outcome =
        found.detail.starts_with(certification_word) ? found : failed_check(check, found);
  }

  void require(std::string_view check, const Request& request) {
    for (const auto& [order, found] : send(request)) fail(order, check, found);
  }

  // A crash may be the reference's, or come from what the probe did, so it is no finding.
  std::map<std::size_t, Outcome> findings_of(std::string_view check, Probe probe) {
    auto findings = send({.kind = Request::Kind::probe, .probe = probe});
    for (const auto& [order, found] : findings) {
      if (found.status == Status::wrong) continue;
      certificates_[order].warnings.push_back(fmt::format(
          "could not be checked {}: that ended with status {}", check, name_of(found.status)));
    }
    std::erase_if(findings, [](const auto& one) { return one.second.status != Status::wrong; });
    return findings;
  }

  void probe_for(std::string_view check, Probe probe) {
    for (const auto& [order, found] : findings_of(check, probe))
      certificates_[order].outcome = failed_check(check, found);
  }

  void look_at_ordering() {
    std::erase_if(plans_, [](const auto& plan) {
      const LaunchPlan& first = plan.second.launches[0];
      return !first.is_launcher && !first.attributes.pdl;
    });
    const auto too_early = send({.kind = Request::Kind::probe, .probe = Probe::early_start});
    look_at_streams();
    // Work on an unordered stream starts early too, and its hazard names the real cause.
    for (const auto& [order, found] : too_early) {
      if (!certificates_[order].has_hazard)
        fail(order, "started while the kernel before it was still writing", found);
    }
  }

  void look_at_streams() {
    std::erase_if(plans_, [](const auto& plan) { return !plan.second.launches[0].is_launcher; });
    // A capture that fails leaves an error in the launcher's runtime.
    for (const auto& plan : plans_) isolate(plan.first, "captured");
    for (const auto& [order, found] : findings_of("under capture", Probe::side_streams)) {
      certificates_[order].warnings.push_back(found.detail);
      certificates_[order].has_hazard = true;
    }
  }

  bool has_plain_normal() const {
    const Kernel& kernel = *orders_[0].candidate.kernel;
    const auto plans =
        plan_buffers(kernel, program_scope(kernel, *shape_, session_->device().facts, 0));
    for (std::size_t i = 0; i < plans.size(); ++i) {
      if (is_plain_normal(kernel.buffers[i], plans[i])) return true;
    }
    return false;
  }

  void look_for_overflow() {
    for (const auto& [order, found] :
         send({.kind = Request::Kind::probe, .probe = Probe::overflow})) {
      const std::string fault = found.status == Status::wrong
                                    ? "overflows, and " + found.detail + ","
                                    : "fails with status " + name_of(found.status);
      certificates_[order].warnings.push_back(fmt::format(
          "{} on inputs {} times as large, where the reference does not", fault, large_scale));
    }
  }

  void warn_all(const std::string& warning) {
    for (Certificate& certificate : certificates_) certificate.warnings.push_back(warning);
  }

  InputSets* input_sets_;
  Session* session_;
  const Shape* shape_;
  std::span<const CertifyOrder> orders_;
  std::vector<Certificate> certificates_;
  std::map<std::size_t, ProgramPlan> plans_;  // By order, on the present inputs.
  std::string problem_;
};

}  // namespace

std::vector<Certificate> certify_programs(InputSets& input_sets, Session& session,
                                          const Shape& shape, std::uint64_t seed,
                                          std::span<const CertifyOrder> orders) {
  return ShapeCertifier(input_sets, session, shape, orders).run(seed);
}

}  // namespace ksweep
