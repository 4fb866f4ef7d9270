#pragma once

#include "expr/specialise.hpp"
#include "model/results.hpp"

// A dispatch table. docs/tables.md describes it, and schemas/table.schema.json its file.
namespace ksweep {

/// A table without costs is written as format 1, which every release reads.
inline constexpr int newest_table_format = 2;

/// A variant with its parameters and its device's facts put in: only axes are left as names.
struct TableVariant {
  VariantName name;
  std::vector<Expr> require{};
  std::vector<LaunchText> launches{};
  std::map<std::string, std::map<std::string, double>> own_tolerance{};
  /// Further requirements, which only shapes too large for any memory break: the limit of a grid's
  /// x. They hold like the others, but earn no fallback and no mention.
  std::vector<Expr> remote_limits{};
  /// For each launch, what its grid reads as `blocks_per_sm`. Null where it is unread or unknown.
  std::vector<Expr> blocks_per_sm{};

  /// `require`, then `remote_limits`.
  std::vector<Expr> all_requirements() const;
  bool is_valid(const Scope& shape) const;
};

/// Bounds for an integer axis; one value, or all but some, for a string axis.
struct AxisTest {
  std::optional<std::int64_t> least{};
  std::optional<std::int64_t> most{};
  std::optional<std::string> is{};
  Strings is_not{};
  std::int64_t step = 1;  ///< The value is a multiple of it. Rules leave it at 1.

  bool holds(const Value& value) const;
  bool operator==(const AxisTest&) const = default;
};

/// By the axis's position.
using AxisTests = std::map<std::size_t, AxisTest>;

bool all_hold(const AxisTests& tests, const Bindings& shape);

/// Tests that hold for this shape alone, under any value of the `conditions`.
AxisTests tests_for(const Bindings& shape, const Strings& conditions);

/// A variant's predicted time. It is in integers, so that every language gives the same.
struct Cost {
  /// In order; each may read those before it. One with an axis's name hides that axis.
  std::vector<std::pair<std::string, Expr>> features{};
  Expr time{};
  double unit_us = 1;

  /// The largest integer where a formula has no value.
  std::int64_t at(Scope shape) const;
};

/// The first rule whose tests hold decides. Its first valid pick is the answer.
struct Rule {
  AxisTests when{};
  std::vector<std::size_t> picks{};  ///< Positions among the device's variants.
  bool exact = false;                ///< For one measured shape alone.
  /// Positions among the device's costs, one for each of the first picks. Those picks are tried
  /// from the cheapest up, and in their own order where costs are equal.
  std::vector<std::size_t> costs{};

  bool covers(const Bindings& shape) const { return all_hold(when, shape); }
};

/// Finds a shape's rule without trying those that are for other values of a string axis.
class RuleIndex {
 public:
  /// Tries every rule.
  RuleIndex() = default;
  explicit RuleIndex(const std::vector<Rule>& rules);

  /// The first that covers the shape, or null. `rules` must be those that it was made from.
  const Rule* find(const std::vector<Rule>& rules, const Bindings& shape) const;

 private:
  std::size_t axis_ = 0;
  std::map<std::string, std::vector<std::size_t>> by_value_;
  std::vector<std::size_t> for_any_value_;
};

/// The first valid pick of the first rule that covers the shape.
std::optional<std::size_t> select_among(const std::vector<Rule>& rules,
                                        const std::vector<TableVariant>& variants,
                                        const Bindings& shape, const RuleIndex& index = {},
                                        const std::vector<Cost>& costs = {});

struct MeasuredShape {
  Bindings shape;
  std::optional<VariantName> winner{};
  double winner_us = 0;  ///< Like `pick_us`, from the race.
  std::vector<Geometry> winner_launches{};
  std::optional<std::size_t> pick{};
  double pick_us = 0;  ///< 0 where the pick was not timed, as happens in a sweep by ranges.
  std::optional<double> weight{};
};

/// Regrets at shapes that were left out of a fit, as fractions.
struct ExpectedRegret {
  double mean = 0;
  double p95 = 0;
  double single_variant_mean = 0;  ///< Of the best single variant, chosen with hindsight.
};

struct DeviceTable {
  Environment environment;
  std::vector<TableVariant> variants{};
  std::vector<Rule> rules{};
  std::vector<MeasuredShape> shapes{};
  RuleIndex index{};  ///< Of `rules`.
  std::vector<Cost> costs{};
  std::vector<AxisTests> covered{};  ///< Boxes whose union is what was measured.
  std::optional<ExpectedRegret> expected{};

  /// The shape's axes are in the table's order.
  std::optional<std::size_t> select(const Bindings& shape) const;
  bool covers(const Bindings& shape) const;
};

struct Table {
  std::string kernel;
  Bindings axes{};  ///< With their defaults.
  double max_regret = 0;
  bool verified = true;
  Strings source_digests{};
  std::vector<DeviceTable> devices{};
  Strings conditions{};    ///< Axes that no rule tests. `shapes` holds them at their defaults.
  Strings layout{};        ///< Parameters of a pick that the engine must lay its inputs out for.
  bool certified = false;  ///< All its results were.

  /// Null for a device that it does not hold.
  const DeviceTable* find(std::string_view device) const;

  /// The same, but a table of one device serves any.
  const DeviceTable* find_or_only(std::string_view device) const;

  /// Whether it is for this kernel and its axes, of which it may lack some that were added since.
  bool is_of(const std::string& name, const Bindings& defaults) const;

  /// Takes on those axes. Its shapes get their defaults.
  void add_axes(const Bindings& defaults);

  /// One device's pick at a shape whose axes come in any order. Those that it lacks take their
  /// defaults.
  std::optional<VariantName> pick_at(const DeviceTable& device, const Bindings& shape) const;
};

/// The shape with the named axes at their defaults.
Bindings without_conditions(Bindings shape, const Strings& conditions, const Bindings& defaults);

/// The number of axes where there is none of that name.
std::size_t position_of(const std::string& axis, const Bindings& axes);

Scope scope_of(const Bindings& shape);

}  // namespace ksweep
