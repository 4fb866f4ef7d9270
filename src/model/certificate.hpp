#pragma once

#include "model/candidate.hpp"

// Certification: the costly checks of the variants that a user could end up running.
namespace ksweep {

/// Enough that a variant which is wrong in one launch of ten passes once in 700,000 times.
inline constexpr std::size_t most_checked_launches = 128;

struct CertifyOrder {
  Candidate candidate;
  double seconds = 0;        ///< For repeated launches. With 0, only fresh inputs are tried.
  bool is_thorough = false;  ///< Adds the checks that one shape is enough for.
};

enum class SanitizerTool { memcheck, racecheck };

template <>
struct EnumNames<SanitizerTool> {
  static constexpr std::array names = {"memcheck", "racecheck"};
};

struct SanitizeOrder {
  Candidate candidate;
  Shape shape;
  SanitizerTool tool = SanitizerTool::memcheck;
};

/// What became of one order.
struct Certificate {
  Outcome outcome{};
  std::size_t launches = 0;  ///< Those whose outputs were checked.
  Strings warnings{};        ///< Each goes on from the variant's name: "overflows on ...".
  bool has_hazard = false;   ///< Its outputs were right, but may not be elsewhere.
};

/// "certification, at moved addresses: wrong values in ..."
inline Outcome failed_check(std::string_view check, const Outcome& found) {
  const std::string status =
      found.status == Status::wrong ? "" : name_of(found.status) + std::string(": ");
  return {Status::wrong, std::string(certification_word) + ", " + std::string(check) + ": " +
                             status + found.detail};
}

}  // namespace ksweep
