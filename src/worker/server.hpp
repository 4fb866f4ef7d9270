#pragma once

#include "worker/protocol.hpp"
#include "worker/sampler.hpp"
#include "worker/verifier.hpp"

namespace ksweep {

/// Answers requests with a device.
class Server {
 public:
  /// The device's context is not started yet. Throws MachineError.
  Server(DeviceKind kind, Timer timer, Heartbeat& heartbeat);

  Device& device() { return *device_; }

  /// After a reply with a fault or an error, the server is of no more use.
  Reply answer(Request request);

 private:
  struct Slot {
    Slot(Server& server, ShapePlan plan)
        : workspace(*server.device_, server.tallies_, server.pool_, std::move(plan)),
          verifier(workspace, server.loader_),
          keeper(workspace, server.loader_, server.facts_) {}

    Workspace workspace;
    Verifier verifier;
    CacheKeeper keeper;
  };

  /// The reply for the exception being handled.
  Reply report_failure();
  void dispatch(Request& request, Reply& reply);
  void prepare(Request& request, Reply& reply);
  void keep_busy();
  void occupancy(const LaunchPlan& launch, Reply& reply);
  Sampler sampler_for(const Request& request);
  void sample(const Request& request, Reply& reply);
  void screen(const Request& request, Reply& reply);
  void count(const Request& request, Reply& reply);
  void certify(const Request& request, Reply& reply);
  void probe(const Request& request, Reply& reply);

  std::unique_ptr<Device> device_;
  Loader loader_;
  Tallies tallies_;
  MemoryPool pool_;
  DeviceFacts facts_;
  std::map<std::size_t, Slot> slots_;
};

}  // namespace ksweep
