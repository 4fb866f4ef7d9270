#pragma once

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>
#include <string>

namespace ksweep {

enum class ExitCode { done = 0, gate_failed = 1, bad_input = 2, machine_lacks = 3, internal = 4 };

/// A failure that ends the command. Its message is written for the user.
class Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

template <ExitCode Code>
class ErrorWithCode : public Error {
 public:
  template <typename... Args>
  explicit ErrorWithCode(fmt::format_string<Args...> text, Args&&... args)
      : Error(Code, fmt::format(text, std::forward<Args>(args)...)) {}
};

using InputError = ErrorWithCode<ExitCode::bad_input>;
using MachineError = ErrorWithCode<ExitCode::machine_lacks>;
using IoError = ErrorWithCode<ExitCode::internal>;

inline std::string errno_text() { return std::strerror(errno); }

}  // namespace ksweep
