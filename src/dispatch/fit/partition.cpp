#include "dispatch/fit/partition.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <unordered_map>

#include "support/signals.hpp"

namespace ksweep {
namespace {

// Past this depth, cuts near the middle keep the work from growing with the square of the shapes.
constexpr int most_uneven_cuts = 24;

// A large grid with few rules is worth cutting along its other axes too, to see which does best.
constexpr int deepest_second_try = 3;
constexpr std::size_t most_rules_for_a_second_try = 32;

std::size_t rules_in(const Box& box) {
  std::size_t rules = box.is_rule() ? 1 : 0;
  for (const Box& part : box.parts) rules += rules_in(part);
  return rules;
}

class Partitioner {
 public:
  Partitioner(const TimingMatrix& matrix, const AcceptablePicks& acceptable)
      : acceptable_(&acceptable),
        variants_(matrix.variants().size()),
        most_boxes_searched_(
            std::clamp(2e7 / static_cast<double>(matrix.shape_count()), 400.0, 2e5)) {
    for (std::size_t axis = 0; axis < matrix.shape(0).size(); ++axis) {
      std::map<Value, std::size_t> ranks;
      for (std::size_t shape = 0; shape < matrix.shape_count(); ++shape)
        ranks[matrix.shape(shape)[axis].value];
      std::size_t next = 0;
      for (auto& rank : ranks) rank.second = next++;
      Positions& column = ranks_.emplace_back();
      for (std::size_t shape = 0; shape < matrix.shape_count(); ++shape)
        column.push_back(ranks[matrix.shape(shape)[axis].value]);
      is_text_.push_back(std::holds_alternative<std::string>(ranks.begin()->first));
    }
    tags_.resize(matrix.shape_count());
    std::generate(tags_.begin(), tags_.end(), std::mt19937_64());
  }

  Box divide(Positions shapes, int depth = 0) {
    throw_if_interrupted();
    if (acceptable_->can_share_a_rule(shapes)) return {std::move(shapes)};
    std::vector<Slicing> slicings = slicings_of(shapes);
    if (is_line(slicings))
      return {std::move(shapes), slicings[0].axis, runs_along(slicings[0].order)};
    if (boxes_in(slicings) <= most_boxes_searched_)
      return divide_at(shapes, best_cut(shapes).second, depth);

    const auto has_many_strings = [&](const Slicing& slicing) {
      return is_text_[slicing.axis] && slicing.ends.size() > few_strings;
    };
    const auto long_axis = std::find_if(slicings.begin(), slicings.end(), has_many_strings);
    if (long_axis == slicings.end()) return divide_greedily(shapes, slicings, depth);
    const Slicing strings = *long_axis;
    std::erase_if(slicings, has_many_strings);
    // Strings that go with the others in every row need no rules of their own.
    std::vector<bool> is_odd = odd_strings(strings, rows_across(strings));
    const bool has_odd = std::count(is_odd.begin(), is_odd.end(), true) > 0;
    const bool may_try_both = depth < deepest_second_try;
    if (!has_odd && !may_try_both && !slicings.empty())
      return divide_greedily(shapes, slicings, depth);
    if (!has_odd) is_odd = odd_strings(strings, Positions(shapes.size()));
    Box best = divide_by_strings(strings, is_odd, depth);
    if (!may_try_both || slicings.empty()) return best;
    Box other = divide_greedily(shapes, slicings, depth);
    return std::move(rules_in(other) < rules_in(best) ? other : best);
  }

 private:
  // Up to this rank of an integer axis, or at this rank of a string axis.
  struct Cut {
    std::size_t axis = 0;
    std::size_t rank = 0;
  };

  // Shapes in order along an axis on which they differ, and where each value's run ends.
  struct Slicing {
    std::size_t axis;
    Positions order;
    Positions ends{};
  };

  Box divide_at(const Positions& shapes, Cut cut, int depth) {
    auto [first, second] = sides_of(shapes, cut);
    Box box{shapes, cut.axis};
    box.parts.push_back(divide(std::move(first), depth + 1));
    box.parts.push_back(divide(std::move(second), depth + 1));
    return box;
  }

  Box divide_greedily(const Positions& shapes, const std::vector<Slicing>& slicings, int depth) {
    std::vector<std::pair<double, Cut>> cuts;
    for (const Slicing& slicing : slicings)
      cuts.push_back(promising_cut(slicing, depth > most_uneven_cuts));
    std::stable_sort(cuts.begin(), cuts.end(),
                     [](const auto& a, const auto& b) { return a.first > b.first; });
    Box best = divide_at(shapes, cuts[0].second, depth);
    for (std::size_t i = 1; i < std::min<std::size_t>(cuts.size(), 3) && depth < deepest_second_try;
         ++i) {
      if (rules_in(best) <= 2 || rules_in(best) > most_rules_for_a_second_try) break;
      Box other = divide_at(shapes, cuts[i].second, depth);
      if (rules_in(other) < rules_in(best)) best = std::move(other);
    }
    return best;
  }

  // A part for each odd string, and a last one for all others.
  Box divide_by_strings(const Slicing& strings, const std::vector<bool>& is_odd, int depth) {
    Box box{strings.order, strings.axis};
    Positions others;
    for (std::size_t i = 0; i < strings.ends.size(); ++i) {
      const Positions own(strings.order.data() + (i == 0 ? 0 : strings.ends[i - 1]),
                          strings.order.data() + strings.ends[i]);
      if (is_odd[i]) {
        box.parts.push_back(divide(own, depth + 1));
      } else {
        others.insert(others.end(), own.begin(), own.end());
      }
    }
    if (!others.empty()) box.parts.push_back(divide(std::move(others), depth + 1));
    return box;
  }

  // A number for each shape of the slicing, equal for shapes that differ only on its axis.
  Positions rows_across(const Slicing& slicing) const {
    std::map<Positions, std::size_t> numbers;
    Positions rows;
    for (const std::size_t shape : slicing.order) {
      Positions place;
      for (const Positions& rank : ranks_) place.push_back(rank[shape]);
      place[slicing.axis] = 0;
      rows.push_back(numbers.try_emplace(place, numbers.size()).first->second);
    }
    return rows;
  }

  // For each string: whether one of its shapes is not served by what serves most of that row.
  std::vector<bool> odd_strings(const Slicing& strings, const Positions& rows) const {
    const Positions no_pick = {variants_};
    const auto picks_at = [&](std::size_t i) -> const Positions& {
      const Positions& good = acceptable_->good(strings.order[i]);
      return good.empty() ? no_pick : good;
    };
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> served;    // By row and pick.
    std::vector<std::pair<std::size_t, std::size_t>> usual(rows.size());  // A count and its pick.
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (const std::size_t pick : picks_at(i))
        usual[rows[i]] = std::max(usual[rows[i]], {++served[{rows[i], pick}], pick});
    }
    std::vector<bool> is_odd(strings.ends.size());
    for (std::size_t i = 0, string = 0; i < rows.size(); ++i) {
      if (i == strings.ends[string]) ++string;
      if (!std::binary_search(picks_at(i).begin(), picks_at(i).end(), usual[rows[i]].second))
        is_odd[string] = true;
    }
    return is_odd;
  }

  std::vector<Slicing> slicings_of(const Positions& shapes) const {
    std::vector<Slicing> slicings;
    for (std::size_t axis = 0; axis < ranks_.size(); ++axis) {
      const Positions& rank = ranks_[axis];
      if (std::all_of(shapes.begin(), shapes.end(),
                      [&](auto one) { return rank[one] == rank[shapes[0]]; }))
        continue;
      Slicing& slicing = slicings.emplace_back(Slicing{axis, shapes});
      std::stable_sort(slicing.order.begin(), slicing.order.end(),
                       [&](auto a, auto b) { return rank[a] < rank[b]; });
      for (std::size_t i = 1; i <= shapes.size(); ++i) {
        if (i == shapes.size() || rank[slicing.order[i]] != rank[slicing.order[i - 1]])
          slicing.ends.push_back(i);
      }
    }
    return slicings;
  }

  bool is_line(const std::vector<Slicing>& slicings) const {
    return slicings.size() == 1 && !is_text_[slicings[0].axis];
  }

  double boxes_in(const std::vector<Slicing>& slicings) const {
    double boxes = 1;
    for (const Slicing& slicing : slicings) {
      const auto values = static_cast<double>(slicing.ends.size());
      boxes *= is_text_[slicing.axis] ? std::exp2(values) - 1 : values * (values + 1) / 2;
    }
    return boxes;
  }

  Cut cut_after(const Slicing& slicing, std::size_t end) const {
    return {slicing.axis, ranks_[slicing.axis][slicing.order[end - 1]]};
  }

  std::pair<Positions, Positions> sides_of(const Positions& shapes, Cut cut) const {
    std::pair<Positions, Positions> sides;
    for (const std::size_t shape : shapes) {
      const std::size_t rank = ranks_[cut.axis][shape];
      (rank == cut.rank || (rank < cut.rank && !is_text_[cut.axis]) ? sides.first : sides.second)
          .push_back(shape);
    }
    return sides;
  }

  // Along one axis, making each run as long as it can be gives the fewest.
  std::vector<Box> runs_along(std::span<const std::size_t> line) const {
    std::vector<Box> runs;
    while (!line.empty()) {
      std::size_t length = 1;
      const auto can_add = [&](std::size_t more) {
        return length + more <= line.size() &&
               acceptable_->can_share_a_rule(line.first(length + more));
      };
      std::size_t step = 1;
      for (; can_add(step); step *= 2) length += step;
      while ((step /= 2) > 0) length += can_add(step) ? step : 0;
      runs.push_back({{line.begin(), line.begin() + static_cast<std::ptrdiff_t>(length)}});
      line = line.subspan(length);
    }
    return runs;
  }

  // The fewest rules that any sequence of cuts gives, and the first of those cuts.
  std::pair<std::size_t, Cut> best_cut(const Positions& shapes) {
    std::uint64_t key = 0;
    for (const std::size_t shape : shapes) key += tags_[shape];
    if (const auto known = best_cuts_.find(key); known != best_cuts_.end()) return known->second;
    if (acceptable_->can_share_a_rule(shapes)) return best_cuts_[key] = {1, {}};
    const std::vector<Slicing> slicings = slicings_of(shapes);
    if (is_line(slicings)) return best_cuts_[key] = {runs_along(slicings[0].order).size(), {}};

    std::pair<std::size_t, Cut> best = {SIZE_MAX, {}};
    // No box needs fewer rules than a part of it does, so reaching that bound ends the search.
    std::size_t bound = 2;
    for (const Slicing& slicing : slicings) {
      for (const std::size_t end : slicing.ends) {
        if (best.first <= bound || (end == shapes.size() && !is_text_[slicing.axis])) break;
        const Cut cut = cut_after(slicing, end);
        const auto [first, second] = sides_of(shapes, cut);
        const std::size_t first_rules = best_cut(first).first;
        if (first_rules + 1 >= best.first) continue;
        const std::size_t second_rules = best_cut(second).first;
        bound = std::max({bound, first_rules, second_rules});
        if (first_rules + second_rules < best.first) best = {first_rules + second_rules, cut};
      }
    }
    return best_cuts_[key] = best;
  }

  // For each length of the list's start: (shapes that its most useful variant serves)^2 / length.
  template <typename Iterator>
  std::vector<double> purities(Iterator shape, Iterator end) const {
    Positions served(variants_);
    std::size_t most = 0;
    std::vector<double> purity = {0};
    for (; shape != end; ++shape) {
      for (const std::size_t variant : acceptable_->good(*shape))
        most = std::max(most, ++served[variant]);
      purity.push_back(static_cast<double>(most * most) / static_cast<double>(purity.size()));
    }
    return purity;
  }

  std::pair<double, Cut> promising_cut(const Slicing& slicing, bool near_middle) const {
    const Positions& order = slicing.order;
    const std::vector<double> before = purities(order.begin(), order.end());
    const std::vector<double> after = purities(order.rbegin(), order.rend());
    std::pair<double, Cut> best = {-1, {}};
    for (std::size_t i = 0; i < slicing.ends.size(); ++i) {
      const std::size_t rest = order.size() - slicing.ends[i];
      const Cut cut = cut_after(slicing, slicing.ends[i]);
      if (!is_text_[slicing.axis] && rest == 0) break;
      double worth = near_middle ? static_cast<double>(std::min(slicing.ends[i], rest))
                                 : before[slicing.ends[i]] + after[rest];
      if (is_text_[slicing.axis]) {
        const auto [one, others] = sides_of(order, cut);
        worth =
            purities(one.begin(), one.end()).back() + purities(others.begin(), others.end()).back();
      }
      if (worth > best.first) best = {worth, cut};
    }
    return best;
  }

  const AcceptablePicks* acceptable_;
  std::size_t variants_;
  double most_boxes_searched_;
  std::vector<Positions> ranks_;  // By axis, then shape.
  std::vector<bool> is_text_;
  std::vector<std::uint64_t> tags_;  // Random; their sum names a set of shapes.
  std::unordered_map<std::uint64_t, std::pair<std::size_t, Cut>> best_cuts_;
};

}  // namespace

Box partition(const TimingMatrix& matrix, const AcceptablePicks& acceptable) {
  Positions shapes(matrix.shape_count());
  std::iota(shapes.begin(), shapes.end(), 0);
  return Partitioner(matrix, acceptable).divide(std::move(shapes));
}

}  // namespace ksweep
