#include "worker/serve.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "support/stopwatch.hpp"
#include "target/cuda/cuda_device.hpp"
#include "target/host/host_device.hpp"
#include "worker/protocol.hpp"
#include "worker/sampler.hpp"
#include "worker/verifier.hpp"

namespace ksweep {
namespace {

class Server {
 public:
  Server(Device& device, Pulse& pulse) : device_(&device), loader_(device, pulse) {}

  Reply answer(Request request) {
    Reply reply;
    if (request.kind == Request::Kind::start) {
      reply.tick_us = device_->start(request.modules.empty() ? Module() : request.modules[0]);
      return reply;
    }
    for (Module& module : request.modules) loader_.add(std::move(module));
    if (request.kind == Request::Kind::prepare) prepare(std::move(request.shape), reply);
    if (request.kind == Request::Kind::occupancy) occupancy(request.programs[0].launches[0], reply);
    if (request.kind == Request::Kind::verify) reply.outcomes = verifier_->verify(request.programs);
    if (request.kind == Request::Kind::keep_busy) keep_busy();
    if (request.kind == Request::Kind::sample) {
      for (const auto& time : sampler_->sample(request.programs, request.order)) {
        reply.times_us.push_back(time.value_or(void_sample));
      }
      reply.warnings = sampler_->take_warnings();
    }
    return reply;
  }

 private:
  void prepare(ShapePlan plan, Reply& reply) {
    sampler_.reset();
    verifier_.reset();
    workspace_.reset();
    try {
      workspace_.emplace(*device_, std::move(plan));
      reply.warnings = verifier_.emplace(*workspace_, loader_).warnings();
      sampler_.emplace(*workspace_, loader_);
    } catch (const OutOfMemory& shortage) {
      reply.skipped = shortage.what();
    }
  }

  void keep_busy() {
    constexpr double seconds = 0.025;
    for (const Stopwatch busy; busy.seconds() < seconds; device_->collect_times()) {
      for (int flush = 0; flush < 100; ++flush) device_->evict({});
    }
  }

  void occupancy(const LaunchPlan& launch, Reply& reply) {
    Outcome& outcome = reply.outcomes.emplace_back();
    try {
      reply.blocks_per_sm =
          device_->blocks_per_sm(loader_.find_function(0, launch), launch.geometry);
    } catch (const LaunchFailure& failure) {
      outcome = {Status::launch_error, failure.what()};
    }
  }

  Device* device_;
  Loader loader_;
  std::optional<Workspace> workspace_;
  std::optional<Verifier> verifier_;
  std::optional<Sampler> sampler_;
};

// Each host module keeps a file open.
void raise_open_file_limit() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void serve(TargetKind target, Timer timer) {
  // A scheduler signals every process of a job. Dying first would pass for a variant's crash.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
  raise_open_file_limit();
  const SharedPulse pulse = map_pulse(worker_pulse_file);
  std::unique_ptr<Device> device;
  std::optional<Server> server;  // Outlives a failure: freeing memory on a broken GPU can block.
  Reply last;
  try {
    device =
        target == TargetKind::cuda ? make_cuda_device(*pulse, timer) : make_host_device(*pulse);
    Reply greeting;
    greeting.device = device->info();
    send_message(worker_socket, greeting);
    device->open();
    server.emplace(*device, *pulse);
    while (auto request = receive_request(worker_socket)) {
      send_message(worker_socket, server->answer(std::move(*request)));
    }
  } catch (const DeviceFault& fault) {
    if (device) device->settle();
    last.fault = {Status::crash, fault.what()};
  } catch (const ProgramFailure& failure) {
    last.culprit = failure.subject;
    last.fault = failure.outcome;
  } catch (const Error& error) {
    last.error = error.code();
    last.error_message = error.what();
  } catch (const std::exception& error) {
    // A host kernel may throw.
    last.fault = {Status::crash, fmt::format("an exception: {}", error.what())};
  }
  std::fflush(nullptr);
  send_message(worker_socket, last);
  _exit(0);
}

}  // namespace ksweep
