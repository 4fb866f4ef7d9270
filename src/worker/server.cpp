#include "worker/server.hpp"

#include "support/stopwatch.hpp"
#include "worker/certifier.hpp"

namespace ksweep {

Server::Server(DeviceKind kind, Timer timer, Heartbeat& heartbeat)
    : device_(make_device(kind, heartbeat, timer)),
      loader_(*device_, heartbeat),
      tallies_(*device_),
      pool_(*device_),
      facts_(device_->info().facts) {}

Reply Server::answer(Request request) {
  try {
    Reply reply;
    dispatch(request, reply);
    return reply;
  } catch (const std::exception&) {
    return report_failure();
  }
}

Reply Server::report_failure() {
  Reply reply;
  try {
    throw;
  } catch (const DeviceFault& fault) {
    device_->settle();
    reply.fault = {Status::crash, fault.what()};
  } catch (const ProgramFailure& failure) {
    reply.culprit = failure.program_index;
    reply.fault = failure.outcome;
  } catch (const Error& error) {
    reply.error = error.code();
    reply.error_message = error.what();
  } catch (const std::exception& error) {
    // A host kernel may throw.
    reply.fault = {Status::crash, fmt::format("an exception: {}", error.what())};
  }
  return reply;
}

void Server::dispatch(Request& request, Reply& reply) {
  using Kind = Request::Kind;
  if (request.kind == Kind::start) {
    reply.tick_us = device_->start(request.modules.empty() ? Module() : request.modules[0]);
    return;
  }
  for (Module& module : request.modules) loader_.add(std::move(module));
  if (request.kind == Kind::prepare) prepare(request, reply);
  if (request.kind == Kind::occupancy) occupancy(request.programs[0].launches[0], reply);
  if (request.kind == Kind::keep_busy) keep_busy();
  if (request.kind == Kind::readings) reply.readings = device_->take_readings();
  if (request.kind == Kind::count) count(request, reply);
  if (request.kind == Kind::sample) sample(request, reply);
  if (request.kind == Kind::screen) screen(request, reply);
  if (request.kind == Kind::certify) certify(request, reply);
  if (request.kind == Kind::probe) probe(request, reply);
  if (request.kind != Kind::verify && request.kind != Kind::launch_once) return;
  Verifier& verifier = slots_.at(request.programs[0].slot).verifier;
  reply.outcomes = request.kind == Kind::verify
                       ? verifier.verify(request.programs)
                       : std::vector{verifier.launch_once(request.programs[0])};
}

Sampler Server::sampler_for(const Request& request) {
  Sampler sampler(*device_, tallies_);
  std::size_t program_index = 0;
  for (const ProgramPlan& program : request.programs)
    sampler.add(loader_.load(program_index++, program), slots_.at(program.slot).keeper);
  return sampler;
}

void Server::sample(const Request& request, Reply& reply) {
  Sampler::Taken taken = sampler_for(request).sample(request.order);
  for (const auto& time : taken.times) reply.times_us.push_back(time.value_or(void_sample));
  reply.warnings = std::move(taken.warnings);
  bool were_masters_hit = false;
  for (auto& slot : slots_) {
    were_masters_hit |= has_failure(taken.outcomes) && slot.second.verifier.mend_masters();
    for (std::string& warning : slot.second.keeper.take_warnings())
      reply.warnings.push_back(std::move(warning));
  }
  reply.outcomes = std::move(taken.outcomes);
  // Then the failures may be of innocent programs, and each is judged again by itself.
  for (std::size_t i = 0; i < request.programs.size() && were_masters_hit; ++i)
    reply.outcomes[i] =
        slots_.at(request.programs[i].slot).verifier.verify({&request.programs[i], 1}, i)[0];
  reply.times_us.resize(request.order.size(), void_sample);
}

void Server::screen(const Request& request, Reply& reply) {
  std::vector<std::optional<double>> times;
  reply.outcomes = slots_.at(request.programs[0].slot).verifier.screen(request.programs, times);
  for (const auto& time : times) reply.times_us.push_back(time.value_or(void_sample));
}

void Server::certify(const Request& request, Reply& reply) {
  Slot& slot = slots_.at(request.programs[0].slot);
  for (const Certificate& one :
       Certifier(slot.workspace, loader_, slot.verifier).certify(request.programs)) {
    reply.outcomes.push_back(one.outcome);
    reply.launches.push_back(one.launches);
  }
}

void Server::probe(const Request& request, Reply& reply) {
  Slot& slot = slots_.at(request.programs[0].slot);
  for (std::size_t i = 0; i < request.programs.size(); ++i) {
    try {
      LoadedProgram program = loader_.load(i, request.programs[i]);
      reply.outcomes.push_back(run_probe(request.probe, slot.workspace, slot.verifier, i, program));
    } catch (const LaunchFailure& failure) {
      throw ProgramFailure(i, failure.outcome());
    }
  }
}

void Server::prepare(Request& request, Reply& reply) {
  slots_.erase(slots_.lower_bound(request.slot), slots_.end());
  try {
    const Slot& slot =
        slots_.try_emplace(request.slot, *this, std::move(request.shape)).first->second;
    reply.warnings = slot.verifier.warnings();
    reply.yields = slot.workspace.read_yields();
  } catch (const OutOfMemory& shortage) {
    reply.skipped = shortage.what();
  }
}

void Server::keep_busy() {
  constexpr double seconds = 0.025;
  for (const Stopwatch busy; busy.seconds() < seconds; device_->collect_times()) {
    for (int flush = 0; flush < 100; ++flush) device_->evict({});
  }
}

void Server::occupancy(const LaunchPlan& launch, Reply& reply) {
  Outcome& outcome = reply.outcomes.emplace_back();
  try {
    reply.blocks_per_sm = device_->blocks_per_sm(loader_.find_function(0, launch), launch.geometry);
  } catch (const LaunchFailure& failure) {
    outcome = failure.outcome();
  }
}

void Server::count(const Request& request, Reply& reply) {
  try {
    reply.counters = sampler_for(request).count(request.counters);
  } catch (const Error& error) {
    reply.skipped = error.what();
  }
}

}  // namespace ksweep
