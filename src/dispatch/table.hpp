#pragma once

#include "expr/specialise.hpp"
#include "model/results.hpp"

// A dispatch table. docs/tables.md describes it, and schemas/table.schema.json its file.
namespace ksweep {

inline constexpr int table_format = 1;

/// A variant with its parameters and its device's facts put in: only axes are left as names.
struct TableVariant {
  VariantName name;
  std::vector<Expr> require{};
  std::vector<LaunchText> launches{};
  std::map<std::string, std::map<std::string, double>> own_tolerance{};

  bool is_valid(const Scope& shape) const;
};

/// Bounds for an integer axis; one value, or all but some, for a string axis.
struct AxisTest {
  std::optional<std::int64_t> least{};
  std::optional<std::int64_t> most{};
  std::optional<std::string> is{};
  Strings is_not{};

  bool holds(const Value& value) const;
};

/// The first rule whose tests hold decides. Its first valid pick is the answer.
struct Rule {
  std::map<std::size_t, AxisTest> when{};  ///< By the axis's position.
  std::vector<std::size_t> picks{};        ///< Positions among the device's variants.
  bool exact = false;                      ///< For one shape: its pick failed elsewhere.

  bool covers(const Bindings& shape) const;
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
                                        const Bindings& shape, const RuleIndex& index = {});

struct MeasuredShape {
  Bindings shape;
  std::optional<VariantName> winner{};
  double winner_us = 0;  ///< Like `pick_us`, from the race.
  std::vector<Geometry> winner_launches{};
  std::optional<std::size_t> pick{};
  double pick_us = 0;
  std::optional<double> weight{};
};

struct DeviceTable {
  Environment environment;
  std::vector<TableVariant> variants{};
  std::vector<Rule> rules{};
  std::vector<MeasuredShape> shapes{};
  RuleIndex index{};  ///< Of `rules`.

  /// The shape's axes are in the table's order.
  std::optional<std::size_t> select(const Bindings& shape) const;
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

  /// One device's pick at a shape whose axes come in any order. Those that it lacks take their
  /// defaults.
  std::optional<VariantName> pick_at(const DeviceTable& device, const Bindings& shape) const;
};

/// The shape with the named axes at their defaults.
Bindings without_conditions(Bindings shape, const Strings& conditions, const Bindings& defaults);

Scope scope_of(const Bindings& shape);

}  // namespace ksweep
