#pragma once

#include "model/target.hpp"
#include "space/space.hpp"
#include "tune/options.hpp"
#include "tune/probe_shapes.hpp"
#include "tune/shortlist.hpp"

namespace ksweep {

/// One round of certification: which variants to certify at each shape, and what came of it. A
/// failure or a hazard changes what a table would pick, and so calls for another round.
class CertificationRound {
 public:
  CertificationRound(Results& results, const Space& space, const DeviceFacts& device,
                     const TuneOptions& options, Shortlist list);

  /// Without the variants that have failed meanwhile.
  std::vector<CertifyOrder> orders_at(std::size_t shape) const;
  void note(std::size_t shape, std::span<const CertifyOrder> orders,
            std::span<const Certificate> certificates);

  /// Has the sanitizer look at every certified variant.
  void sanitize(Target& target);

  /// Words the warnings. True when another round is needed.
  bool finish();

 private:
  /// One build of one variant, with the shapes at which it passed.
  struct VariantBuild {
    Candidate candidate;
    std::vector<std::size_t> shapes{};
    bool is_certified = false;
    double best_ratio = 1e300;  ///< The least of its times over the fastest.
  };

  void find_builds();
  void plan(const TuneOptions& options, Shortlist list);
  VariantResult& result_of(std::size_t shape, VariantId id);
  void note_findings(std::size_t shape, const Candidate& candidate, const Certificate& certificate);

  Results* results_;
  const Space* space_;
  ProbeShapes probe_shapes_;
  std::vector<VariantBuild> builds_;  // The likeliest to win first.
  std::vector<std::map<VariantId, std::size_t>>
      positions_;                                  // By shape: of the variants that passed.
  std::vector<std::vector<CertifyOrder>> orders_;  // By shape.
  std::set<VariantId> failed_;
  bool has_new_hazard_ = false;
  // By shape and kind of warning: each variant's name, with its own words.
  std::map<std::pair<std::size_t, std::string>, std::map<std::string, std::string>> warned_;
};

/// A variant that failed certification at one shape is wrong at all of them: such faults come and
/// go. Returns the shapes that changed. One whose winner failed is left without any.
std::vector<std::size_t> spread_failures(Results& results);

}  // namespace ksweep
