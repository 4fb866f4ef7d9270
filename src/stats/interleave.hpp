#pragma once

#include <algorithm>
#include <random>
#include <vector>

namespace ksweep {

/// Spreads each order's samples evenly over the whole run, in random turns, so that drift falls on
/// all alike.
inline std::vector<std::size_t> interleave(const std::vector<std::size_t>& counts,
                                           std::mt19937_64& random) {
  std::vector<std::pair<double, std::size_t>> turns;
  std::uniform_real_distribution<double> jitter;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    for (std::size_t k = 0; k < counts[i]; ++k) {
      turns.emplace_back((static_cast<double>(k) + jitter(random)) / static_cast<double>(counts[i]),
                         i);
    }
  }
  std::sort(turns.begin(), turns.end());
  std::vector<std::size_t> order;
  order.reserve(turns.size());
  for (const auto& turn : turns) order.push_back(turn.second);
  return order;
}

}  // namespace ksweep
