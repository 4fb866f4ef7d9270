#include "targets/command/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <set>
#include <sstream>
#include <thread>

#include "support/error.hpp"
#include "support/number.hpp"
#include "support/signals.hpp"
#include "support/stopwatch.hpp"

namespace ksweep {
namespace {

constexpr int report_descriptor = 3;

// The command's variables pass through the supervisor under this prefix, so that one such as
// LD_PRELOAD does not act on it.
constexpr std::string_view passed_prefix = "KSWEEP_PASSED_";

// For what ends by itself just after the command, such as a `tee` of its output.
constexpr double seconds_to_finish = 0.2;
// A process that holds much GPU memory is slow to die.
constexpr double seconds_to_die = 30;

void pause_briefly() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

// False once no child is left.
bool reap_children() {
  pid_t ended = 0;
  do {
    ended = waitpid(-1, nullptr, WNOHANG);
  } while (ended > 0);
  return ended == 0;
}

// This process's children, with their names.
std::map<pid_t, std::string> own_children() {
  std::map<pid_t, std::string> children;
  std::error_code ended;
  for (fs::directory_iterator entry("/proc", ended); entry != end(entry); entry.increment(ended)) {
    const auto pid = whole_text_as<pid_t>(entry->path().filename().native());
    const auto facts = pid ? try_read_file(entry->path() / "stat") : std::nullopt;
    if (!facts) continue;
    // It reads "PID (NAME) STATE PARENT ...", and a name may hold brackets.
    const std::size_t name = facts->find('(') + 1;
    const std::size_t name_end = facts->rfind(')');
    char state = 0;
    pid_t parent = 0;
    std::istringstream(facts->substr(name_end + 1)) >> state >> parent;
    if (parent == getpid()) children[*pid] = facts->substr(name, name_end - name);
  }
  return children;
}

// For a subreaper, whose children the orphans of each killed generation become.
std::string end_descendants(double patience_seconds) {
  for (const Stopwatch waiting; reap_children() && waiting.seconds() < patience_seconds;)
    pause_briefly();
  std::set<std::string> names;
  for (const Stopwatch killing; reap_children() && killing.seconds() < seconds_to_die;) {
    bool has_killed = false;
    for (const auto& [pid, name] : own_children()) {
      names.insert(name);
      has_killed |= kill(pid, SIGKILL) == 0;
    }
    if (!has_killed) break;
    pause_briefly();
  }
  if (names.empty()) return "";
  return fmt::format("left processes running ({}), {}", some_of({names.begin(), names.end()}, 4),
                     reap_children() ? "and not all could be ended" : "which were ended");
}

class OutputReader {
 public:
  explicit OutputReader(const LineReader& read_line) : read_line_(&read_line) {}

  // False when nothing came in time, or nothing more will.
  bool read_from(const Descriptor& pipe, int wait_ms) {
    pollfd ready = {pipe.get(), POLLIN, 0};
    if (poll(&ready, 1, wait_ms) <= 0) return false;
    std::array<char, 1 << 16> block;
    const auto got = read(pipe.get(), block.data(), block.size());
    if (got <= 0) return false;
    const std::string_view text(block.data(), got);
    last_ += text;
    if (last_.size() > 2 * block.size()) last_.erase(0, last_.size() - block.size());
    if (!*read_line_) return true;
    for (const char c : text) {
      c == '\n' || c == '\r' || c == '\0' ? end_line() : line_.push_back(c);
    }
    return true;
  }

  // The end of the output.
  std::string finish() {
    end_line();
    return std::move(last_);
  }

 private:
  void end_line() {
    if (!line_.empty()) (*read_line_)(line_);
    line_.clear();
  }

  const LineReader* read_line_;
  std::string line_;
  std::string last_;
};

// Asks before it kills, so that the supervisor can end the command's processes.
class Supervisor : public Child {
 public:
  using Child::Child;
  ~Supervisor() {
    for (const Stopwatch waiting; !poll() && waiting.seconds() < 2 * seconds_to_die;
         pause_briefly())
      kill(pid(), SIGTERM);
  }
};

Command under_supervisor(Command command) {
  command.arguments.insert(command.arguments.begin(), {own_executable, supervisor_command});
  for (std::string& variable : command.environment) variable.insert(0, passed_prefix);
  return command;
}

Strings take_passed_variables() {
  Strings variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with(passed_prefix))
      variables.emplace_back(*entry + passed_prefix.size());
  }
  for (const std::string& variable : variables)
    unsetenv((std::string(passed_prefix) + split(variable, '=')[0]).c_str());
  return variables;
}

}  // namespace

SupervisedRun run_supervised(const Command& command, double limit_seconds,
                             const LineReader& read_line) {
  // Not a file, which a command that opens /dev/stdout would truncate.
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw IoError("cannot make a pipe: {}", errno_text());
  const Descriptor pipe(ends[0]);
  const Descriptor far_end(ends[1]);
  const Descriptor report = memory_file();
  Supervisor supervisor(under_supervisor(command), far_end.get(), {report.get()});
  OutputReader output(read_line);
  const Stopwatch running;
  for (bool is_done = false; !is_done;) {
    throw_if_interrupted();
    if (running.seconds() > limit_seconds) return {{.signal = SIGKILL}, true, output.finish()};
    // In this order, so that all that it wrote before it ended is read.
    const bool has_ended = supervisor.poll().has_value();
    is_done = !output.read_from(pipe, has_ended ? 0 : 2) && has_ended;
  }
  SupervisedRun run{*supervisor.poll(), false, output.finish()};
  std::istringstream words(read_part(report.get(), 0, 1000));
  if (Ending own; words >> own.exit_code >> own.signal) run.ending = own;
  std::getline(words >> std::ws, run.leftovers);
  return run;
}

SupervisedRun run_supervised_in_foreground(const Command& command) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Ending ending = run_in_foreground(command);
  return {.ending = ending, .leftovers = end_descendants(seconds_to_finish)};
}

int supervise(const Strings& arguments) {
  install_signal_handlers();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  fcntl(report_descriptor, F_SETFD, FD_CLOEXEC);
  Child command({arguments, {}, take_passed_variables()}, STDOUT_FILENO);
  bool is_stopped = false;
  for (; !command.poll() && !is_stopped; pause_briefly()) {
    is_stopped = take_signal() != 0;
    // The command may be waiting for a daemon of its own to disappear.
    siginfo_t ended = {};
    waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0 && ended.si_pid != command.pid()) waitpid(ended.si_pid, nullptr, 0);
  }
  const Ending ending = command.kill_and_wait();
  write_all(report_descriptor, fmt::format("{} {} {}", ending.exit_code, ending.signal,
                                           end_descendants(is_stopped ? 0 : seconds_to_finish)));
  return 0;
}

}  // namespace ksweep
