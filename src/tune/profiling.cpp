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

// Returns the problem, if there is one.
std::string count_at(ShapeResult& shape, const Space& space, Target& target,
                     const CounterOptions& options) {
  const Destinations destinations = destinations_of(shape, space, options.top);
  std::vector<Candidate> candidates;
  for (const auto& destination : destinations)
    candidates.push_back(space.candidate(destination.first));
  try {
    const Counted counted = target.count(shape.shape, candidates, options.words);
    for (std::size_t i = 0; i < counted.counters.size(); ++i) {
      for (Counters* place : destinations.at(candidates[i].id)) *place = counted.counters[i];
    }
    return counted.problem;
  } catch (const Error& error) {
    return error.what();
  }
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

  const Space space(kernel);
  std::string problem;
  for (ShapeResult* shape : won) {
    throw_if_interrupted();
    // Once the profiler has refused one shape, it would refuse the others too.
    if (!options.words.empty() && problem.empty()) {
      progress.begin_counting(shape->shape);
      problem = count_at(*shape, space, target, options);
    }
    if (!problem.empty()) shape->warnings.push_back("no counters: " + problem);
    if (!results.environment.ceilings) continue;
    const double written =
        written_share(kernel, program_scope(kernel, shape->shape, target.facts(), 0));
    for (auto* finalist : {&shape->winner, &shape->baseline}) {
      if (*finalist)
        (*finalist)->explanation = explain(**finalist, *shape, results.environment, written);
    }
  }
  return problem.empty();
}

}  // namespace ksweep
