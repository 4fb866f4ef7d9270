#pragma once

#include "compare/comparison.hpp"
#include "report/standings.hpp"
#include "report/svg.hpp"

// Each gives no figure where it would have too few points to say anything.
namespace ksweep {

using Figures = std::vector<Figure>;

inline Figures joined_figures(std::initializer_list<Figures> parts) {
  Figures all;
  for (const Figures& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Time against each axis that varies, at a few settings of the others.
Figures time_plots(const Standings& standings);

/// The best variants row by row, and the rest in bands.
Figures heat_map(const Standings& standings);

/// For each parameter: how close the best and the median variant with each value come to the
/// winner.
struct ParameterEffects {
  Figures plots;
  std::vector<Strings> rows;  ///< For parameters of two values; the first row is the heading.
};

ParameterEffects parameter_effects(const Standings& standings);

Figures roofline(const Standings& standings);

Figures ratio_plot(const Comparison& comparison);

/// The winners' times over revisions, oldest first, relative to each shape's first.
Figures history_plot(const std::vector<const Results*>& runs);

/// The same as a sentence, from the first revision to the last.
std::string history_text(const std::vector<const Results*>& runs);

/// The commit, or else the digest of the sources.
std::string revision_of(const Results& results);

}  // namespace ksweep
