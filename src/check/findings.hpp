#pragma once

#include "model/build_counts.hpp"
#include "model/results.hpp"

// What `ksweep check` finds. docs/checking.md describes its file.
namespace ksweep {

inline constexpr int check_format_version = 1;

struct ShapeCount {
  Bindings shape;
  std::uint64_t variants = 0;                       ///< Those that can run.
  std::map<std::string, std::uint64_t> excluded{};  ///< By reason.
};

struct CheckedBuild {
  VariantName variant;  ///< The first that needed it.
  BuildRecord build;
  std::int64_t dynamic_shared_bytes = 0;  ///< The most of any launch.
};

struct Problem {
  enum class Kind { no_variant, compile_error, limit, launch_error, spill };

  Kind kind;
  std::string detail;
  Bindings shape;  ///< The first at which it shows.
  std::optional<VariantName> variant{};
};

template <>
struct EnumNames<Problem::Kind> {
  static constexpr std::array names = {"no_variant", "compile_error", "limit", "launch_error",
                                       "spill"};
};

/// What to do about it.
std::string fix_for(const Problem& problem);

/// One sweep on one architecture.
struct CheckedSweep {
  std::string sweep;
  std::string kernel;
  std::string architecture;
  std::string device;
  std::uint64_t combinations = 0;
  std::uint64_t examined = 0;  ///< Fewer than `combinations` in a space too big to count.
  std::vector<ShapeCount> shapes{};
  std::vector<CheckedBuild> builds{};
  std::vector<Problem> problems{};
  Strings warnings{};
  BuildCounts counts{};
};

std::string check_json(const std::vector<CheckedSweep>& checks);

}  // namespace ksweep
