#pragma once

#include <map>
#include <set>

#include "support/process.hpp"
#include "worker/protocol.hpp"

namespace ksweep {

/// The worker died, or was killed, because of one program in the request.
struct WorkerLost {
  std::size_t subject;
  Outcome outcome;
};

using Modules = std::map<std::string, std::shared_ptr<const Module>>;

/// The process that touches the device, and its watchdog.
class Worker {
 public:
  /// Returns once the device is known; its context is still starting. Throws MachineError.
  Worker(TargetKind target, Timer timer, double launch_limit_seconds);

  const DeviceInfo& device() const { return device_; }

  /// Adds what the request needs of `modules`. After WorkerLost, this worker is of no more use.
  Reply call(Request request, const Modules& modules);

 private:
  Reply await_reply(const Request& request);
  [[noreturn]] void report_loss(std::size_t subject, Outcome outcome);

  double launch_limit_seconds_;
  Descriptor socket_;
  Descriptor output_;
  Descriptor pulse_file_;
  SharedPulse pulse_;
  std::optional<Child> child_;
  DeviceInfo device_;
  std::set<std::string> sent_modules_;
};

}  // namespace ksweep
