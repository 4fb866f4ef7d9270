#pragma once

#include "compile/builder.hpp"
#include "model/target_type.hpp"
#include "support/time_ledger.hpp"
#include "worker/client/worker.hpp"

namespace ksweep {

/// A worker with the shapes that it was given. When a variant takes the worker down, the next call
/// finds a new one with the same shapes.
class Session {
 public:
  /// Throws MachineError without the device.
  Session(DeviceKind kind, const TargetOptions& options, TimeLedger& ledger);

  const DeviceInfo& device() const { return device_; }
  double tick_us() const { return tick_us_; }

  /// ksweep's own kernels, which a GPU needs before anything else.
  void set_support(BuildTicket support) { support_ = std::move(support); }
  const BuildTicket& support() const { return support_; }
  void add_module(const std::shared_ptr<const Module>& module) {
    modules_[module->digest] = module;
  }

  /// Has the worker load the module once more, under a name that ends in `owner`, so that this copy
  /// has static and `__device__` data of its own. Returns the name.
  std::string copy_of_module(const std::string& digest, const std::string& owner);

  /// From now on the worker lives in an interpreter, which imports these files as it starts.
  void use_python(const Strings& files);

  /// Counters get a process of their own, which never times anything.
  void use_for_counting(bool counts);

  void forget_worker();

  /// The same, but it ends while other work goes on.
  void stop_worker();

  /// Processes end with the thread that started them.
  void leave_thread();

  /// Takes the place of that slot's buffers, and drops later slots. These three throw WorkerLost.
  Reply prepare(std::size_t slot, ShapePlan plan);
  Reply call(Request request);
  Reply call_without_shape(Request request);

 private:
  Timer timer() const;
  std::unique_ptr<Worker> new_worker();
  Worker& started_worker();
  Reply send_shape(std::size_t slot);
  void restore_shapes();

  DeviceKind kind_;
  TargetOptions options_;
  TimeLedger* ledger_;
  bool counts_ = false;
  std::unique_ptr<Worker> worker_;
  std::unique_ptr<Worker> stopping_;
  std::unique_ptr<Worker> spare_;  // An interpreter, since importing PyTorch takes seconds.
  Strings python_files_;
  bool worker_started_ = false;
  DeviceInfo device_;
  double tick_us_ = 0;
  BuildTicket support_;
  Modules modules_;
  std::vector<ShapePlan> plans_;  // By slot.
  std::size_t held_slots_ = 0;
};

}  // namespace ksweep
