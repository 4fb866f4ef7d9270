#pragma once

#include <random>

#include "dispatch/fit/fit.hpp"

// Results whose times a test chooses.
namespace ksweep::test {

/// A time in µs, or a status other than ok.
using Planted = std::variant<double, Status>;
using Planter = std::function<Planted(const Bindings& shape, std::int64_t variant)>;

std::int64_t axis(const Bindings& shape, const std::string& name);
std::vector<Bindings> grid_of(const std::vector<std::pair<std::string, std::vector<Value>>>& axes);
std::vector<Value> counting(std::int64_t first, std::int64_t last);

/// One implementation, "impl", whose parameter V counts from 0. `require` is applied.
Results planted_results(const std::vector<Bindings>& shapes, std::int64_t variants,
                        const Planter& planter, const Strings& require = {});

/// Over the axes m, n and layout, with requirements, failures and untried variants.
Results random_results(std::mt19937& random);
Bindings random_shape(std::mt19937& random);

/// Over m and n, drawn uniformly in the logarithm from 1 to 4,096. It is on a GPU of 12 SMs, where
/// variant V has tiles of 8 << V % 3 by 16 << V / 3, and its time follows its waves.
Results tiled_results(std::mt19937& random, std::size_t shapes, double noise);
Bindings tiled_shape(std::mt19937& random);
/// Without noise.
double tiled_us(const Bindings& shape, std::int64_t variant);
inline constexpr std::int64_t tiled_variants = 6;

Fitted fit(std::vector<Results> results, const FitOptions& options = {});

/// The V that the first device picks, or -1.
std::int64_t picked(const Table& table, const Bindings& shape);

/// Whether the config's own `require` allows the variant.
bool is_allowed(const Results& results, const Bindings& shape, std::int64_t variant);

}  // namespace ksweep::test
