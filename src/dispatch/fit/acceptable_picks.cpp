#include "dispatch/fit/acceptable_picks.hpp"

#include <algorithm>

namespace ksweep {

AcceptablePicks::AcceptablePicks(const TimingMatrix& matrix, std::vector<Positions> good)
    : good_(std::move(good)) {
  std::set<std::size_t> anywhere;
  for (const Positions& variants : good_) anywhere.insert(variants.begin(), variants.end());
  contenders_.assign(anywhere.begin(), anywhere.end());
  good_bits_.assign(good_.size(), Bits(contenders_.size() / 64 + 1));
  harmless_bits_ = good_bits_;
  for (std::size_t shape = 0; shape < good_.size(); ++shape) {
    for (std::size_t i = 0; i < contenders_.size(); ++i) {
      const std::uint64_t bit = 1ULL << (i % 64);
      const bool serves = is_good(shape, contenders_[i]);
      if (serves) good_bits_[shape][i / 64] |= bit;
      if (serves || !matrix.allows(shape, contenders_[i])) harmless_bits_[shape][i / 64] |= bit;
    }
  }
}

bool AcceptablePicks::is_good(std::size_t shape, std::size_t variant) const {
  return std::binary_search(good_[shape].begin(), good_[shape].end(), variant);
}

AcceptablePicks::Bits AcceptablePicks::harmless_at_all(std::span<const std::size_t> shapes) const {
  Bits all(contenders_.size() / 64 + 1, ~0ULL);
  for (const std::size_t shape : shapes) {
    for (std::size_t word = 0; word < all.size(); ++word) all[word] &= harmless_bits_[shape][word];
  }
  return all;
}

// Whether one ordered list of picks serves all the shapes. A greedy search is exact here: adding a
// variant that is acceptable wherever it applies never rules out a later one.
bool AcceptablePicks::can_share_a_rule(std::span<const std::size_t> shapes) const {
  Positions left(shapes.begin(), shapes.end());
  for (bool has_served = true; has_served && !left.empty();) {
    const Bits harmless = harmless_at_all(left);
    has_served = 0 < std::erase_if(left, [&](std::size_t shape) {
                   for (std::size_t word = 0; word < harmless.size(); ++word) {
                     if ((harmless[word] & good_bits_[shape][word]) != 0) return true;
                   }
                   return false;
                 });
  }
  return std::all_of(left.begin(), left.end(),
                     [&](std::size_t shape) { return good_[shape].empty(); });
}

Positions AcceptablePicks::leaders(std::span<const std::size_t> shapes) const {
  const Bits harmless = harmless_at_all(shapes);
  Bits useful(harmless.size());
  for (const std::size_t shape : shapes) {
    for (std::size_t word = 0; word < useful.size(); ++word)
      useful[word] |= good_bits_[shape][word] & harmless[word];
  }
  Positions found;
  for (std::size_t i = 0; i < contenders_.size(); ++i) {
    if ((useful[i / 64] >> (i % 64) & 1) != 0) found.push_back(contenders_[i]);
  }
  return found;
}

}  // namespace ksweep
