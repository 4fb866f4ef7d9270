#pragma once

#include "compare/comparison.hpp"
#include "dispatch/table.hpp"

// Which shapes meet, and which variant stands for a side there.
namespace ksweep {

/// Positions of one shape on both sides; either may lack it.
struct ShapePair {
  std::optional<std::size_t> a;
  std::optional<std::size_t> b;
};

struct SideShapes {
  std::vector<Bindings> all;
  Bindings defaults{};
};

/// In A's order, then those that only B has. A branch may add an axis: the side that lacks it is
/// taken to have its single value, or else its default.
std::vector<ShapePair> pair_shapes(const SideShapes& a, const SideShapes& b);

/// What `--pin` asks for. By default each side runs its winner.
struct Pin {
  bool baseline = false;
  std::optional<Table> table{};

  bool is_set() const { return baseline || table; }

  /// Throws InputError when the table is for another kernel or device.
  std::optional<VariantName> table_pick(const std::string& kernel, const std::string& device,
                                        const Bindings& shape) const;
};

/// A side at a shape, before it meets the other.
struct SideResult {
  const ShapeResult* shape = nullptr;   ///< Null where the side does not have it.
  std::optional<VariantName> chosen{};  ///< Its winner or its pinned variant.
  std::optional<Estimate> time{};       ///< Nothing unless that passed.
  bool is_unreached = false;            ///< Skipped in a run that its time limit ended.

  bool was_run() const { return shape != nullptr && !shape->skipped; }
};

SideResult side_result(const Results& results, std::optional<std::size_t> position, const Pin& pin);

/// Everything but the ratio, which is for the caller to add where both have a time. Nothing when
/// neither side has the shape, as where a pinned table has no pick for it.
std::optional<ComparedShape> compare_sides(const std::string& kernel, const SideResult& a,
                                           const SideResult& b);

/// The warning for a shape that `compare_sides` leaves out.
std::string no_pick_warning(const Bindings& shape);

}  // namespace ksweep
