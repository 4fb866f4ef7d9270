#include "support/process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sys/socket.h>
#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "support/error.hpp"
#include "support/signals.hpp"
#include "support/stopwatch.hpp"

namespace ksweep {
namespace {

constexpr int cannot_start = 127;
constexpr std::size_t most_output_kept = 1 << 20;

std::vector<char*> c_strings(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Strings environment_with(Strings overrides) {
  const auto given = static_cast<std::ptrdiff_t>(overrides.size());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto same_name = [name = text.substr(0, text.find('=') + 1)](const std::string& other) {
      return other.starts_with(name);
    };
    if (std::none_of(overrides.begin(), overrides.begin() + given, same_name)) {
      overrides.emplace_back(text);
    }
  }
  return overrides;
}

// A command laid out for exec ahead of the fork, after which nothing may be allocated.
class ExecArguments {
 public:
  explicit ExecArguments(const Command& command)
      : command_(command),
        environment_(environment_with(command.environment)),
        argv_(c_strings(command_.arguments)),
        envp_(c_strings(environment_)) {}

  pid_t fork_or_throw() const {
    const pid_t child = fork();
    if (child < 0) throw IoError("cannot start {}: {}", argv_[0], errno_text());
    return child;
  }

  // Returns only on failure.
  void exec() const {
    if (command_.folder.empty() || chdir(command_.folder.c_str()) == 0)
      execvpe(argv_[0], argv_.data(), envp_.data());
  }

 private:
  Command command_;
  Strings environment_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
};

Ending ending_of(int status) {
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.exit_code = WEXITSTATUS(status)};
}

}  // namespace

std::string Ending::describe() const {
  if (signal != 0) return fmt::format("signal {} ({})", signal, strsignal(signal));
  return fmt::format("exit code {}", exit_code);
}

Child::Child(const Command& command, int output, const std::vector<int>& shared) {
  const ExecArguments program(command);
  std::vector<int> sources = {-1, output, output};
  sources.insert(sources.end(), shared.begin(), shared.end());
  const int count = static_cast<int>(sources.size());
  const pid_t parent = getpid();

  pid_ = program.fork_or_throw();
  if (pid_ > 0) {
    setpgid(pid_, pid_);  // On both sides, so the group exists whichever runs first.
    return;
  }
  // Other threads may hold locks: only system calls from here on.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(cannot_start);
  if (command.arguments[0] != own_executable) restore_ignored_signals();
  const rlimit no_core_files = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  sources[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
  for (int& source : sources) source = fcntl(source, F_DUPFD_CLOEXEC, count);
  for (int number = 0; number < count; ++number) dup2(sources[number], number);
  program.exec();
  _exit(cannot_start);
}

Child::~Child() { kill_and_wait(); }

std::optional<Ending> Child::poll() {
  int status = 0;
  if (!ending_ && waitpid(pid_, &status, WNOHANG) == pid_) ending_ = ending_of(status);
  return ending_;
}

Ending Child::kill_and_wait() {
  if (!ending_) {
    kill(-pid_, SIGKILL);
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    ending_ = ending_of(status);
  }
  return *ending_;
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw IoError("cannot connect to a process: {}", errno_text());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string last_words(int output) {
  constexpr off_t most_shown = 600;
  const off_t start = std::max<off_t>(0, lseek(output, 0, SEEK_END) - most_shown);
  return std::string(trim(read_part(output, start, most_shown)));
}

CommandResult run_command(const Command& command, double limit_seconds,
                          const std::stop_token& stop) {
  const Descriptor output = memory_file();
  Child child(command, output.get());
  const Stopwatch running;
  CommandResult result;
  while (!child.poll() && !result.timed_out) {
    throw_if_interrupted();
    result.timed_out = running.seconds() > limit_seconds || stop.stop_requested();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  result.ending = child.kill_and_wait();
  result.output = read_part(output.get(), 0, most_output_kept);
  // A long output keeps its end too, where errors usually are.
  if (const auto rest = lseek(output.get(), 0, SEEK_END) - static_cast<off_t>(most_output_kept);
      rest > 0)
    result.output +=
        read_part(output.get(), std::max<off_t>(rest, most_output_kept), most_output_kept);
  return result;
}

Ending run_in_foreground(const Command& command) {
  const ExecArguments program(command);
  const pid_t child = program.fork_or_throw();
  if (child == 0) {
    restore_ignored_signals();
    program.exec();
    const int code = errno == ENOENT ? cannot_start : cannot_start - 1;
    dprintf(STDERR_FILENO, "ksweep: cannot run %s: %m\n", command.arguments[0].c_str());
    _exit(code);
  }
  int status = 0;
  for (; waitpid(child, &status, WNOHANG) == 0;
       std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    // A terminal sends Ctrl-C to the command itself.
    const int signal = take_signal();
    if (signal != 0 && (signal != SIGINT || tcgetpgrp(STDIN_FILENO) != getpgrp()))
      kill(child, signal);
  }
  take_signal();
  return ending_of(status);
}

unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

Strings inherited_environment() { return environment_with({}); }

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace ksweep
