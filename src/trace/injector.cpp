#include "trace/injector.hpp"

#include <unistd.h>

#include "device/cuda/cuda_device.hpp"
#include "support/error.hpp"
#include "trace/journal_format.hpp"
#include "trace/library_image.hpp"

namespace ksweep {
namespace {

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";
constexpr const char* library_name = "libksweep_trace.so";

}  // namespace

Injector::Injector(TraceOptions options) : options_(std::move(options)), cupti_(cupti_library()) {
  if (environment_variable(injection_variable)) {
    throw MachineError(
        "{} is set, so another tool traces this process; unset it, or run without that tool",
        injection_variable);
  }
  const fs::path library = folder_.path() / library_name;
  write_atomically(library, injected_library(), Durability::unsynced);
  fs::permissions(library, fs::perms::owner_all);
  if (access(library.c_str(), X_OK) != 0) {
    throw MachineError(
        "{} allows no programs, and the tracing library must load from there; set TMPDIR",
        folder_.path().parent_path().string());
  }
}

Command Injector::traced(Command command) const {
  fs::remove_all(records());
  fs::create_directory(records());
  const auto set = [&](const char* name, const std::string& value) {
    command.environment.push_back(fmt::format("{}={}", name, value));
  };
  set(injection_variable, fs::absolute(folder_.path() / library_name));
  set(trace_variables::folder, fs::absolute(records()));
  set(trace_variables::cupti, cupti_);
  if (options_.flush) set(trace_variables::flush, options_.filter.empty() ? "^" : options_.filter);
  if (!options_.range.empty()) {
    set(trace_variables::range, options_.range);
    set("NVTX_INJECTION64_PATH", fs::absolute(folder_.path() / library_name));
  }
  return command;
}

}  // namespace ksweep
