#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <limits>
#include <thread>

#include "python/fork_server.hpp"
#include "python/interpreter.hpp"
#include "support/printable.hpp"
#include "support/process.hpp"
#include "support/signals.hpp"
#include "support/stopwatch.hpp"
#include "worker/client/worker.hpp"
#include "worker/library/image.hpp"

namespace ksweep {
namespace {

constexpr int poll_milliseconds = 10;

// For ksweep's own steps, such as starting a context or filling the whole card.
constexpr double own_work_limit_seconds = 300;

// A first call may run a compiler that we do not know of.
constexpr double first_call_factor = 10;

const ProgramPlan& program_of(const Request& request, std::size_t program_index) {
  return program_index < request.programs.size() ? request.programs[program_index]
                                                 : request.shape.program(program_index);
}

class WorkerProcess : public Worker {
 public:
  WorkerProcess(DeviceKind kind, const TargetOptions& options, const Strings* python_files);
  ~WorkerProcess() override;

  const DeviceInfo& device() const override { return device_; }
  void stop() override {
    if (!is_wrapped_ && !child_->poll()) kill(-child_->pid(), SIGKILL);
  }

 private:
  void start_python(DeviceKind kind, const TargetOptions& options, const Strings& files,
                    int socket);
  Reply exchange(Request request) override;
  Reply await_reply(const Request& request);
  Pace pace() const;
  double limit_seconds(const Request& request, Beat beat, Pace pace) const;
  [[noreturn]] void report_loss(std::size_t program_index, Outcome outcome);

  double launch_limit_seconds_;
  bool is_wrapped_;
  bool is_in_foreground_;
  Descriptor socket_;
  Descriptor output_;
  Descriptor heartbeat_file_;
  Descriptor pace_file_;  // Only an interpreter has one.
  SharedHeartbeat heartbeat_;
  std::unique_ptr<Child> child_;
  DeviceInfo device_;
};

WorkerProcess::WorkerProcess(DeviceKind kind, const TargetOptions& options,
                             const Strings* python_files)
    : launch_limit_seconds_(options.launch_limit_seconds),
      is_wrapped_(!options.wrapper.empty()),
      is_in_foreground_(options.in_foreground),
      output_(memory_file()),
      heartbeat_file_(memory_file(std::string(sizeof(Heartbeat), '\0'))),
      heartbeat_(map_heartbeat(heartbeat_file_.get())) {
  heartbeat_->store({});
  fcntl(output_.get(), F_SETFL, O_APPEND);
  auto [near_end, far_end] = socket_pair();
  socket_ = std::move(near_end);
  if (python_files != nullptr) {
    pace_file_ = memory_file(std::string(1, static_cast<char>(Pace::usual)));
    start_python(kind, options, *python_files, far_end.get());
    return;
  }
  Strings words = options.wrapper;
  // In a wrapper's process, the link would lead to the wrapper.
  words.push_back(words.empty() ? own_executable : fs::read_symlink(own_executable).string());
  words.insert(words.end(), {worker_command, name_of(kind), name_of(options.timer)});
  child_ = std::make_unique<Child>(Command{words, {}, options.environment}, output_.get(),
                                   std::vector{far_end.get(), heartbeat_file_.get()});
  far_end = Descriptor();
  device_ = await_reply({}).device;
}

void WorkerProcess::start_python(DeviceKind kind, const TargetOptions& options,
                                 const Strings& files, int socket) {
  Strings arguments = {name_of(kind)};
  arguments.insert(arguments.end(), files.begin(), files.end());
  const Descriptor library = memory_file(worker_library());
  std::vector shared = {socket, heartbeat_file_.get(), pace_file_.get(), library.get()};
  const int output = is_in_foreground_ ? STDERR_FILENO : output_.get();
  if (!is_wrapped_ && !is_in_foreground_) {
    child_ = fork_python({arguments, options.environment, files}, output, shared);
    return;
  }
  // A sanitizer or a profiler follows a process from its start.
  const Descriptor archive = memory_file(runtime_archive());
  shared.push_back(archive.get());
  Strings words = python_command(worker_python_archive, arguments);
  words.insert(words.begin(), options.wrapper.begin(), options.wrapper.end());
  child_ = std::make_unique<Child>(Command{words, {}, options.environment}, output, shared);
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

Pace WorkerProcess::pace() const {
  return pace_file_ ? static_cast<Pace>(read_part(pace_file_.get(), 0, 1)[0]) : Pace::usual;
}

double WorkerProcess::limit_seconds(const Request& request, Beat beat, Pace pace) const {
  if (is_in_foreground_) return std::numeric_limits<double>::infinity();
  if (!beat.running) return own_work_limit_seconds;
  const auto launches =
      std::max<std::size_t>(1, program_of(request, beat.program_index).launches.size());
  const double limit = launch_limit_seconds_ * static_cast<double>(launches);
  if (pace == Pace::compiling) return std::max(own_work_limit_seconds, limit);
  return pace == Pace::first_call ? first_call_factor * limit : limit;
}

Reply WorkerProcess::await_reply(const Request& request) {
  Beat last = heartbeat_->load();
  Pace last_pace = Pace::usual;
  double still_seconds = 0;
  Stopwatch since_look;
  pollfd readable = {socket_.get(), POLLIN, 0};
  while (poll(&readable, 1, poll_milliseconds) <= 0 && !child_->poll()) {
    throw_if_interrupted();
    const Beat now = heartbeat_->load();
    // Time in which this process was itself stopped does not count against a kernel.
    const double waited = std::min(since_look.lap(), 0.1);
    const bool moved = std::bit_cast<std::uint64_t>(now) != std::bit_cast<std::uint64_t>(last);
    const Pace pace_now = pace();
    still_seconds = moved || pace_now != last_pace ? 0 : still_seconds + waited;
    last = now;
    last_pace = pace_now;
    const double limit = limit_seconds(request, now, pace_now);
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
  const std::string printed = last_words(output_.get());
  if (outcome.status == Status::crash && !printed.empty()) outcome.detail += "\n" + printed;
  outcome.detail = without_absolute_paths(outcome.detail);
  if (program_index == Beat::nobody) throw IoError("the worker process failed: {}", outcome.detail);
  throw WorkerLost{program_index, std::move(outcome)};
}

}  // namespace

std::unique_ptr<Worker> make_worker_process(DeviceKind kind, const TargetOptions& options) {
  return std::make_unique<WorkerProcess>(kind, options, nullptr);
}

std::unique_ptr<Worker> make_python_worker(DeviceKind kind, const TargetOptions& options,
                                           const Strings& files) {
  return std::make_unique<WorkerProcess>(kind, options, &files);
}

DeviceInfo query_gpu(const Strings& environment) {
  return make_worker_process(DeviceKind::cuda, {.timer = Timer::events, .environment = environment})
      ->device();
}

}  // namespace ksweep
