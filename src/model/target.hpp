#pragma once

#include <span>

#include "model/build_counts.hpp"
#include "model/certificate.hpp"
#include "model/device_facts.hpp"
#include "model/results.hpp"
#include "support/time_ledger.hpp"

namespace ksweep {

struct Preparation {
  std::optional<std::string> skipped{};  ///< Why the shape cannot run here.
  Strings warnings{};
  Bindings yields{};
};

struct Verdict {
  Outcome outcome{};
  std::vector<BuildRecord> builds{};
  std::vector<Geometry> launches{};
  std::optional<Estimate> recorded_time{};  ///< A variant that has one is never sampled.
  std::optional<double> screen_us{};        ///< How long the launch that verified it took.
};

/// What the time of a verifying launch is good for.
enum class Screening {
  none,
  sample,    ///< It is taken as any sample is.
  estimate,  ///< It is taken another way, and differs from a sample by about a constant.
};

struct SampleOrder {
  const Candidate* candidate;
  std::size_t count;
};

struct Samples {
  Outcome outcome{};  ///< A variant can still crash or hang while it is timed.
  std::vector<double> times_us{};
  std::size_t voided = 0;
};

struct Observations {
  Strings warnings{};
  std::optional<Noise> noise{};
};

struct CountOrder {
  Shape shape;
  std::vector<Candidate> candidates;  ///< They have passed at that shape.
};

struct Counted {
  std::vector<Counters> counters{};  ///< One per candidate, order by order, up to any problem.
  std::string problem{};             ///< With its fix.
};

/// Where variants run. A variant's failure is an outcome, never an exception.
class Target {
 public:
  virtual ~Target() = default;

  virtual const DeviceFacts& facts() const = 0;

  /// Complete once a shape was prepared.
  virtual Environment environment() const = 0;

  /// The same, with the compilers that this kernel's programs need.
  virtual Environment environment_for(const Kernel& /*kernel*/) const { return environment(); }

  /// Changes with any source or header of the kernel.
  virtual std::string source_digest(const Kernel& kernel) = 0;

  /// Says what is coming, so that it is built while other work goes on. Throws InputError for an
  /// expression that fails at this shape.
  virtual void expect(const Kernel& kernel, const Shape& shape,
                      std::span<const Candidate> candidates) = 0;

  /// Makes the inputs and the expected outputs. Throws InputError when the reference fails.
  virtual Preparation prepare(const Kernel& kernel, const Shape& shape) = 0;

  /// One verdict per candidate, at the prepared shape.
  virtual std::vector<Verdict> verify(std::span<const Candidate> candidates) = 0;

  virtual Screening screening() const { return Screening::none; }

  /// As `verify`, but with `screen_us` where a launch can give it.
  virtual std::vector<Verdict> screen(std::span<const Candidate> candidates) {
    return verify(candidates);
  }

  /// Times verified candidates, interleaved.
  virtual std::vector<Samples> sample(std::span<const SampleOrder> orders) = 0;

  /// Launches and checks one candidate at the prepared shape, for a tool that watches this process.
  virtual Verdict launch_once(const Candidate& candidate) { return verify({&candidate, 1})[0]; }

  /// Nothing where the target cannot see its variants' buffers, and so cannot certify them.
  virtual std::optional<CertificationSummary> certification() const { return std::nullopt; }

  /// One certificate per order, of candidates that have passed at this shape. It undoes `prepare`.
  virtual std::vector<Certificate> certify(const Shape& /*shape*/,
                                           std::span<const CertifyOrder> orders) {
    return std::vector<Certificate>(orders.size());
  }

  /// One certificate for each of `orders`. If the sanitizer has to start, it also does some of
  /// `spare`, so that a later run with other winners finds their verdicts cached.
  virtual std::vector<Certificate> sanitize(std::span<const SanitizeOrder> orders,
                                            std::span<const SanitizeOrder> /*spare*/) {
    return std::vector<Certificate>(orders.size());
  }

  /// What timing has brought to light since the last call.
  virtual Observations take_observations() = 0;

  /// How far its builds have come. Safe to call from any thread.
  virtual BuildCounts build_counts() const { return {}; }
  virtual Strings build_warnings() const { return {}; }

  /// Where a sample costs far more than its time shows, the most that a variant should get. Else 0.
  virtual std::size_t most_samples() const { return 0; }

  /// Nothing more will run. Its processes start to end, which takes a GPU's a tenth of a second.
  virtual void finish() {}

  /// Ends its processes, which would not outlive the thread that started them.
  virtual void leave_thread() {}

  /// For when all timing is over. This and `count` undo `prepare`. Nothing where the target has no
  /// ceilings; throws MachineError where they cannot be measured now.
  virtual std::optional<Ceilings> ceilings() { return std::nullopt; }

  /// Reads hardware counters.
  virtual Counted count(std::span<const CountOrder> /*orders*/, const Strings& /*words*/) {
    return {.problem = "only the cuda target has them; leave --counters out"};
  }
};

/// One more device of a sweep, which takes whole shapes from the same queue.
struct DeviceSlot {
  Target* target;
  TimeLedger* ledger;
};

}  // namespace ksweep
