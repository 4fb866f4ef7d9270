#pragma once

#include "python/fork_server.hpp"
#include "support/json.hpp"

namespace ksweep {

/// The process ended, or was too slow, before it answered. The text says how.
class PythonLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For Triton's compiler, which must not touch the GPU.
inline PythonStart compiling_process() {
  return {.environment = {"CUDA_VISIBLE_DEVICES="}, .imports = {"torch"}};
}

/// An interpreter that answers questions about the user's code. It starts at the first, and again
/// after it was lost.
class PythonProcess {
 public:
  explicit PythonProcess(PythonStart start = {}) : start_(std::move(start)) {}

  /// The question's "ask" names a module of python/ksweep/_runtime. Throws PythonLost, and
  /// MachineError where there is no interpreter.
  Json ask(const Json& question, const std::stop_token& stop = {});

 private:
  void start(const Json& question);
  std::string read_line(const std::stop_token& stop);
  [[noreturn]] void give_up(const std::string& how);

  PythonStart start_;
  Descriptor socket_;
  Descriptor output_;
  std::unique_ptr<Child> child_;
};

}  // namespace ksweep
