#include "tune/profiling.hpp"

#include <algorithm>

#include "model/plan_buffers.hpp"
#include "results/explanation.hpp"
#include "space/space.hpp"
#include "support/signals.hpp"

namespace ksweep {
namespace {

// Each variant once, with every place where its counters go.
using Destinations = std::map<VariantId, std::vector<Counters*>>;

Destinations destinations_of(ShapeResult& shape, const Space& space, std::size_t top) {
  Destinations destinations;
  for (auto* finalist : {&shape.winner, &shape.baseline}) {
    if (*finalist)
      destinations[space.find((*finalist)->name).value()].push_back(&(*finalist)->counters);
  }
  std::multimap<double, VariantResult*> by_time;
  for (VariantResult& variant : shape.variants) {
    if (variant.time) by_time.emplace(variant.time->median, &variant);
  }
  for (auto one = by_time.begin(); one != by_time.end() && top > 0; ++one, --top)
    destinations[space.find(one->second->name).value()].push_back(&one->second->counters);
  return destinations;
}

// False when there was a problem, of which each shape that it left without counters warns.
bool count_at(const std::vector<ShapeResult*>& shapes, const Space& space, Target& target,
              const CounterOptions& options) {
  std::vector<Destinations> destinations;
  std::vector<CountOrder> orders;
  for (ShapeResult* shape : shapes) {
    CountOrder& order = orders.emplace_back(CountOrder{shape->shape, {}});
    for (const auto& destination :
         destinations.emplace_back(destinations_of(*shape, space, options.top)))
      order.candidates.push_back(space.candidate(destination.first));
  }
  Counted counted;
  try {
    counted = target.count(orders, options.words);
  } catch (const Error& error) {
    counted.problem = error.what();
  }
  auto next = counted.counters.begin();
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (next == counted.counters.end()) {
      shapes[i]->warnings.push_back("no counters: " + counted.problem);
      continue;
    }
    for (const auto& destination : destinations[i]) {
      for (Counters* place : destination.second) *place = *next;
      ++next;
    }
  }
  return counted.problem.empty();
}

double written_share(const Kernel& kernel, const Scope& shape) {
  std::vector<BufferPlan> buffers = plan_buffers(kernel, shape);
  const double all = total_bytes(buffers);
  std::erase_if(buffers, [](const BufferPlan& buffer) { return buffer.role == Role::in; });
  return all > 0 ? total_bytes(buffers) / all : 0;
}

}  // namespace

bool profile_results(Results& results, const Kernel& kernel, Target& target,
                     const CounterOptions& options, Progress& progress) {
  std::vector<ShapeResult*> won;
  for (ShapeResult& shape : results.shapes) {
    if (shape.winner) won.push_back(&shape);
  }
  if (won.empty()) return true;
  try {
    results.environment.ceilings = target.ceilings();
  } catch (const Error& error) {
    won[0]->warnings.push_back(fmt::format("no ceilings: {}", error.what()));
  }

  throw_if_interrupted();
  if (!options.words.empty()) progress.begin_counting();
  const bool has_counters = options.words.empty() || count_at(won, Space(kernel), target, options);
  for (ShapeResult* shape : won) {
    if (!results.environment.ceilings) continue;
    const double written =
        written_share(kernel, program_scope(kernel, shape->shape, target.facts(), 0));
    for (auto* finalist : {&shape->winner, &shape->baseline}) {
      if (*finalist)
        (*finalist)->explanation = explain(**finalist, *shape, results.environment, written);
    }
  }
  return has_counters;
}

}  // namespace ksweep
