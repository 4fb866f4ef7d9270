#pragma once

#include "device/device.hpp"

// How the worker calls the user's functions, when an interpreter has loaded it.
namespace ksweep {

/// One call and its answer. python/ksweep/_runtime/worker.py has the same layout.
struct PythonExchange {
  enum class Failure : int { none, raised, out_of_resources, missing_package, not_compiled };

  const char* module = nullptr;  ///< Each name has its own copy of the file's global variables.
  const char* call = nullptr;    ///< Null asks only for `release_python_memory`.
  bool only_loads = false;
  const std::uint64_t* addresses = nullptr;
  void* stream = nullptr;

  // What these point to lasts until the next call.
  Failure failure = Failure::none;
  const char* message = nullptr;
  double microseconds = 0;
  const std::uint64_t* transfers =
      nullptr;  ///< Of each, a copy's `data`, `other`, `end`, `run_length` and `gap`.
  std::uint64_t transfer_count = 0;
};

using PythonAnswerer = void (*)(PythonExchange*);
void set_python_answerer(PythonAnswerer answerer);

struct PythonReturn {
  double microseconds;       ///< On the CPU.
  std::vector<Task> copies;  ///< Of the arrays that it returned, to their buffers.
};

/// Both throw LaunchFailure, and MachineError where a package is missing.
void load_python_function(const LaunchPlan& launch);
PythonReturn call_python_function(BoundLaunch& launch, void* stream);

/// PyTorch and CuPy keep what a reference has freed, which the next shape's buffers may need.
void release_python_memory();

}  // namespace ksweep
