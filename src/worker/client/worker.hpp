#pragma once

#include <map>
#include <set>

#include "model/target_type.hpp"
#include "worker/protocol.hpp"

namespace ksweep {

/// The worker died, or was killed, because of one program in the request.
struct WorkerLost {
  std::size_t program_index;
  Outcome outcome;
};

using Modules = std::map<std::string, std::shared_ptr<const Module>>;

/// What touches the device.
class Worker {
 public:
  virtual ~Worker() = default;

  virtual const DeviceInfo& device() const = 0;

  /// Adds what the request needs of `modules`. After WorkerLost, this worker is of no more use.
  Reply call(Request request, const Modules& modules);

  /// Starts to end it, without waiting. It is then of no more use.
  virtual void stop() {}

 private:
  virtual Reply exchange(Request request) = 0;

  std::set<std::string> sent_modules_;
};

/// A process of its own, under a watchdog. Returns once the device is known; its context is still
/// starting. Throws MachineError.
std::unique_ptr<Worker> make_worker_process(DeviceKind kind, const TargetOptions& options);

/// The same inside an interpreter, which imports `files` first. Returns at once, and knows nothing
/// of the device.
std::unique_ptr<Worker> make_python_worker(DeviceKind kind, const TargetOptions& options,
                                           const Strings& files);

/// In this process and with no limit, where a debugger or a profiler sees it.
std::unique_ptr<Worker> make_local_worker(DeviceKind kind, Timer timer);

/// Asks a short-lived worker, so that this process never loads the driver. Throws MachineError.
DeviceInfo query_gpu(const Strings& environment = {});

}  // namespace ksweep
