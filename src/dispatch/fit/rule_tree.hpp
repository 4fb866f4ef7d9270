#pragma once

#include "dispatch/fit/regret_matrix.hpp"

namespace ksweep {

/// A regret, less a margin for the baseline's pick, which must be beaten by more than noise.
double loss_of(const RegretMatrix& matrix, std::size_t shape, std::size_t variant, double regret);

/// Cuts shapes into boxes, always where that saves the most regret, and gives each box a few picks.
/// Without predicted times the first valid pick counts, and with them the one predicted fastest.
class RuleTree {
 public:
  struct Leaf {
    AxisTests when;
    Positions shapes;
    Positions held_out{};  ///< Sorted into the boxes, on which they have no say.
    Positions picks{};
    double loss = 0;
  };

  /// `predicted` is by cell, and infinite for a variant that may not be picked; or empty.
  RuleTree(const RegretMatrix& matrix, std::vector<double> predicted, Leaf root);

  /// Makes one more leaf. False where no cut saves enough.
  bool grow();

  const std::vector<Leaf>& leaves() const { return leaves_; }

  /// Nothing where none of them is valid.
  std::optional<std::size_t> pick_at(const Positions& picks, std::size_t shape) const;

  /// By variant. With predictions, those are moved towards what was measured at the shape's source.
  std::vector<double> likely_regrets(std::size_t shape) const;
  /// By the predictions.
  double likely_best_us(std::size_t shape) const;

 private:
  // Up to this coordinate of an integer axis, or at this one of a string axis.
  struct Cut {
    std::size_t axis;
    std::int64_t coordinate;
  };
  struct Cell {
    double bid;   // Of several picks, the lowest bidder serves a shape. Infinite where invalid.
    double loss;  // Times the shape's weight.
  };
  struct Split {
    double gain = 0;
    std::array<Leaf, 2> sides{};
  };

  double least_predicted(std::size_t shape) const;
  void choose_picks(Leaf& leaf) const;
  double loss_under(const Positions& picks, std::size_t shape) const;
  std::vector<Cut> promising_cuts(const Leaf& leaf, std::size_t axis) const;
  Split split_at(const Positions& shapes, Cut cut) const;
  Split best_split(const Leaf& leaf) const;
  void place_threshold(const Leaf& leaf, Cut cut, Split& split) const;

  const RegretMatrix* matrix_;
  std::vector<double> predicted_;
  std::vector<Cell> cells_;
  double least_gain_ = 0;
  std::vector<Leaf> leaves_;
  std::vector<Split> splits_;  // The best of each leaf.
};

/// Joins neighbouring rules that have the same picks and together make a box.
void merge_neighbours(std::vector<Rule>& rules);

}  // namespace ksweep
