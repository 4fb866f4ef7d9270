#include "results/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/units.hpp"

namespace ksweep {
namespace {

// Nsight Compute, too, takes a kernel that keeps no unit this busy for latency-bound.
constexpr double busy_share = 0.6;
// Below it, a share is within what the ceiling's own measurement varies by.
constexpr double clearly_above = 1.01;

using Phrases = std::initializer_list<std::pair<const char*, const char*>>;

const Phrases pipes = {{"tensor_pipe_pct", "arithmetic: the tensor pipe is"},
                       {"fma_pipe_pct", "arithmetic: the FMA pipe is"},
                       {"alu_pipe_pct", "arithmetic: the integer and logic pipe is"},
                       {"issue_pct", "arithmetic: the instruction slots are"},
                       {"l1_pipe_pct", "bandwidth of shared memory and L1: their pipe is"}};

const Phrases waits = {{"stall_long_scoreboard_pct", "global memory"},
                       {"stall_short_scoreboard_pct", "shared memory or special functions"},
                       {"stall_barrier_pct", "barriers"},
                       {"stall_membar_pct", "memory fences"},
                       {"stall_wait_pct", "dependent instructions"},
                       {"stall_math_pipe_throttle_pct", "a full math pipe"},
                       {"stall_mio_throttle_pct", "the shared memory queue"},
                       {"stall_lg_throttle_pct", "the load and store queue"},
                       {"stall_gmma_pct", "matrix instructions"},
                       {"stall_no_instruction_pct", "instruction fetches"},
                       {"stall_imc_miss_pct", "constants and arguments"},
                       {"stall_branch_resolving_pct", "branches"},
                       {"stall_drain_pct", "their last stores"},
                       {"stall_sleeping_pct", "sleep"}};

class Explainer {
 public:
  Explainer(const Finalist& finalist, const ShapeResult& shape, const Environment& environment,
            double written_share)
      : finalist_(&finalist), shape_(&shape), environment_(&environment) {
    const Ceilings& most = environment.ceilings.value();
    const bool mostly_reads = written_share < 0.1;
    bandwidth_ = mostly_reads ? most.read_gb_per_s : most.read_write_gb_per_s;
    memory_ = {mostly_reads ? "read" : "read+write",
               rate_of(shape.work_bytes.value_or(dram_bytes().value_or(0)))};

    const double teraflops = shape.teraflops(finalist).value_or(0);
    const auto tensor = counter("tensor_pipe_pct");
    // Compilers also use that pipe to load constants.
    const bool uses_matrix = tensor ? *tensor > 1.5 : teraflops > most.fp32_tflop_per_s;
    lacks_ceiling_ = uses_matrix && most.matrix_tflop_per_s == 0;
    if (lacks_ceiling_) return;
    arithmetic_ = uses_matrix ? Explanation{"matrix", teraflops / most.matrix_tflop_per_s}
                              : Explanation{"fp32", teraflops / most.fp32_tflop_per_s};
  }

  Explanation read() const {
    Explanation result = binding();
    if (result.share == 0) result.ceiling.clear();
    Strings parts = {bound(),     excess_traffic(), spills(),
                     conflicts(), last_wave(),      above_ceiling()};
    std::erase(parts, "");
    result.reading = join(parts, "; ");
    return result;
  }

 private:
  bool memory_binds() const { return memory_.share >= arithmetic_.share; }
  const Explanation& binding() const { return memory_binds() ? memory_ : arithmetic_; }
  double rate_of(double bytes) const { return bytes / finalist_->time.median / 1e3 / bandwidth_; }

  std::optional<double> counter(const char* name) const {
    const auto found = finalist_->counters.find(name);
    return found == finalist_->counters.end() ? std::nullopt : std::optional(found->second);
  }

  std::pair<double, const char*> largest(const Phrases& phrases) const {
    std::pair<double, const char*> best = {0, nullptr};
    for (const auto& [name, phrase] : phrases) {
      if (counter(name).value_or(0) > best.first) best = {std::min(*counter(name), 100.0), phrase};
    }
    return best;
  }

  std::optional<double> dram_bytes() const {
    const auto read = counter("dram_read_bytes");
    if (!read) return std::nullopt;
    return *read + counter("dram_write_bytes").value_or(0);
  }

  double sm_count() const {
    const Value* count = find_value(environment_->facts, "device.sm_count");
    return count == nullptr ? 1 : static_cast<double>(std::get<std::int64_t>(*count));
  }

  std::string bound() const {
    const double traffic = std::max(memory_.share, rate_of(dram_bytes().value_or(0)));
    const auto [busiest, pipe] = largest(pipes);
    if (traffic >= std::max({busy_share, arithmetic_.share, busiest / 100}))
      return busiest < 100 * busy_share
                 ? "bound by bandwidth"
                 : fmt::format("bound by bandwidth, and nearly by {} {:.0f}% busy", pipe, busiest);
    if (busiest >= 100 * busy_share) return fmt::format("bound by {} {:.0f}% busy", pipe, busiest);
    if (arithmetic_.share >= busy_share) return "bound by arithmetic";
    if (lacks_ceiling_ && !counter("tensor_pipe_pct")) {
      return "it uses the tensor cores, whose ceiling is not measured on this GPU; --counters "
             "compute tells how busy they are";
    }

    Strings causes;
    const double floor = environment_->ceilings->empty_kernel_us / finalist_->time.median;
    if (floor >= 0.25)
      causes.push_back(fmt::format("an empty kernel takes {:.0f}% as long", 100 * floor));
    if (const auto [stalled, cause] = largest(waits); cause != nullptr)
      causes.push_back(fmt::format("warps wait {:.0f}% of the time for {}", stalled, cause));
    if (const auto occupancy = counter("achieved_occupancy_pct"))
      causes.push_back(fmt::format("occupancy is {:.0f}%", *occupancy));
    if (!shape_->work_bytes && !dram_bytes()) {
      causes.insert(causes.begin(),
                    "what binds it is unknown without work.bytes in the config, or --counters all");
      return join(causes, "; ");
    }
    if (causes.empty() && !shape_->work_flops && pipe == nullptr)
      return "not bound by bandwidth; work.flops in the config, or --counters all, can tell more";
    if (causes.empty()) return "near no ceiling; --counters all can tell why";
    return "bound by latency: " + join(causes);
  }

  std::string excess_traffic() const {
    // Code and page tables are read too.
    constexpr double unavoidable_bytes = 256 << 10;
    const double stated = shape_->work_bytes.value_or(0);
    const double moved = dram_bytes().value_or(0);
    if (stated <= 0 || moved <= 1.15 * stated + unavoidable_bytes) return "";
    return fmt::format("DRAM traffic is {:.2f} times the stated bytes", moved / stated);
  }

  std::string spills() const {
    std::int64_t spilled = 0;
    if (const VariantResult* variant = shape_->find(finalist_->name)) {
      for (const BuildRecord& build : variant->builds)
        spilled += build.resources.value_or(Resources()).spill_bytes();
    }
    const double local =
        counter("local_load_bytes").value_or(0) + counter("local_store_bytes").value_or(0);
    Strings parts;
    if (spilled > 0) parts.push_back(fmt::format("spills {} bytes", spilled));
    if (local > 0) parts.push_back(fmt::format("moves {} of local memory", format_bytes(local)));
    return join(parts, " and ");
  }

  std::string conflicts() const {
    const double share = counter("shared_bank_conflicts").value_or(0) /
                         std::max(1.0, counter("shared_wavefronts").value_or(0));
    if (share < 0.2 || counter("l1_pipe_pct").value_or(100) < 30) return "";
    return fmt::format("{:.0f}% of shared memory's work is bank conflicts", 100 * share);
  }

  std::string last_wave() const {
    const auto resident = counter("blocks_per_sm");
    const auto waves = counter("waves");
    if (!waves || !resident) return "";
    const double blocks = std::round(*waves * *resident * sm_count());
    if (blocks <= sm_count() / 2)
      return fmt::format("only {:.0f} of {:.0f} SMs get a block", blocks, sm_count());
    // After many waves, the last one is a small part of the time.
    const double last = *waves - std::ceil(*waves) + 1;
    if (*waves <= 1 || *waves > 5 || last >= 0.35) return "";
    return fmt::format("the last of {:.0f} waves is only {:.0f}% full", std::ceil(*waves),
                       100 * last);
  }

  std::string above_ceiling() const {
    if (binding().share <= clearly_above) return "";
    const std::string flag = "ABOVE THE CEILING: ";
    if (!memory_binds())
      return flag +
             "work.flops counts work that it skips, or its type is narrower than the probe's";
    if (environment_->cache == "warm") return flag + "a warm L2 serves the inputs";
    const Value* l2 = find_value(environment_->facts, "device.l2_bytes");
    const double unpaid = shape_->work_bytes.value_or(0) * (1 - 1 / memory_.share);
    if (memory_.ceiling != "read" && environment_->cache == "cold" && l2 != nullptr &&
        unpaid <= static_cast<double>(std::get<std::int64_t>(*l2))) {
      return flag + "its last writes are still in L2 when it ends, which --cache steady charges";
    }
    return flag + "work.bytes counts bytes that it does not move";
  }

  const Finalist* finalist_;
  const ShapeResult* shape_;
  const Environment* environment_;
  double bandwidth_ = 0;
  bool lacks_ceiling_ = false;  // For its arithmetic.
  Explanation memory_;
  Explanation arithmetic_;
};

}  // namespace

Explanation explain(const Finalist& finalist, const ShapeResult& shape,
                    const Environment& environment, double written_share) {
  return Explainer(finalist, shape, environment, written_share).read();
}

}  // namespace ksweep
