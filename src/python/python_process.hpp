#pragma once

#include "support/json.hpp"
#include "support/process.hpp"

namespace ksweep {

/// The process ended, or was too slow, before it answered. The text says how.
class PythonLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An interpreter that answers questions about the user's code. It starts at the first, and again
/// after it was lost.
class PythonProcess {
 public:
  explicit PythonProcess(Strings environment = {}) : environment_(std::move(environment)) {}

  /// The question's "ask" names a module of python/ksweep/_runtime. Throws PythonLost, and
  /// MachineError where there is no interpreter.
  Json ask(const Json& question, const std::stop_token& stop = {});

 private:
  void start(const std::stop_token& stop);
  std::string read_line(const std::stop_token& stop);
  [[noreturn]] void give_up(const std::string& how);

  Strings environment_;
  Descriptor socket_;
  Descriptor output_;
  std::optional<Child> child_;
};

}  // namespace ksweep
