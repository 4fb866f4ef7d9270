#include "compare/paired_test.hpp"

#include <algorithm>

#include "stats/tick.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

// Each look at the interval is another chance to be wrong, so they share the shape's alpha.
constexpr std::size_t first_blocks = 8;
constexpr int most_looks = 6;
constexpr double most_launch_us = 3e6;  // Both sides together, after the first look.

constexpr double block_us = 2e4;
constexpr double most_samples_per_block = 8;
constexpr double most_coarse_samples_per_block = 64;  // Fewer could all fall on one tick.

bool is_settled(const Ratio& ratio, const PairedTestRules& rules) {
  const bool is_gate_open =
      rules.fail_above && ratio.low <= 1 + *rules.fail_above && ratio.high > 1 + *rules.fail_above;
  return change_of(ratio, rules.margin) != Change::unsure && !is_gate_open;
}

// No interval is narrower than a tick. True when that is all that holds it open.
bool widen_to_a_tick(Ratio& ratio, double tick_us) {
  const double longer_us = std::max(ratio.a_us, ratio.b_us);
  const double factor = 1 + resolution_us(tick_us, longer_us) / 2 / longer_us;
  if (ratio.high > ratio.value() * factor) return false;
  ratio.low = ratio.value() / factor;
  ratio.high = ratio.value() * factor;
  return true;
}

void add_blocks(const std::vector<double>& a, const std::vector<double>& b, std::size_t size,
                double tick_us, std::vector<Block>& blocks) {
  // Each side is cut into the same number of blocks, so that a few void samples do not shift one
  // against the other.
  const std::size_t count = std::min(a.size(), b.size()) / size;
  const auto part = [&](const std::vector<double>& times, std::size_t i) {
    const std::vector<double> block(times.data() + i * times.size() / count,
                                    times.data() + (i + 1) * times.size() / count);
    return is_coarse(tick_us, median(block)) ? mean_of_ticks(block, tick_us).mean
                                             : middle_mean(block);
  };
  for (std::size_t i = 0; i < count; ++i) blocks.push_back({part(a, i), part(b, i)});
}

}  // namespace

PairedTestResult paired_test(Target& target, const std::array<Candidate, 2>& sides, double rough_us,
                             const PairedTestRules& rules) {
  // Where samples are costly (whole commands), a block is one sample, and a side gets four times as
  // many as in a race.
  const std::size_t most_samples = 4 * target.most_samples();
  const double largest_block =
      is_coarse(rules.tick_us, rough_us) ? most_coarse_samples_per_block : most_samples_per_block;
  const auto block_size = static_cast<std::size_t>(
      std::clamp(block_us / rough_us, 1.0, most_samples > 0 ? 1 : largest_block));
  PairedTestResult result;
  std::vector<Block> blocks;
  for (int look = 0; look < most_looks; ++look) {
    const std::size_t count = std::max(first_blocks, blocks.size()) * block_size;
    const bool is_too_many =
        most_samples > 0
            ? result.samples + count > most_samples
            : 2 * rough_us * static_cast<double>(result.samples + count) > most_launch_us;
    if (look > 0 && is_too_many) break;
    const std::array<SampleOrder, 2> orders = {{{&sides.front(), count}, {&sides.back(), count}}};
    const std::vector<Samples> taken = target.sample(orders);
    if (!taken[0].outcome.ok() || !taken[1].outcome.ok())
      return {.outcomes = {taken[0].outcome, taken[1].outcome}};
    add_blocks(taken[0].times_us, taken[1].times_us, block_size, rules.tick_us, blocks);
    result.samples = blocks.size() * block_size;
    if (blocks.size() < first_blocks / 2) continue;
    result.ratio = ratio_of_blocks(blocks, rules.alpha / most_looks);
    if (widen_to_a_tick(*result.ratio, rules.tick_us) || is_settled(*result.ratio, rules)) break;
  }
  if (!result.ratio)
    throw MachineError(
        "the timer gave too few sound records; close other profilers, or try another --timer");
  return result;
}

}  // namespace ksweep
