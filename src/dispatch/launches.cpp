#include "dispatch/launches.hpp"

#include <algorithm>

#include "device/architectures.hpp"
#include "expr/bounds.hpp"
#include "expr/parse.hpp"
#include "expr/print.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

// CUDA's limits, which are the same on every architecture that ksweep runs on.
constexpr Dimensions most_grid_sizes = {INT32_MAX, 65535, 65535};
constexpr Dimensions most_block_sizes = {1024, 1024, 64};
constexpr std::int64_t most_block_threads = 1024;
constexpr std::int64_t warp_threads = 32;

constexpr std::size_t most_entries_told_apart = 16;

std::optional<std::int64_t> device_fact(const Results& results, std::string_view name) {
  const Value* value = find_value(results.environment.facts, name);
  const auto* number = value != nullptr ? std::get_if<std::int64_t>(value) : nullptr;
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

// An entry holds its expressions in braces. Each is replaced by what `replace` gives for it.
std::string rewrite_entry(const std::string& entry, const Results& results,
                          const std::function<std::string(const Expr&)>& replace) {
  const Strings pieces = split(entry, '{');
  std::string text = pieces.at(0);
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const std::size_t end = std::min(pieces[i].rfind('}'), pieces[i].size());
    text += replace(parse_stored(pieces[i].substr(0, end), results));
    text += pieces[i].substr(std::min(end + 1, pieces[i].size()));
  }
  return text;
}

// The condition under which a launch has the entry that it has at this shape.
std::string same_entry_as(const Bindings& shape, const LaunchText& launch, const Results& results) {
  Strings tests;
  rewrite_entry(launch.entry, results, [&](const Expr& part) {
    const Expr value = specialise(part, shape);
    if (value->op == Op::literal)
      tests.push_back(to_text(make_operation(Op::equal, {part, value})));
    return "";
  });
  return tests.empty() ? "true" : join(tests, " && ");
}

// A figure of the compiled function. Where the entry depends on the shape, so may the figure; an
// entry that was never built takes the largest. Nothing where no build is known.
std::optional<std::string> figure_of(std::int64_t Resources::*figure, const LaunchText& launch,
                                     std::size_t position, const std::vector<BuildsAt>& seen,
                                     const Results& results) {
  std::map<std::string, std::int64_t> by_entry;
  std::int64_t largest = 0;
  for (const auto& [shape, builds] : seen) {
    if (position >= builds->size() || !(*builds)[position].resources) continue;
    std::int64_t& value = by_entry[same_entry_as(*shape, launch, results)];
    value = std::max(value, *(*builds)[position].resources.*figure);
    largest = std::max(largest, value);
  }
  if (by_entry.empty()) return std::nullopt;
  std::erase_if(by_entry, [&](const auto& entry) { return entry.second == largest; });
  if (by_entry.size() > most_entries_told_apart) by_entry.clear();
  std::string text = "(";
  for (const auto& [condition, value] : by_entry)
    text += fmt::format("{} ? {} : ", condition, value);
  return fmt::format("{}{})", text, largest);
}

std::string threads_of(const LaunchText& launch) {
  return launch.block.empty() ? "1" : "(" + join(launch.block, ") * (") + ")";
}

bool reads_only(const Expr& formula, const Bindings& axes) {
  const Strings names = names_in(formula);
  return std::all_of(names.begin(), names.end(),
                     [&](const std::string& name) { return find_value(axes, name) != nullptr; });
}

Expr with_occupancy(const Expr& formula, const Expr& blocks_per_sm) {
  return substitute(formula, [&](const std::string& name) {
    return name == blocks_per_sm_name ? blocks_per_sm : nullptr;
  });
}

// Adds each of a variant's limits once, and only if some shape may break it.
class LimitWriter {
 public:
  LimitWriter(TableVariant& variant, const std::vector<BuildsAt>& seen, const Results& results,
              const Bindings& least)
      : variant_(&variant), results_(&results) {
    for (const BuildsAt& one : seen) ran_at_.push_back(scope_of(*one.shape));
    for (const auto& [name, value] : least) {
      if (const auto* number = std::get_if<std::int64_t>(&value))
        axes_[name] = {std::min<std::int64_t>(*number, 1), INT64_MAX};
    }
  }

  void within(const Expr& size, std::int64_t least, std::int64_t most, bool is_remote = false) {
    if (!reads_only(size, results_->default_shape)) return;
    const Bounds bounds = bounds_of(size, axes_);
    if (bounds.least < least) add(Op::greater_equal, size, least, variant_->require);
    if (bounds.most > most)
      add(Op::less_equal, size, most, is_remote ? variant_->remote_limits : variant_->require);
  }

 private:
  void add(Op relation, const Expr& size, std::int64_t bound, std::vector<Expr>& list) const {
    const Expr limit = make_operation(relation, {size, make_literal(bound)});
    // A launch that ran knows better than a formula.
    if (!std::all_of(ran_at_.begin(), ran_at_.end(),
                     [&](const Scope& shape) { return holds_safely(limit, shape); }))
      return;
    const std::vector<Expr> known = variant_->all_requirements();
    if (std::none_of(known.begin(), known.end(),
                     [&](const Expr& one) { return implies(one, limit); }))
      list.push_back(limit);
  }

  TableVariant* variant_;
  const Results* results_;
  NameBounds axes_;
  std::vector<Scope> ran_at_;
};

}  // namespace

Expr parse_stored(const std::string& text, const Results& results) {
  try {
    return parse_expression(text);
  } catch (const ExprError& error) {
    throw InputError("the results of {}: implementations: `{}`: {}; restore the file",
                     results.kernel, shorten(text, 80), error.what());
  }
}

void for_each_formula(LaunchText& launch, const std::function<void(std::string&)>& visit) {
  for (Strings* sizes : {&launch.grid, &launch.block, &launch.cluster})
    std::for_each(sizes->begin(), sizes->end(), visit);
  for (std::string* text : {&launch.shared_memory, &launch.pdl, &launch.cooperative}) {
    if (!text->empty()) visit(*text);
  }
}

Bindings known_values(const VariantName& name, const Results& results) {
  Bindings known = name.parameters;
  known.insert(known.end(), results.environment.facts.begin(), results.environment.facts.end());
  return known;
}

const ImplementationSummary* implementation_of(const VariantName& name, const Results& results) {
  for (const ImplementationSummary& one : results.implementations) {
    if (one.name == name.implementation) return &one;
  }
  return nullptr;
}

void describe_launches(TableVariant& variant, const std::vector<BuildsAt>& seen,
                       const Results& results) {
  const ImplementationSummary* implementation = implementation_of(variant.name, results);
  if (implementation == nullptr) return;
  const Bindings known = known_values(variant.name, results);
  for (LaunchText launch : implementation->launches) {
    bool reads_occupancy = false;
    for_each_formula(launch, [&](std::string& text) {
      const Expr rest = specialise(parse_stored(text, results), known);
      reads_occupancy |= contains(names_in(rest), blocks_per_sm_name);
      text = to_text(rest);
    });
    launch.entry = rewrite_entry(launch.entry, results, [&](const Expr& part) {
      const Expr value = specialise(part, known);
      return value->op == Op::literal ? to_token(value->value) : "{" + to_text(value) + "}";
    });
    variant.blocks_per_sm.push_back(
        reads_occupancy ? occupancy_of(launch, variant.launches.size(), seen, results) : nullptr);
    variant.launches.push_back(std::move(launch));
  }
}

// Architecture::blocks_per_sm, for a block and shared memory that depend on the shape.
Expr occupancy_of(const LaunchText& launch, std::size_t position, const std::vector<BuildsAt>& seen,
                  const Results& results) {
  const Architecture* gpu = find_architecture(device_fact(results, "device.arch").value_or(0));
  const auto registers = figure_of(&Resources::registers, launch, position, seen, results);
  if (gpu == nullptr || !registers) return nullptr;
  const DeviceInfo device = gpu->device();
  const std::int64_t sm_bytes = gpu->shared_kib_per_sm << 10;
  const std::string by_warps =
      fmt::format("min({}, min({}, {} / round_up({} * max({}, 1), 256) * 4) / ceil_div({}, {}))",
                  gpu->most_blocks_per_sm, gpu->threads_per_sm / warp_threads,
                  device.most_registers_per_block / 4, warp_threads, *registers, threads_of(launch),
                  warp_threads);
  const std::string by_bytes = fmt::format(
      "{} / max(round_up(({}) + ({} + {}), 128), 1)", sm_bytes,
      launch.shared_memory.empty() ? "0" : launch.shared_memory,
      figure_of(&Resources::static_shared_bytes, launch, position, seen, results).value_or("0"),
      sm_bytes - device.facts.max_smem);
  return specialise(parse_stored(fmt::format("min({}, {})", by_warps, by_bytes), results), {});
}

void add_launch_limits(TableVariant& variant, const std::vector<BuildsAt>& seen,
                       const Results& results, const Bindings& least) {
  if (results.environment.target != "cuda") return;
  LimitWriter limits(variant, seen, results, least);
  const auto formula = [&](const std::string& text) {
    return specialise(parse_stored(text, results), {});
  };
  for (std::size_t at = 0; at < variant.launches.size(); ++at) {
    const LaunchText& launch = variant.launches[at];
    // Every launch that works has one block on an SM at least.
    const Expr occupancy = make_operation(
        Op::max,
        {variant.blocks_per_sm[at] ? variant.blocks_per_sm[at] : formula("1"), formula("1")});
    for (std::size_t i = 0; i < std::min(launch.grid.size(), most_grid_sizes.size()); ++i) {
      limits.within(specialise(with_occupancy(formula(launch.grid[i]), occupancy), {}), 1,
                    most_grid_sizes.at(i), i == 0);
    }
    if (launch.block.size() > 1) limits.within(formula(threads_of(launch)), 1, most_block_threads);
    for (std::size_t i = 0; i < std::min(launch.block.size(), most_block_sizes.size()); ++i)
      limits.within(formula(launch.block[i]), 1, most_block_sizes.at(i));
    const auto registers = figure_of(&Resources::registers, launch, at, seen, results);
    if (registers && !launch.block.empty()) {
      // An SM has 64 Ki registers, in four partitions that hand them out 256 at a time.
      limits.within(formula(fmt::format("ceil_div({}, 128) * round_up(32 * {}, 256)",
                                        threads_of(launch), *registers)),
                    INT64_MIN, 16 << 10);
    }
    const auto most_bytes = device_fact(results, "device.max_smem");
    if (launch.shared_memory.empty() || !most_bytes) continue;
    const std::string fixed =
        figure_of(&Resources::static_shared_bytes, launch, at, seen, results).value_or("(0)");
    limits.within(formula(fixed == "(0)" ? launch.shared_memory
                                         : fmt::format("({}) + {}", launch.shared_memory, fixed)),
                  INT64_MIN, *most_bytes);
  }
}

std::optional<GeometryFormulas> geometry_of(const TableVariant& variant, std::size_t launch,
                                            const Bindings& axes) {
  const LaunchText& text = variant.launches.at(launch);
  if (text.grid.empty()) return std::nullopt;
  Strings sizes;
  for (Strings three : {text.grid, text.block, text.cluster}) {
    three.resize(3, "1");
    sizes.insert(sizes.end(), three.begin(), three.end());
  }
  sizes.push_back(text.shared_memory.empty() ? "0" : text.shared_memory);
  for (const std::string& flag : {text.pdl, text.cooperative})
    sizes.push_back(flag.empty() ? "0" : "(" + flag + ") ? 1 : 0");
  const Expr occupancy =
      launch < variant.blocks_per_sm.size() ? variant.blocks_per_sm[launch] : nullptr;
  GeometryFormulas formulas;
  for (std::size_t i = 0; i < formulas.size(); ++i) {
    formulas.at(i) = specialise(with_occupancy(parse_expression(sizes[i]), occupancy), {});
    if (!reads_only(formulas.at(i), axes)) return std::nullopt;
  }
  return formulas;
}

}  // namespace ksweep
