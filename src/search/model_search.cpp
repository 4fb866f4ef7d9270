#include <algorithm>
#include <numeric>
#include <set>

#include "search/search.hpp"
#include "search/surrogate.hpp"
#include "space/draws.hpp"

namespace ksweep {
namespace {

// The time to fit the model grows with the cube of its points.
constexpr std::size_t most_points_fitted = 256;

// The model ranks a pool of candidates, never the whole space.
constexpr std::size_t leaders_varied = 8;
constexpr std::size_t most_values_per_parameter = 32;
constexpr std::size_t blends_in_pool = 800;
constexpr std::size_t strangers_in_pool = 800;

class ModelSearch : public Search {
 public:
  ModelSearch(const Space& space, Constraints& constraints, std::size_t warm_up, std::uint64_t seed)
      : space_(&space),
        constraints_(&constraints),
        warm_up_(warm_up),
        random_(seed),
        features_(space),
        surrogate_(features_, space.kernel().implementations.size()) {
    for (std::size_t i = 0; i < space.kernel().implementations.size(); ++i) {
      draws_.emplace_back(space, constraints, space.range_of(i), random_());
    }
  }

  bool claim(VariantId id) override { return Search::claim(id) && pending_.insert(id).second; }

  void observe(VariantId id, std::optional<double> time_us) override {
    pending_.erase(id);
    trials_.push_back({id, time_us ? 1 / *time_us : 0});
  }

  std::vector<VariantId> propose(std::size_t count) override {
    std::stable_sort(trials_.begin(), trials_.end(),
                     [](const Trial& a, const Trial& b) { return a.speed > b.speed; });
    const bool can_learn = trials_.size() >= 3 && trials_[1].speed > 0;
    std::vector<VariantId> proposed;
    if (can_learn && trials_.size() + pending_.size() >= warm_up_) {
      proposed = least_known_changes(count / 4);
      for (const VariantId id : most_promising(count - proposed.size())) proposed.push_back(id);
    }
    while (proposed.size() < count && !draws_.empty()) {
      // Implementations take turns, or one with few variants would never be drawn.
      const auto turn = draws_.begin() + static_cast<std::ptrdiff_t>(turns_++ % draws_.size());
      const auto id = turn->next();
      if (!id) draws_.erase(turn);
      if (id && claim(*id)) proposed.push_back(*id);
    }
    return proposed;
  }

 private:
  struct Trial {
    VariantId id;
    double speed;  // 0 for a failure.
  };

  const std::vector<Parameter>& parameters_of(VariantId id) const {
    return space_->kernel().implementations[space_->implementation_of(id)].parameters;
  }

  void offer(VariantId id, std::set<VariantId>& pool) {
    if (!is_claimed(id) && !pool.contains(id) && constraints_->allows(id)) pool.insert(id);
  }

  void offer_single_changes(VariantId leader, std::set<VariantId>& pool) {
    const auto& parameters = parameters_of(leader);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      Coordinates changed = space_->coordinates(leader);
      const std::size_t own = changed[i];
      const std::size_t values = parameters[i].values.size();
      for (std::size_t k = 0; k < std::min(values, most_values_per_parameter); ++k) {
        // Where a parameter has many values, half of the tries are near its present one and half
        // are random.
        const std::size_t near = (own + values + k / 2 - most_values_per_parameter / 4) % values;
        changed[i] = values <= most_values_per_parameter ? k
                     : k % 2 == 0                        ? near
                                                         : random_() % values;
        offer(space_->id_at(space_->implementation_of(leader), changed), pool);
      }
    }
  }

  // The model takes the space to be smooth, and so overlooks a value that stands alone. These picks
  // give the leader those values that good variants have had least often.
  std::vector<VariantId> least_known_changes(std::size_t count) {
    const VariantId leader = trials_[0].id;
    const Coordinates own = space_->coordinates(leader);
    std::vector<Coordinates> good;
    for (std::size_t i = 0; i < trials_.size() / 2; ++i) {
      if (&parameters_of(trials_[i].id) == &parameters_of(leader))
        good.push_back(space_->coordinates(trials_[i].id));
    }
    std::set<VariantId> changes;
    offer_single_changes(leader, changes);
    std::vector<std::pair<double, VariantId>> ranked;
    for (const VariantId id : changes) {
      const Coordinates changed = space_->coordinates(id);
      const std::size_t i =
          std::mismatch(own.begin(), own.end(), changed.begin()).first - own.begin();
      const auto seen = std::count_if(good.begin(), good.end(),
                                      [&](const Coordinates& one) { return one[i] == changed[i]; });
      const double jitter = std::uniform_real_distribution<double>()(random_);
      ranked.emplace_back((seen + jitter) * parameters_of(leader)[i].values.size(), id);
    }
    std::sort(ranked.begin(), ranked.end());
    std::vector<VariantId> proposed;
    for (std::size_t i = 0; i < std::min(count, ranked.size()); ++i)
      claim(proposed.emplace_back(ranked[i].second));
    return proposed;
  }

  // A leader with some parameters from another good variant, and some at random.
  void offer_blend(VariantId leader, VariantId donor, std::set<VariantId>& pool) {
    const auto& parameters = parameters_of(leader);
    Coordinates blend = space_->coordinates(leader);
    const Coordinates gifts =
        &parameters_of(donor) == &parameters ? space_->coordinates(donor) : blend;
    for (std::size_t i = 0; i < blend.size(); ++i) {
      if (random_() % 4 == 0) blend[i] = gifts[i];
      if (random_() % blend.size() < 2) blend[i] = random_() % parameters[i].values.size();
    }
    offer(space_->id_at(space_->implementation_of(leader), blend), pool);
  }

  std::set<VariantId> candidate_pool() {
    std::set<VariantId> pool;
    const std::size_t leaders = std::min(trials_.size(), leaders_varied);
    for (std::size_t i = 0; i < leaders; ++i) offer_single_changes(trials_[i].id, pool);
    const auto fill = [&](std::size_t wanted, const auto& offer_one) {
      const std::size_t goal = pool.size() + wanted;
      for (std::size_t tries = 0; tries < 8 * wanted && pool.size() < goal; ++tries) offer_one();
    };
    fill(blends_in_pool, [&] {
      const VariantId leader = trials_[random_() % leaders].id;
      offer_blend(leader, trials_[random_() % std::min(trials_.size(), 4 * leaders)].id, pool);
    });
    fill(strangers_in_pool, [&] {
      const auto [first, end] =
          space_->range_of(random_() % space_->kernel().implementations.size());
      offer(first + random_() % (end - first), pool);
    });
    return pool;
  }

  // Speeds, not times: the differences among fast variants then count, and not those among slow
  // ones.
  void fit() {
    std::vector<Trial> fitted = trials_;
    if (fitted.size() > most_points_fitted) {
      std::shuffle(fitted.begin() + most_points_fitted / 2, fitted.end(), random_);
      fitted.resize(most_points_fitted);
    }
    std::size_t working = 0;
    while (working < trials_.size() && trials_[working].speed > 0) ++working;
    // Failures and the slowest tenth count alike.
    const double floor = trials_[(working - 1) * 9 / 10].speed;
    std::vector<Point> points;
    std::vector<double> scores;
    for (const Trial& trial : fitted) {
      points.push_back(features_.point(trial.id));
      scores.push_back(std::max(trial.speed, floor) / trials_[0].speed);
    }
    auto view = Eigen::ArrayXd::Map(scores.data(), static_cast<Eigen::Index>(scores.size()));
    view -= view.mean();
    view /= std::sqrt(view.square().mean()) + 1e-12;
    surrogate_.fit(std::move(points), scores);
  }

  std::vector<VariantId> most_promising(std::size_t count) {
    const std::set<VariantId> pool = candidate_pool();
    if (pool.empty()) return {};
    const std::vector<VariantId> ids(pool.begin(), pool.end());
    std::vector<Point> candidates;
    std::vector<Point> pending;
    for (const VariantId id : ids) candidates.push_back(features_.point(id));
    for (const VariantId id : pending_) pending.push_back(features_.point(id));
    fit();
    std::vector<VariantId> proposed;
    for (const std::size_t position : surrogate_.choose(candidates, pending, count)) {
      claim(proposed.emplace_back(ids[position]));
    }
    return proposed;
  }

  const Space* space_;
  Constraints* constraints_;
  std::size_t warm_up_;
  std::mt19937_64 random_;
  Features features_;
  Surrogate surrogate_;
  std::vector<RandomDraws> draws_;
  std::size_t turns_ = 0;
  std::vector<Trial> trials_;
  std::set<VariantId> pending_;
};

}  // namespace

std::unique_ptr<Search> make_model_search(const Space& space, Constraints& constraints,
                                          std::size_t warm_up, std::uint64_t seed) {
  return std::make_unique<ModelSearch>(space, constraints, warm_up, seed);
}

}  // namespace ksweep
