#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>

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

/// It was meant to run, and did not pass.
inline bool is_fault(Status status) { return status != Status::ok && status != Status::excluded; }

// The first words of details and warnings, by which their readers know them.
inline constexpr std::string_view certification_word = "certification";
inline constexpr std::string_view while_timed_words = "while it was timed";
inline constexpr std::string_view failed_elsewhere_words = "it failed";
inline constexpr std::string_view weak_check_words = "the check of";
inline constexpr std::string_view changed_input_words = "changed the input";
inline constexpr const char* missing_instruction_words = "the card lacks an instruction: ";

/// Whether a warning bears on a variant being right, and not on its time.
inline bool is_about_correctness(std::string_view warning) {
  return warning.starts_with(weak_check_words) || warning.starts_with(certification_word);
}

/// A status, and the reason for any but `ok`.
struct Outcome {
  Status status = Status::ok;
  std::string detail{};

  bool ok() const { return status == Status::ok; }
};

inline bool has_failure(std::span<const Outcome> outcomes) {
  return std::any_of(outcomes.begin(), outcomes.end(),
                     [](const Outcome& one) { return !one.ok(); });
}

}  // namespace ksweep
