#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <thread>

#include "support/printable.hpp"
#include "support/process.hpp"
#include "support/signals.hpp"
#include "support/stopwatch.hpp"
#include "worker/client/worker.hpp"

namespace ksweep {
namespace {

constexpr int poll_milliseconds = 10;

// For ksweep's own steps, such as starting a context or filling the whole card.
constexpr double own_work_limit_seconds = 300;

const ProgramPlan& program_of(const Request& request, std::size_t program_index) {
  return program_index < request.programs.size() ? request.programs[program_index]
                                                 : request.shape.program(program_index);
}

class WorkerProcess : public Worker {
 public:
  WorkerProcess(DeviceKind kind, const TargetOptions& options);
  ~WorkerProcess() override;

  const DeviceInfo& device() const override { return device_; }
  void stop() override {
    if (!is_wrapped_ && !child_->poll()) kill(-child_->pid(), SIGKILL);
  }

 private:
  Reply exchange(Request request) override;
  Reply await_reply(const Request& request);
  [[noreturn]] void report_loss(std::size_t program_index, Outcome outcome);

  double launch_limit_seconds_;
  bool is_wrapped_;
  Descriptor socket_;
  Descriptor output_;
  Descriptor heartbeat_file_;
  SharedHeartbeat heartbeat_;
  std::optional<Child> child_;
  DeviceInfo device_;
};

WorkerProcess::WorkerProcess(DeviceKind kind, const TargetOptions& options)
    : launch_limit_seconds_(options.launch_limit_seconds),
      is_wrapped_(!options.wrapper.empty()),
      output_(memory_file()),
      heartbeat_file_(memory_file(std::string(sizeof(Heartbeat), '\0'))),
      heartbeat_(map_heartbeat(heartbeat_file_.get())) {
  heartbeat_->store({});
  fcntl(output_.get(), F_SETFL, O_APPEND);
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw IoError("cannot connect to a worker: {}", errno_text());
  }
  socket_ = Descriptor(ends[0]);
  {
    const Descriptor far_end(ends[1]);
    Strings words = options.wrapper;
    // In a wrapper's process, the link would lead to the wrapper.
    words.push_back(words.empty() ? own_executable : fs::read_symlink(own_executable).string());
    words.insert(words.end(), {worker_command, name_of(kind), name_of(options.timer)});
    child_.emplace(Command{words, {}, options.environment}, output_.get(),
                   std::vector{far_end.get(), heartbeat_file_.get()});
  }
  device_ = await_reply({}).device;
}

// Only a wrapper can wait for its worker. Were both killed, the worker could still hold the GPU
// after ksweep has ended.
WorkerProcess::~WorkerProcess() {
  constexpr double patience_seconds = 3;
  socket_ = Descriptor();
  for (const Stopwatch waiting;
       is_wrapped_ && !child_->poll() && waiting.seconds() < patience_seconds;)
    std::this_thread::sleep_for(std::chrono::milliseconds(poll_milliseconds));
}

Reply WorkerProcess::exchange(Request request) {
  // What kernels print is kept only to explain a failure of this request.
  if (ftruncate(output_.get(), 0) != 0) throw IoError("cannot reset a log: {}", errno_text());
  heartbeat_->store({});
  send_message(socket_.get(), request);  // A dead worker shows in the reply.
  return await_reply(request);
}

Reply WorkerProcess::await_reply(const Request& request) {
  Beat last = heartbeat_->load();
  double still_seconds = 0;
  Stopwatch since_look;
  pollfd readable = {socket_.get(), POLLIN, 0};
  while (poll(&readable, 1, poll_milliseconds) <= 0 && !child_->poll()) {
    throw_if_interrupted();
    const Beat now = heartbeat_->load();
    // Time in which this process was itself stopped does not count against a kernel.
    const double waited = std::min(since_look.lap(), 0.1);
    const bool moved = std::bit_cast<std::uint64_t>(now) != std::bit_cast<std::uint64_t>(last);
    still_seconds = moved ? 0 : still_seconds + waited;
    last = now;
    const auto launches =
        std::max<std::size_t>(1, program_of(request, now.program_index).launches.size());
    const double limit = now.running ? launch_limit_seconds_ * static_cast<double>(launches)
                                     : own_work_limit_seconds;
    if (still_seconds > limit) {
      report_loss(now.program_index,
                  {Status::timeout, fmt::format("still running after {} s; if it is only slow, "
                                                "raise --timeout",
                                                limit)});
    }
  }
  std::optional<Reply> reply;
  if (poll(&readable, 1, 0) > 0) reply = receive_reply(socket_.get());
  throw_if_interrupted();
  if (!reply) {
    const Ending ending = child_->kill_and_wait();
    report_loss(heartbeat_->load().program_index,
                {Status::crash, "ended with " + ending.describe()});
  }
  if (reply->error != ExitCode::done) throw Error(reply->error, reply->error_message);
  if (!reply->fault.ok()) {
    report_loss(reply->culprit != Beat::nobody ? reply->culprit : heartbeat_->load().program_index,
                reply->fault);
  }
  return std::move(*reply);
}

void WorkerProcess::report_loss(std::size_t program_index, Outcome outcome) {
  child_->kill_and_wait();
  // The end of what it printed: an assertion's message comes last.
  constexpr off_t most_shown = 600;
  const off_t start = std::max<off_t>(0, lseek(output_.get(), 0, SEEK_END) - most_shown);
  const std::string printed = read_part(output_.get(), start, most_shown);
  if (outcome.status == Status::crash && !trim(printed).empty()) {
    outcome.detail += "\n" + std::string(trim(printed));
  }
  outcome.detail = without_absolute_paths(outcome.detail);
  if (program_index == Beat::nobody) throw IoError("the worker process failed: {}", outcome.detail);
  throw WorkerLost{program_index, std::move(outcome)};
}

}  // namespace

std::unique_ptr<Worker> make_worker_process(DeviceKind kind, const TargetOptions& options) {
  return std::make_unique<WorkerProcess>(kind, options);
}

DeviceInfo query_gpu(const Strings& environment) {
  return make_worker_process(DeviceKind::cuda, {.timer = Timer::events, .environment = environment})
      ->device();
}

}  // namespace ksweep
