#pragma once

#include <array>

#include "support/enum_names.hpp"
#include "support/location.hpp"
#include "support/suggest.hpp"

namespace ksweep {

enum class CounterSet { memory, compute, occupancy, stalls, all, none };

template <>
struct EnumNames<CounterSet> {
  static constexpr std::array names = {"memory", "compute", "occupancy", "stalls", "all", "none"};
};

/// Adds the sets and metrics of a list with commas; "none" empties `words`. Only the device's
/// catalogue can vouch for a metric, so this refuses just what cannot be one.
inline void add_counter_words(std::string_view list, const Location& where, Strings& words) {
  for (const std::string& item : split(list, ',')) {
    const std::string word(trim(item));
    const auto set = enum_named<CounterSet>(word);
    if (!set && word.find("__") == std::string::npos) {
      where.fail("unknown counters \"{}\"; {} (`ksweep counters` lists the metrics)",
                 shorten(word, 80), suggest(word, names_of<CounterSet>()));
    }
    set == CounterSet::none ? words.clear() : words.push_back(word);
  }
}

}  // namespace ksweep
