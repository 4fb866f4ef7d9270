#pragma once

#include <functional>

#include "config/sweep.hpp"
#include "config/vocabulary.hpp"
#include "model/target.hpp"

// Kernels and a target that exist only as numbers. The microbenchmarks use them too.
namespace ksweep::test {

/// One implementation, "grid", whose parameters P0, P1, ... count from 0 below their sizes.
inline Kernel grid_kernel(const std::vector<std::size_t>& sizes, const Strings& requirements = {}) {
  Kernel kernel;
  kernel.name = "synthetic";
  Implementation& grid = kernel.implementations.emplace_back();
  grid.name = "grid";
  Vocabulary names;
  names.provide("n");
  for (const std::size_t size : sizes) {
    Parameter& parameter = grid.parameters.emplace_back();
    parameter.name = "P" + std::to_string(grid.parameters.size() - 1);
    for (std::size_t i = 0; i < size; ++i)
      parameter.values.emplace_back(static_cast<std::int64_t>(i));
    names.provide(parameter.name);
  }
  for (const std::string& text : requirements) grid.requirements.push_back(names.parse(text, {}));
  return kernel;
}

/// The axis n counts from 0 below `shapes`.
inline Sweep synthetic_sweep(Kernel kernel, std::int64_t shapes) {
  Sweep sweep{"synthetic.json", std::move(kernel), {}};
  for (std::int64_t n = 0; n < shapes; ++n) sweep.shapes.push_back({{"n", n}});
  return sweep;
}

/// Every variant passes, and takes the time that a function gives.
class SyntheticTarget : public Target {
 public:
  using TimeOf = std::function<double(std::int64_t n, const Candidate&)>;

  explicit SyntheticTarget(TimeOf time_of) : time_of_(std::move(time_of)) {}

  const DeviceFacts& facts() const override { return facts_; }
  Environment environment() const override { return {"synthetic", "none", "none", "warm", 0.001}; }
  std::string source_digest(const Kernel& /*kernel*/) override { return ""; }
  void expect(const Kernel& /*kernel*/, const Shape& /*shape*/,
              std::span<const Candidate> /*candidates*/) override {}
  Observations take_observations() override { return {}; }

  Preparation prepare(const Kernel& /*kernel*/, const Shape& shape) override {
    n_ = std::get<std::int64_t>(shape[0].value);
    return {};
  }

  std::vector<Verdict> verify(std::span<const Candidate> candidates) override {
    return std::vector<Verdict>(candidates.size());
  }

  std::vector<Samples> sample(std::span<const SampleOrder> orders) override {
    std::vector<Samples> samples;
    for (const auto& [candidate, count] : orders) {
      samples.push_back({.times_us = std::vector<double>(count, time_of_(n_, *candidate))});
    }
    return samples;
  }

 private:
  TimeOf time_of_;
  DeviceFacts facts_;
  std::int64_t n_ = 0;
};

}  // namespace ksweep::test
