#include "results/kernel_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace ksweep {
namespace {

struct NameParts {
  std::string function;
  Strings words{};  // All others, each once.
};

NameParts parts_of(std::string name) {
  constexpr std::string_view unnamed = "(anonymous namespace)";
  for (auto at = name.find(unnamed); at != std::string::npos; at = name.find(unnamed))
    name.erase(at, unnamed.size());
  const std::size_t end = std::min(name.find_first_of("<("), name.size());
  const std::size_t start = end == 0 ? 0 : name.find_last_of(": ", end - 1) + 1;
  NameParts parts{name.substr(start, end - start)};
  name.replace(start, end - start, " ");
  std::replace_if(name.begin(), name.end(), std::not_fn(is_identifier_part), ' ');
  for (const std::string& word : split(name, ' ')) {
    if (!word.empty() && !contains(parts.words, word)) parts.words.push_back(word);
  }
  return parts;
}

// Takes the rarest word until no other name has all that were taken.
Strings telling_words(const NameParts& own, std::vector<const NameParts*> others) {
  std::set<std::string> taken;
  while (!others.empty()) {
    const auto sharers = [&](const std::string& word) {
      return std::count_if(others.begin(), others.end(),
                           [&](const NameParts* other) { return contains(other->words, word); });
    };
    const auto rarest = std::min_element(
        own.words.begin(), own.words.end(),
        [&](const std::string& a, const std::string& b) { return sharers(a) < sharers(b); });
    if (rarest == own.words.end() || sharers(*rarest) == std::ssize(others)) break;
    taken.insert(*rarest);
    std::erase_if(others, [&](const NameParts* other) { return !contains(other->words, *rarest); });
  }
  Strings words = own.words;
  std::erase_if(words, [&](const std::string& word) { return !taken.contains(word); });
  return words;
}

}  // namespace

Strings distinct_short_names(const Strings& names) {
  std::vector<NameParts> all;
  for (const std::string& name : names) all.push_back(parts_of(name));
  Strings short_names;
  std::map<std::string, int> uses;
  for (const NameParts& own : all) {
    std::vector<const NameParts*> others;
    for (const NameParts& other : all) {
      if (&other != &own && other.function == own.function) others.push_back(&other);
    }
    const Strings words = telling_words(own, others);
    std::string name = own.function + (words.empty() ? "" : "<…" + join(words) + "…>");
    if (const int use = ++uses[name]; use > 1) name += fmt::format(" #{}", use);
    short_names.push_back(std::move(name));
  }
  return short_names;
}

}  // namespace ksweep
