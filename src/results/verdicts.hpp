#pragma once

#include "model/results.hpp"

// The sentences in which a run and its report sum up.
namespace ksweep {

/// The variant at a shape, whatever the order of its parameters. Null where it is not listed.
const VariantResult* find_in_any_order(const ShapeResult& shape, const VariantName& name);

/// How many of the picks have no time.
std::size_t failed_picks(const Validation& validation);

/// "3 of 20 picks FAIL; at the others, mean regret 0.41% (0.20% to 0.65%), 95th percentile ..."
std::string regret_text(const Validation& validation);

/// "table.json at 20 unseen shapes: mean regret ...; passes the limit of 3%"
std::string validation_verdict(const Validation& validation);

/// "1.14x, the geometric mean at 12 shapes (1.00x to 1.52x)": the winners' gain over the baseline.
/// Where shapes were held out, only those count: the others crowd where the winner is in doubt.
/// Nothing where no baseline was timed.
std::optional<std::string> winners_gain(const Results& results);

/// The same for the picks of a validation at the results' shapes.
std::optional<std::string> picks_gain(const Results& results, const Validation& validation);

/// "the baseline", with its file's name where it has one.
std::string baseline_name(const Results& results);

/// Both gains as lines, where the results have them.
Strings gain_lines(const Results& results);

}  // namespace ksweep
