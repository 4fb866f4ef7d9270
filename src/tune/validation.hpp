#pragma once

#include <functional>

#include "config/sweep.hpp"
#include "dispatch/table.hpp"

namespace ksweep {

using PickAt = std::function<std::optional<VariantName>(const Shape&)>;
using ShapeFilter = std::function<bool(const ShapeResult&)>;

/// Judges picks by the race's times, at the results' shapes or those that `is_judged` takes. A loss
/// of two ticks or less counts as none, and shapes count by their weights.
///
/// A pick *fails* where it has no time although some variant works. It then has no regret, and is
/// left out of the figures. One such pick, a regret past `max_regret`, or no shape at all fails the
/// validation. `table` is left empty.
Validation validate_picks(const Results& results, const PickAt& pick_at, double max_regret,
                          const ShapeFilter& is_judged = {});

/// A table's picks, as variants of a sweep's kernel on the device at hand.
class TablePicks {
 public:
  /// Throws InputError when the table is another kernel's, or picks what the config does not have.
  TablePicks(Table table, const fs::path& file, const Sweep& sweep);

  /// A table of one other device is taken all the same, with a warning, which this returns.
  std::optional<std::string> use_device(const std::string& name);

  std::optional<VariantName> at(const Shape& shape) const;

  /// The sweep's shapes that the table has not seen. Where there are none: up to 20 others, inside
  /// the cells between the sweep's, at which the config can run. Throws InputError for none.
  std::vector<Shape> unseen_shapes(const Sweep& sweep, const DeviceFacts& device,
                                   std::uint64_t seed) const;

  Validation validate(const Results& results, double max_regret) const;

 private:
  Table table_;
  fs::path file_;
  std::size_t device_ = 0;
};

}  // namespace ksweep
