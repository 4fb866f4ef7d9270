#pragma once

#include "model/results.hpp"
#include "stats/ratio.hpp"

// What a comparison file holds. docs/comparing.md describes it.
namespace ksweep {

inline constexpr int comparison_format = 1;

/// The chance that any interval of a comparison misses.
inline constexpr double joint_alpha = 0.001;

enum class Change { faster, slower, same, unsure, broken, only_a, only_b };

template <>
struct EnumNames<Change> {
  static constexpr std::array names = {"faster", "slower", "same",  "unsure",
                                       "broken", "only_a", "only_b"};
};

Change change_of(const Ratio& ratio, double margin);

/// One side at one shape.
struct ComparedSide {
  std::optional<double> time_us{};
  std::optional<VariantName> variant{};
  std::optional<std::int64_t> registers{};    ///< The most of any of its launches.
  std::optional<std::int64_t> spill_bytes{};  ///< Stores and loads, over its launches.
};

struct ComparedShape {
  std::string kernel;
  Bindings shape;
  Change verdict = Change::unsure;
  ComparedSide a{};
  ComparedSide b{};
  std::optional<Ratio> ratio{};
  std::size_t samples = 0;  ///< Of each side, when interleaved.
  std::string detail{};     ///< What failed in B.
  std::optional<double> weight{};

  void set_ratio(const Ratio& found, double margin);
};

struct Gate {
  double fail_above = 0;
  bool allow_missing = false;

  bool fails(const ComparedShape& shape) const;
};

struct Comparison {
  std::string a;  ///< A ref with its commit, or a file's name.
  std::string b;
  std::string method{};
  double margin = 0;
  std::optional<Environment> environment{};
  std::optional<Gate> gate{};
  Strings warnings{};
  std::vector<ComparedShape> shapes{};

  /// Nothing when no shape has a ratio.
  std::optional<double> geometric_mean() const;
  std::size_t gate_failures() const;
  void warn(const std::string& warning);
};

}  // namespace ksweep
