#include "support/signals.hpp"

#include <atomic>
#include <csignal>

namespace ksweep {
namespace {

std::atomic<int> received_signal = 0;

void remember(int signal) { received_signal = signal; }

}  // namespace

void install_signal_handlers() {
  struct sigaction action = {};
  action.sa_handler = remember;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup, SIGHUP stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // A dead reader or a file size limit becomes a failed write, with a message.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void restore_ignored_signals() {
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
}

int take_signal() { return received_signal.exchange(0); }

void throw_if_interrupted() {
  if (const int signal = received_signal; signal != 0) throw Interrupted(signal);
}

}  // namespace ksweep
