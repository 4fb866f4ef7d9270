#include "dispatch/fit/regret_matrix.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "model/regret.hpp"
#include "stats/mean.hpp"

namespace ksweep {
namespace {

// A sweep leaves a variant out where it expects it to lose.
constexpr double least_guessed_regret = 0.04;
constexpr double regret_without_a_guess = 1;
constexpr std::size_t shapes_guessed_from = 200;
constexpr std::size_t most_twins_each = 10;

Positions marked_in(const std::vector<bool>& marks) {
  Positions marked;
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (marks[i]) marked.push_back(i);
  }
  return marked;
}

}  // namespace

RegretMatrix::RegretMatrix(const TimingMatrix& timings, const std::vector<bool>& is_chosen,
                           Positions sources)
    : timings_(&timings),
      variants_(marked_in(is_chosen)),
      sources_(std::move(sources)),
      states_(timings.shape_count() * variants_.size()),
      regrets_(states_.size(), regret_without_a_guess),
      best_us_(timings.shape_count()),
      weights_(timings.shape_count()) {
  Mean usual_weight;
  for (std::size_t shape = 0; shape < timings.shape_count(); ++shape) {
    if (timings.best(shape) == nullptr) continue;
    best_us_[shape] = timings.ideal(shape).median;
    bool has_time = false;
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      if (!timings.allows(shape, variants_[i])) continue;
      const Estimate* time = timings.time(shape, variants_[i]);
      states_[at(shape, i)] = time != nullptr                           ? State::timed
                              : timings.has_failed(shape, variants_[i]) ? State::failed
                                                                        : State::guessed;
      if (time != nullptr) regrets_[at(shape, i)] = regret_of(time->median, best_us_[shape]);
      has_time |= time != nullptr;
    }
    if (!has_time || (source(shape) != shape &&
                      !std::binary_search(shapes_.begin(), shapes_.end(), source(shape))))
      continue;
    (source(shape) == shape ? shapes_ : twins_).push_back(shape);
    if (source(shape) == shape) usual_weight.add(timings.weight(shape));
  }
  for (std::size_t shape = 0; shape < weights_.size(); ++shape)
    weights_[shape] = usual_weight.value() > 0 ? timings.weight(shape) / usual_weight.value() : 1;
  find_coordinates();
  if (std::count(states_.begin(), states_.end(), State::guessed) > 0) guess_missing();
}

std::optional<std::size_t> RegretMatrix::find(std::size_t position) const {
  const auto found = std::lower_bound(variants_.begin(), variants_.end(), position);
  if (found == variants_.end() || *found != position) return std::nullopt;
  return found - variants_.begin();
}

void RegretMatrix::find_coordinates() {
  for (std::size_t axis = 0; axis < timings_->shape(0).size(); ++axis) {
    std::map<Value, std::int64_t> numbers;
    auto& column = coordinates_.emplace_back(timings_->shape_count());
    for (std::size_t shape = 0; shape < column.size(); ++shape) {
      const auto number = numbers.try_emplace(timings_->shape(shape)[axis].value, numbers.size());
      column[shape] = is_text(axis) ? number.first->second : timings_->value_at(shape, axis);
    }
    if (numbers.size() > 1) axes_.push_back(axis);
  }
}

void RegretMatrix::guess_missing() {
  std::vector<std::ptrdiff_t> guesses(timings_->shape_count());
  for (const std::size_t shape : shapes_) {
    const State* row = &states_[at(shape, 0)];
    guesses[shape] = std::count(row, row + variants_.size(), State::guessed);
  }
  Positions fullest = sample_of(shapes_, shapes_.size());
  std::stable_sort(fullest.begin(), fullest.end(),
                   [&](std::size_t a, std::size_t b) { return guesses[a] < guesses[b]; });
  fullest.resize(std::min(fullest.size(), shapes_guessed_from));

  for (const std::size_t shape : shapes_) {
    if (guesses[shape] == 0) continue;
    const Positions nearest = timings_->nearest_first(shape, fullest);
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      if (state(shape, i) != State::guessed) continue;
      const auto source = std::find_if(nearest.begin(), nearest.end(), [&](std::size_t other) {
        return state(other, i) == State::timed;
      });
      if (source != nearest.end())
        regrets_[at(shape, i)] = std::max(least_guessed_regret, regret(*source, i));
    }
  }
  for (const std::size_t twin : twins_)
    std::copy_n(&regrets_[at(source(twin), 0)], variants_.size(), &regrets_[at(twin, 0)]);
}

Positions sample_of(Positions shapes, std::size_t count) {
  std::mt19937 random;
  count = std::min(count, shapes.size());
  for (std::size_t i = 0; i < count; ++i)
    std::swap(shapes[i], shapes[i + random() % (shapes.size() - i)]);
  shapes.resize(count);
  return shapes;
}

Positions add_twins(TimingMatrix& timings, std::size_t count) {
  const std::size_t measured = timings.shape_count();
  std::map<std::size_t, std::vector<std::int64_t>> sizes;  // By axis, in order.
  for (std::size_t axis = 0; axis < timings.shape(0).size(); ++axis) {
    if (std::holds_alternative<std::string>(timings.shape(0)[axis].value)) continue;
    std::vector<std::int64_t> values;
    for (std::size_t shape = 0; shape < measured; ++shape)
      values.push_back(timings.value_at(shape, axis));
    std::sort(values.begin(), values.end());
    if (std::set(values.begin(), values.end()).size() > most_listed_values) sizes[axis] = values;
  }
  // About as far as the next shape lies.
  std::size_t side = 1;
  while (!sizes.empty() && std::pow(side + 1, sizes.size()) <= static_cast<double>(measured))
    ++side;
  const std::size_t reach = measured / side + 1;
  std::mt19937 random;
  Positions sources;
  std::vector<Bindings> twins;
  const std::size_t each =
      sizes.empty() ? 0 : std::min(most_twins_each, count / measured - (count < measured ? 0 : 1));
  for (std::size_t i = 0; i < each * measured; ++i) {
    Bindings shape = timings.shape(i % measured);
    for (const auto& [axis, values] : sizes) {
      const auto [first, last] =
          std::equal_range(values.begin(), values.end(), as_integer(shape[axis].value));
      const std::size_t rank = first - values.begin() + random() % (last - first);
      const std::size_t least = rank - std::min(rank, reach);
      shape[axis].value = values[least + random() % (std::min(rank + reach + 1, measured) - least)];
    }
    sources.push_back(i % measured);
    twins.push_back(std::move(shape));
  }
  timings.add_twins(sources, std::move(twins));
  return sources;
}

}  // namespace ksweep
