#pragma once

#include <exception>

namespace ksweep {

/// Unwinds the command after SIGINT, SIGTERM or SIGHUP, so that children and files are cleaned up.
class Interrupted : public std::exception {
 public:
  explicit Interrupted(int signal) : signal_(signal) {}
  int signal() const { return signal_; }
  const char* what() const noexcept override { return "interrupted"; }

 private:
  int signal_;
};

void install_signal_handlers();

/// For a child, which would inherit what `install_signal_handlers` ignores.
void restore_ignored_signals();

/// The signal that has arrived, or 0. It then no longer interrupts.
int take_signal();

/// Every wait and long loop calls this.
void throw_if_interrupted();

}  // namespace ksweep
