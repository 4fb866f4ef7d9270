#pragma once

#include "config/sweep.hpp"
#include "dispatch/table.hpp"

namespace ksweep {

/// A table's picks, as variants of a sweep's kernel on the device at hand.
class TablePicks {
 public:
  /// Throws InputError when the table is another kernel's, or picks what the config does not have.
  TablePicks(Table table, const fs::path& file, const Sweep& sweep);

  /// A table of one other device is taken all the same, with a warning, which this returns.
  std::optional<std::string> use_device(const std::string& name);

  std::optional<VariantName> at(const Shape& shape) const;

  /// The sweep's shapes that the table has not seen. Where there are none: up to 20 others, spread
  /// over the gaps between the sweep's. Throws InputError when there is no gap.
  std::vector<Shape> unseen_shapes(std::uint64_t seed) const;

  /// Regret is from the race's times. It fails past `max_regret` and two ticks, and where the table
  /// has no working pick although some variant works.
  Validation validate(const Results& results, double max_regret) const;

 private:
  Table table_;
  fs::path file_;
  const Sweep* sweep_;
  std::size_t device_ = 0;
};

}  // namespace ksweep
