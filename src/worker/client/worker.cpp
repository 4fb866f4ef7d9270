#include "worker/client/worker.hpp"

#include "worker/server.hpp"

namespace ksweep {
namespace {

class LocalWorker : public Worker {
 public:
  // The server is never freed: that can block on a broken GPU.
  LocalWorker(DeviceKind kind, Timer timer)
      : server_(new Server(kind, timer, heartbeat)), device_(server_->device().info()) {
    server_->device().open();
  }

  const DeviceInfo& device() const override { return device_; }

 private:
  Reply exchange(Request request) override {
    Reply reply = server_->answer(std::move(request));
    if (reply.error != ExitCode::done) throw Error(reply.error, reply.error_message);
    if (reply.fault.ok()) return reply;
    throw WorkerLost{reply.culprit != Beat::nobody ? reply.culprit : heartbeat.load().program_index,
                     reply.fault};
  }

  static inline Heartbeat heartbeat;
  Server* server_;
  DeviceInfo device_;
};

}  // namespace

Reply Worker::call(Request request, const Modules& modules) {
  const auto attach = [&](const ProgramPlan& program) {
    for (const LaunchPlan& launch : program.launches) {
      if (sent_modules_.insert(launch.module).second) {
        request.modules.push_back(*modules.at(launch.module));
      }
    }
  };
  for (const ProgramPlan& program : request.programs) attach(program);
  for (const BufferPlan& buffer : request.shape.buffers) attach(buffer.generator);
  for (const ProgramPlan& step : request.shape.prepare) attach(step);
  for (const ProgramPlan& neighbour : request.shape.neighbours) attach(neighbour);
  attach(request.shape.reference);

  return exchange(std::move(request));
}

std::unique_ptr<Worker> make_local_worker(DeviceKind kind, Timer timer) {
  return std::make_unique<LocalWorker>(kind, timer);
}

}  // namespace ksweep
