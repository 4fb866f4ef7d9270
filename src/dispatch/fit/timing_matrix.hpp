#pragma once

#include <functional>
#include <memory>

#include "dispatch/table.hpp"

namespace ksweep {

/// One device's results by shape and variant, with what `require` says at each. Where a variant
/// was not certified, it counts as untried.
class TimingMatrix {
 public:
  struct Cell {
    std::size_t variant;
    const VariantResult* result;
  };

  /// Holds the variants that passed somewhere and that `admits` accepts, in the config's order.
  /// `results` must outlive it. Throws InputError for a requirement that cannot be read.
  TimingMatrix(const Results& results, const std::function<bool(const TableVariant&)>& admits);

  /// Appends a shape that was not measured. Its variants must be among these.
  void add_estimate(ShapeResult estimate);

  const Results& results() const { return *results_; }
  std::size_t shape_count() const { return rows_.size(); }
  const Bindings& shape(std::size_t at) const { return shapes_[at]->shape; }
  /// On an integer axis.
  std::int64_t value_at(std::size_t at, std::size_t axis) const {
    return std::get<std::int64_t>(shape(at)[axis].value);
  }
  double weight(std::size_t shape) const { return shapes_[shape]->weight.value_or(1); }
  const std::vector<TableVariant>& variants() const { return variants_; }
  std::optional<std::size_t> find(const VariantName& name) const;

  /// The variants that passed at a shape, in order.
  const std::vector<Cell>& passed(std::size_t shape) const { return rows_[shape]; }
  /// Those that `require` allowed at a shape, and that failed there all the same.
  const std::vector<std::size_t>& failed(std::size_t shape) const { return failures_[shape]; }
  /// Null unless it passed there.
  const Estimate* time(std::size_t shape, std::size_t variant) const;
  /// Null where none passed.
  const Cell* best(std::size_t shape) const {
    return rows_[shape].empty() ? nullptr : &rows_[shape][best_[shape]];
  }

  /// What regret is measured from. Some variant must have passed there.
  const Estimate& ideal(std::size_t shape) const {
    const auto& folded = shapes_[shape]->ideal;
    return folded ? *folded : *best(shape)->result->time;
  }

  bool allows(std::size_t shape, std::size_t variant) const {
    return allowed_[family_[variant]][shape];
  }
  /// Variants with the same requirements share a number.
  std::size_t family(std::size_t variant) const { return family_[variant]; }

 private:
  void sort_into_families();
  void add_row(const ShapeResult& shape, const std::vector<std::optional<std::size_t>>& found);

  const Results* results_;
  std::vector<std::shared_ptr<const ShapeResult>> estimates_;
  std::vector<const ShapeResult*> shapes_;
  std::vector<TableVariant> variants_;
  std::map<std::string, std::size_t> positions_;
  std::vector<std::size_t> family_;
  std::vector<std::vector<bool>> allowed_;  // By family, then shape.
  std::vector<std::vector<Cell>> rows_;
  std::vector<std::vector<std::size_t>> failures_;
  std::vector<std::size_t> best_;  // A place in each row.
};

/// An implementation's launches, with the variant's parameters and the device's facts put in.
std::vector<LaunchText> launches_of(const VariantName& name, const Results& results);

}  // namespace ksweep
