#pragma once

#include "dispatch/fit/regression.hpp"

namespace ksweep {

/// How much an error in a variant's time matters where it has this regret.
double attention_at(double regret);

/// How much a shape counts in a regression.
double shape_attention(const RegretMatrix& matrix, std::size_t shape);

/// Only ratios between variants matter, so each shape has a `level`: a factor near 1 on all of its
/// times. This moves the error that the variants share, `errors` over `weights`, into it.
void relevel(const Positions& shapes, const std::vector<double>& errors,
             const std::vector<double>& weights, std::vector<double>& level);

/// For each group, the terms that explain the most of its variants' times at these shapes.
std::vector<std::vector<ProductTerm>> search_terms(const RegretMatrix& matrix,
                                                   const std::vector<VariantGroup>& groups,
                                                   const Positions& shapes);

}  // namespace ksweep
