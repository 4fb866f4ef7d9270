#pragma once

#include <unordered_map>

#include "model/target.hpp"
#include "results/import/recording.hpp"
#include "space/space.hpp"

namespace ksweep {

/// Answers from a recording, and runs nothing.
class ReplayTarget : public Target {
 public:
  /// Throws InputError when the recording's space is past the limit.
  explicit ReplayTarget(Recording recording);

  /// One shape and one implementation, whose space holds just the recorded variants.
  const Sweep& sweep() const { return sweep_; }

  const DeviceFacts& facts() const override { return facts_; }
  Environment environment() const override;
  std::string source_digest(const Kernel& /*kernel*/) override { return recording_.digest; }
  void expect(const Kernel& /*kernel*/, const Shape& /*shape*/,
              std::span<const Candidate> /*candidates*/) override {}
  Preparation prepare(const Kernel& /*kernel*/, const Shape& /*shape*/) override { return {}; }
  std::vector<Verdict> verify(std::span<const Candidate> candidates) override;
  std::vector<Samples> sample(std::span<const SampleOrder> orders) override;
  Observations take_observations() override { return {}; }

 private:
  Recording recording_;
  Sweep sweep_;
  DeviceFacts facts_;
  std::unordered_map<VariantId, const RecordedVariant*> by_id_;
};

}  // namespace ksweep
