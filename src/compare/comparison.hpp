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
  std::string detail{};     ///< What failed, and on which side.
  std::optional<double> weight{};

  /// Both sides have a time that counts, and nothing is decided yet.
  bool needs_ratio() const { return verdict == Change::unsure && !ratio; }
  void set_ratio(const Ratio& found, double margin);

  /// The least slowdown that an interval as wide as its own would call `slower`.
  std::optional<double> least_change(double margin) const;
};

struct Gate {
  double fail_above = 0;
  bool allow_missing = false;
  /// A ratio past this fails however wide its interval is.
  std::optional<double> unsure_above{};

  bool fails(const ComparedShape& shape) const;

  /// Its ratio is past the limit but its interval is not, or the interval reaches far past it.
  bool cannot_tell(const ComparedShape& shape) const;
};

struct Comparison {
  std::string a;  ///< A ref with its commit, or a file's name.
  std::string b;
  std::string method{};
  double margin = 0;
  std::optional<Environment> environment{};
  std::optional<Gate> gate{};
  Strings warnings{};
  Strings differences{};  ///< In how the sides were run. Each is among the warnings too.
  std::vector<ComparedShape> shapes{};
  /// How far past the gate's limit an undecided ratio may lie, and still pass.
  double benefit_of_doubt = 0.1;

  /// Nothing when no shape has a ratio.
  std::optional<double> geometric_mean() const;
  std::size_t gate_failures() const;

  /// The shape with the widest interval; null when none has a ratio.
  const ComparedShape* least_certain() const;

  void warn(const std::string& warning);
  void add_warnings_of(const Results& results);

  /// Does nothing where the two are equal.
  void note_difference(std::string_view what, const std::string& in_a, const std::string& in_b);

  /// For when all shapes are in. Warns of those at which the gate cannot tell.
  void set_gate(double fail_above, bool allow_missing);
};

}  // namespace ksweep
