#pragma once

#include "dispatch/fit/acceptable_picks.hpp"

namespace ksweep {

/// An axis with no more values than this was listed, and not drawn from a range.
inline constexpr std::size_t most_listed_values = 8;

/// Some variants' regrets at every shape. Where a variant is valid but was not timed, its regret
/// is a guess: that at the nearest of the shapes which have the most times, and never a small one.
class RegretMatrix {
 public:
  enum class State : std::uint8_t { invalid, failed, timed, guessed };

  /// Below, a variant is a position among the chosen ones. The last shapes of `timings` may be
  /// twins, one for each of the `sources`.
  RegretMatrix(const TimingMatrix& timings, const std::vector<bool>& is_chosen,
               Positions sources = {});

  const TimingMatrix& timings() const { return *timings_; }
  /// Their positions in the timings.
  const Positions& variants() const { return variants_; }
  /// The other way round; nothing for one that was not chosen.
  std::optional<std::size_t> find(std::size_t position) const;
  /// Those at which one of the variants was timed. Only they and `twins` may be asked about.
  const Positions& shapes() const { return shapes_; }
  /// Shapes that were not measured. Each has the regrets of its source, which lies near it.
  const Positions& twins() const { return twins_; }
  /// A measured shape is its own.
  std::size_t source(std::size_t shape) const {
    const std::size_t first_twin = best_us_.size() - sources_.size();
    return shape < first_twin ? shape : sources_[shape - first_twin];
  }

  State state(std::size_t shape, std::size_t variant) const { return states_[at(shape, variant)]; }
  bool works(std::size_t shape, std::size_t variant) const {
    return state(shape, variant) >= State::timed;
  }
  double regret(std::size_t shape, std::size_t variant) const {
    return regrets_[at(shape, variant)];
  }
  double best_us(std::size_t shape) const { return best_us_[shape]; }
  /// They average 1.
  double weight(std::size_t shape) const { return weights_[shape]; }
  /// An integer's own value, or a number for a string.
  std::int64_t coordinate(std::size_t shape, std::size_t axis) const {
    return coordinates_[axis][shape];
  }
  /// The axes that have more than one value.
  const Positions& axes() const { return axes_; }
  bool is_text(std::size_t axis) const {
    return std::holds_alternative<std::string>(timings_->shape(0)[axis].value);
  }

  /// The position of a cell in any list by shape and variant.
  std::size_t at(std::size_t shape, std::size_t variant) const {
    return shape * variants_.size() + variant;
  }
  std::size_t cell_count() const { return states_.size(); }

 private:
  void find_coordinates();
  void guess_missing();

  const TimingMatrix* timings_;
  Positions variants_;
  Positions sources_;
  Positions shapes_;
  Positions twins_;
  Positions axes_;
  std::vector<State> states_;
  std::vector<double> regrets_;
  std::vector<double> best_us_;
  std::vector<double> weights_;
  std::vector<std::vector<std::int64_t>> coordinates_;
};

/// At most `count` of them, in a random order that is always the same.
Positions sample_of(Positions shapes, std::size_t count);

/// Appends twins of the measured shapes, until there are `count` shapes or each has several, and
/// returns their sources. A twin's sizes are those of other shapes, of nearly the same rank.
Positions add_twins(TimingMatrix& timings, std::size_t count);

}  // namespace ksweep
