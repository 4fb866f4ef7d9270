#pragma once

#include <sys/types.h>

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ksweep {

/// This binary, even after its file was replaced by a rebuild.
inline constexpr const char* own_executable = "/proc/self/exe";

struct Command {
  Strings arguments;  ///< Passed as they are; no shell is involved.
  fs::path folder{};
  Strings environment{};  ///< NAME=value, over the inherited ones.
};

/// How a process ended.
struct Ending {
  int exit_code = 0;
  int signal = 0;

  bool succeeded() const { return exit_code == 0 && signal == 0; }
  /// As a shell reports it.
  int code() const { return signal != 0 ? 128 + signal : exit_code; }
  std::string describe() const;
};

/// A process in a group of its own, so that Ctrl-C reaches only us. It dies with this object, and
/// with the thread that started it.
class Child {
 public:
  /// `output` takes both of its output streams; `shared` become its descriptors 3, 4, ...
  Child(const Command& command, int output, const std::vector<int>& shared = {});
  /// A child of this process that something else has started.
  explicit Child(pid_t adopted) : pid_(adopted) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  std::optional<Ending> poll();
  Ending kill_and_wait();

 private:
  pid_t pid_ = -1;
  std::optional<Ending> ending_;
};

/// Two connected sockets, to talk to a child.
std::pair<Descriptor, Descriptor> socket_pair();

/// The end of a file that took a child's output: an assertion's message comes last.
std::string last_words(int output);

struct CommandResult {
  Ending ending;
  bool timed_out = false;
  std::string output;
};

/// A program that cannot be started ends with code 127, as in a shell.
CommandResult run_command(const Command& command, double limit_seconds,
                          const std::stop_token& stop = {});

/// With this process's own input, output and terminal. SIGTERM and SIGHUP are passed on to it.
Ending run_in_foreground(const Command& command);

/// The cores that this process may use.
unsigned usable_cores();

std::optional<std::string> environment_variable(const char* name);

/// All of them, as NAME=value.
Strings inherited_environment();

}  // namespace ksweep
