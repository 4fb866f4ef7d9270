#pragma once

#include <array>

#include "support/enum_names.hpp"

namespace ksweep {

enum class Status { ok, excluded, compile_error, launch_error, wrong, crash, timeout };

template <>
struct EnumNames<Status> {
  static constexpr std::array names = {"ok",    "excluded", "compile_error", "launch_error",
                                       "wrong", "crash",    "timeout"};
};

/// The variant ran, and did something that it could also do at shapes that nobody tried.
inline bool is_misbehaviour(Status status) {
  return status == Status::wrong || status == Status::crash || status == Status::timeout;
}

/// A status, and the reason for any but `ok`.
struct Outcome {
  Status status = Status::ok;
  std::string detail{};

  bool ok() const { return status == Status::ok; }
};

}  // namespace ksweep
