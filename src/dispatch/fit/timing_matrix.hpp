#pragma once

#include <functional>
#include <memory>

#include "dispatch/launches.hpp"

namespace ksweep {

/// One device's results by shape and variant, with what `require` says at each. Where a variant
/// was not certified, it counts as untried; in dense results, only if it was certified nowhere.
class TimingMatrix {
 public:
  struct Cell {
    std::size_t variant;
    const VariantResult* result;
  };

  /// Holds the variants that passed somewhere and that `admits` accepts, in the config's order.
  /// `results` must outlive it. Throws InputError for a requirement that cannot be read.
  /// The limits of their launches join their requirements once they are admitted.
  TimingMatrix(const Results& results, const std::function<bool(const TableVariant&)>& admits);

  /// The same with only these shapes.
  TimingMatrix part(const std::vector<std::size_t>& shapes) const;

  /// Appends a shape that was not measured. Its variants must be among these.
  void add_estimate(ShapeResult estimate);

  /// Appends shapes that were not measured, each with the weight and results of its source.
  void add_twins(const std::vector<std::size_t>& sources, std::vector<Bindings> shapes);

  const Results& results() const { return *results_; }
  bool is_dense() const { return is_dense_; }
  std::size_t shape_count() const { return rows_.size(); }
  const Bindings& shape(std::size_t at) const { return shapes_[at]->shape; }
  /// On an integer axis.
  std::int64_t value_at(std::size_t at, std::size_t axis) const {
    return std::get<std::int64_t>(shape(at)[axis].value);
  }
  /// `others`, in the order of their distance from the shape.
  std::vector<std::size_t> nearest_first(std::size_t shape, std::vector<std::size_t> others) const;
  double weight(std::size_t shape) const { return shapes_[shape]->weight.value_or(1); }
  const std::vector<TableVariant>& variants() const { return variants_; }
  std::optional<std::size_t> find(const VariantName& name) const;
  /// One shape for each of the variant's builds.
  const std::vector<BuildsAt>& builds(std::size_t variant) const { return builds_[variant]; }
  /// The variant that the engine uses at a shape today, if it is among these.
  std::optional<std::size_t> baseline(std::size_t shape) const { return baselines_[shape]; }

  /// The variants that passed at a shape, in order.
  const std::vector<Cell>& passed(std::size_t shape) const { return rows_[shape]; }
  /// Those that `require` allowed at a shape, and that failed there all the same.
  const std::vector<std::size_t>& failed(std::size_t shape) const { return failures_[shape]; }
  bool has_failed(std::size_t shape, std::size_t variant) const;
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
  double distance(std::size_t a, std::size_t b) const;

  void add_row(const ShapeResult& shape, const std::vector<std::optional<std::size_t>>& found);

  const Results* results_;
  bool is_dense_;
  std::vector<std::shared_ptr<const ShapeResult>> estimates_;
  std::vector<const ShapeResult*> shapes_;
  std::vector<TableVariant> variants_;
  std::vector<std::vector<BuildsAt>> builds_;
  std::map<std::string, std::size_t> positions_;
  std::vector<std::size_t> family_;
  std::vector<std::vector<bool>> allowed_;  // By family, then shape.
  std::vector<std::vector<Cell>> rows_;
  std::vector<std::vector<std::size_t>> failures_;
  std::vector<std::size_t> best_;  // A place in each row.
  std::vector<std::optional<std::size_t>> baselines_;
};

}  // namespace ksweep
