#include "space/draws.hpp"

#include <bit>

#include "support/signals.hpp"

namespace ksweep {
namespace {

// Up to here, scanning to the end takes under a second and so proves that nothing is left.
constexpr std::uint64_t most_scanned_whole = 2'000'000;
constexpr std::uint64_t most_misses = 100'000;
constexpr int most_repairs = 5'000'000;
constexpr int repairs_per_start = 20'000;

std::uint64_t mixed(std::uint64_t key, std::uint64_t value) {
  constexpr std::uint64_t odd_golden_ratio = 0x9E3779B97F4A7C15ULL;
  for (int round = 0; round < 3; ++round) {
    value = (value + key) * odd_golden_ratio;
    value ^= value >> 32;
  }
  return value;
}

}  // namespace

RandomDraws::RandomDraws(const Space& space, Constraints& constraints, VariantRange range,
                         std::uint64_t seed)
    : space_(&space),
      constraints_(&constraints),
      range_(range),
      count_(space.listed() != nullptr ? space.listed()->size() : range.end - range.first),
      random_(seed),
      key_(random_()) {}

// A Feistel network permutes the next power of four; results past the count go round again.
std::uint64_t RandomDraws::shuffled(std::uint64_t position) const {
  const auto half_bits = (std::bit_width(count_) + 1) / 2;
  const std::uint64_t mask = (1ULL << half_bits) - 1;
  do {
    std::uint64_t left = position >> half_bits;
    std::uint64_t right = position & mask;
    for (std::uint64_t round = 0; round < 6; ++round) {
      left = std::exchange(right, left ^ (mixed(key_, right << 3 | round) & mask));
    }
    position = left << half_bits | right;
  } while (position >= count_);
  return position;
}

std::optional<VariantId> RandomDraws::next_by_scanning() {
  for (std::uint64_t misses = 0; position_ < count_; ++misses) {
    is_sparse_ = misses == most_misses && count_ > most_scanned_whole;
    if (is_sparse_) break;
    const std::uint64_t place = shuffled(position_++);
    const VariantId id =
        space_->listed() != nullptr ? (*space_->listed())[place] : range_.first + place;
    if (constraints_->allows(id)) return id;
  }
  return std::nullopt;
}

// For spaces in which random draws hardly ever meet all requirements: repeatedly redraws a
// parameter that the first unmet requirement reads.
std::optional<VariantId> RandomDraws::next_by_repair() {
  const auto anywhere = [&] { return range_.first + random_() % (range_.end - range_.first); };
  VariantId id = anywhere();
  const Formula* unmet = nullptr;
  std::vector<std::size_t> suspects;
  for (int step = 1; step <= most_repairs; ++step) {
    const Formula* now_unmet = constraints_->first_unmet(id);
    if (now_unmet == nullptr && !drawn_.contains(id)) return id;
    const std::size_t implementation = space_->implementation_of(id);
    const auto& parameters = space_->kernel().implementations[implementation].parameters;
    if (std::exchange(unmet, now_unmet) != now_unmet) {
      suspects.clear();
      for (std::size_t i = 0; i < parameters.size() && unmet != nullptr; ++i) {
        if (unmet->reads(parameters[i].name)) suspects.push_back(i);
      }
    }
    if (suspects.empty() || step % repairs_per_start == 0) {
      throw_if_interrupted();
      id = anywhere();
      continue;
    }
    Coordinates coordinates = space_->coordinates(id);
    const std::size_t changed = suspects[random_() % suspects.size()];
    coordinates[changed] = random_() % parameters[changed].values.size();
    const VariantId moved = space_->id_at(implementation, coordinates);
    // Requirements are stored in order in one array. A lower address means that the move broke an
    // earlier one.
    const Formula* after = constraints_->first_unmet(moved);
    if (after == nullptr || after >= unmet) id = moved;
  }
  is_sparse_ = false;
  position_ = count_;
  return std::nullopt;
}

std::optional<VariantId> RandomDraws::next() {
  std::optional<VariantId> id = is_sparse_ ? std::nullopt : next_by_scanning();
  if (is_sparse_) id = next_by_repair();
  if (id) drawn_.insert(*id);
  return id;
}

}  // namespace ksweep
