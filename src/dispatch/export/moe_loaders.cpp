#include "dispatch/export/moe_loaders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "expr/evaluate.hpp"

namespace ksweep {
namespace {

// The engines' own files span 1 to 4096 tokens, and a prefill may be longer still.
constexpr std::int64_t usual_last_entry = 4096;
constexpr std::int64_t long_prefill = 8192;
constexpr std::int64_t widest_usual_step = 4;

constexpr std::string_view down_ending = "_down.json";

MoeEntries::const_iterator nearest_entry(const MoeEntries& entries, std::int64_t tokens) {
  const auto above = entries.lower_bound(tokens);
  if (above == entries.begin()) return above;
  const auto below = std::prev(above);
  return above == entries.end() || tokens - below->first <= above->first - tokens ? below : above;
}

std::string unmeasured_batches(MoeEngine engine, const MoeEntries& entries) {
  std::vector<std::int64_t> batches;
  if (entries.begin()->first > 1) batches.push_back(1);
  for (auto high = std::next(entries.begin()); high != entries.end(); ++high) {
    const std::int64_t low = std::prev(high)->first;
    if (high->first > widest_usual_step * low) batches.push_back((low + high->first) / 2);
  }
  if (entries.rbegin()->first < usual_last_entry) batches.push_back(long_prefill);
  Strings answers;
  for (const std::int64_t tokens : batches)
    answers.push_back(
        fmt::format("M={} gets that of M={}", tokens, nearest_entry(entries, tokens)->first));
  if (answers.empty()) return "";
  return fmt::format(
      "{} takes the nearest entry, however far: {}; sweep the batch sizes that you serve",
      engine_name(engine), join(answers));
}

// Each key of an entry becomes an argument of the kernel or an option of Triton.
std::string unknown_keys(MoeEngine engine, const std::string& name, const MoeEntries& entries) {
  Strings known = {"BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K", "GROUP_SIZE_M",
                   "num_warps",    "num_stages",   "num_ctas",     "maxnreg"};
  if (engine == MoeEngine::vllm) known.emplace_back("SPLIT_K");
  if (engine == MoeEngine::sglang || name.find("dtype=int4_w4a16") == std::string::npos)
    known.emplace_back("USE_TMA");
  std::set<std::string> unknown;
  for (const auto& entry : entries) {
    for (const Binding& parameter : entry.second) {
      if (!contains(known, parameter.name)) unknown.insert(parameter.name);
    }
  }
  if (unknown.empty()) return "";
  return fmt::format("{} passes {} to its kernel, which fails unless your version takes that",
                     engine_name(engine), fmt::join(unknown, ", "));
}

std::string other_block_size(MoeEngine engine, const MoeEntries* main, const MoeEntries& down) {
  if (main == nullptr) {
    return fmt::format(
        "{} runs it with the BLOCK_SIZE_M of its main file, which these results lack; export both "
        "together",
        engine_name(engine));
  }
  // Lookups change only halfway between two entries.
  std::set<std::int64_t> batches;
  for (const MoeEntries* entries : {main, &down}) {
    std::int64_t before = entries->begin()->first;
    for (const auto& entry : *entries) {
      const std::int64_t halfway = (std::exchange(before, entry.first) + entry.first) / 2;
      batches.insert({halfway, halfway + 1});
    }
  }
  for (const std::int64_t tokens : batches) {
    const auto size_in = [&](const MoeEntries& entries) {
      return as_integer(*find_value(nearest_entry(entries, tokens)->second, "BLOCK_SIZE_M"));
    };
    if (size_in(*main) == size_in(down)) continue;
    return fmt::format(
        "at M={}, {} replaces its BLOCK_SIZE_M of {} by the main file's {}; sweep both with the "
        "same batch sizes and variants",
        tokens, engine_name(engine), size_in(down), size_in(*main));
  }
  return "";
}

std::string unread_by_vllm(const std::string& name, const MoeEntries& down) {
  if (name.find("dtype=fp8_w8a8,block_shape=[128,128]") == std::string::npos)
    return "vLLM reads a _down file only for fp8_w8a8 in blocks of 128 x 128";
  const bool all_use_tma = std::all_of(down.begin(), down.end(), [](const auto& entry) {
    const Value* uses = find_value(entry.second, "USE_TMA");
    return uses != nullptr && *uses != Value(false) && *uses != Value(std::int64_t{0});
  });
  return all_use_tma ? "" : "where USE_TMA is not true, vLLM takes the main file's entry instead";
}

}  // namespace

Strings loader_warnings(MoeEngine engine, const MoeFiles& files) {
  std::map<std::string, Strings> names_by_warning;
  for (const auto& [name, entries] : files) {
    Strings found = {unmeasured_batches(engine, entries), unknown_keys(engine, name, entries)};
    if (name.ends_with(down_ending)) {
      const auto main = files.find(name.substr(0, name.size() - down_ending.size()) + ".json");
      found.push_back(
          other_block_size(engine, main == files.end() ? nullptr : &main->second, entries));
      if (engine == MoeEngine::vllm) found.push_back(unread_by_vllm(name, entries));
    }
    for (const std::string& warning : found) {
      if (!warning.empty()) names_by_warning[warning].push_back(name);
    }
  }
  Strings warnings;
  for (const auto& [warning, names] : names_by_warning)
    warnings.push_back(fmt::format("{}: {}", some_of(names, 2), warning));
  return warnings;
}

}  // namespace ksweep
