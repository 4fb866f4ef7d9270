#include "support/suggest.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <numeric>

namespace ksweep {
namespace {

int lower(char c) { return std::tolower(static_cast<unsigned char>(c)); }

// Edit distance that ignores case and counts a swap of neighbours as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = lower(a[i - 1]) == lower(b[j - 1]) ? 0 : 1;
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
    before.swap(last);
    last.swap(row);
  }
  return last.back();
}

}  // namespace

const std::string* nearest_name(std::string_view name, const Strings& known) {
  constexpr std::size_t longest_compared = 64;
  name = name.substr(0, longest_compared);
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(1, (name.size() + 1) / 3) + 1;
  for (const std::string& candidate : known) {
    const auto distance =
        edit_distance(name, std::string_view(candidate).substr(0, longest_compared));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest;
}

std::string suggest(std::string_view name, const Strings& known) {
  if (const std::string* nearest = nearest_name(name, known))
    return fmt::format("did you mean \"{}\"?", *nearest);
  if (known.empty()) return "none is defined";
  return "use one of: " + shorten(join(known), 400);
}

}  // namespace ksweep
