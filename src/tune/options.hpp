#pragma once

#include <array>
#include <functional>
#include <optional>

#include "model/results.hpp"
#include "support/enum_names.hpp"

namespace ksweep {

enum class Strategy {
  race,        ///< Every variant; samples go to those that could win.
  exhaustive,  ///< Every variant, with full samples.
  random,      ///< The two below try part of the space, and race what they tried.
  model,
  skipping,  ///< A race without the variants that lost clearly at the shapes beside it.
};

template <>
struct EnumNames<Strategy> {
  static constexpr std::array names = {"race", "exhaustive", "random", "model", "skipping"};
};

struct TuneOptions {
  Strategy strategy = Strategy::race;
  std::optional<std::size_t> budget{};  ///< Variants tried per shape.
  std::optional<double> time_limit_seconds{};
  std::size_t fixed_samples = 0;  ///< When set, every variant gets exactly this many.
  std::uint64_t seed = 0;
  bool verify = true;
  bool refine = false;               ///< Adds shapes until each change of winner is pinned down.
  bool certifies_for_tables = true;  ///< Else only winners and the baseline are certified.
  /// When set, no variant gets more samples, and the winner is not timed again: for many shapes
  /// that only count together.
  std::size_t most_samples = 0;

  /// A variant to time as precisely as the winner, such as a table's pick.
  std::function<std::optional<VariantName>(const Bindings& shape)> watched{};

  /// Whether variants are chosen batch by batch, and not all taken at once.
  bool searches() const { return budget || time_limit_seconds; }
};

}  // namespace ksweep
