#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <set>
#include <thread>

#include "compile/source_index.hpp"
#include "model/build_counts.hpp"

namespace ksweep {

using BuildTicket = std::shared_future<Build>;

bool is_ready(const BuildTicket& ticket);

/// Throws Interrupted after a signal.
const Build& wait_for(const BuildTicket& ticket);

/// Builds entries in the background: from the cache, or in batches over parallel processes.
/// Safe to call from many threads.
class Builder {
 public:
  Builder(const Compiler& compiler, CompileCache& cache, unsigned jobs);

  /// The same source gives the same scan for as long as the builder lives.
  const SourceScan& scan(const Source& source);

  /// Adds to the unit those parameters that its code reads. Says for each whether it does.
  std::vector<bool> pass(const std::vector<LooseParameter>& parameters, Unit& unit);

  /// Nothing is compiled until `start`, so that requests can share a batch.
  BuildTicket request(const Unit& unit, const Entry& entry);
  /// For code that another compiler builds and caches. Equal keys share a ticket. The task says
  /// whether it found its build in that cache.
  using Task = std::function<Build(const std::stop_token&, bool& was_cached)>;
  BuildTicket request(const std::string& key, Task task);
  void start();
  void wait_until_idle();

  CompileCache& cache() const { return *cache_; }

  void warn(const std::string& warning);

  /// Warns at the end if, in every group that has several members, they were built into the same
  /// code.
  void warn_if_alike(const std::string& warning, const std::string& group,
                     const std::string& member, const BuildTicket& build);

  BuildCounts counts() const;
  Strings warnings() const;

 private:
  struct Job {
    Entry entry;
    std::shared_ptr<std::promise<Build>> promise;
  };
  struct Batch {
    const ScannedUnit* unit = nullptr;
    std::vector<Job> jobs{};
    bool unit_compiles = false;  // Known to compile without any entry.
    Task task{};                 // In place of a unit.
  };

  struct Compiled {
    CompileOutput output;
    std::optional<std::string> state{};  // As in Manifests. None where it must not be cached.
  };

  void work(const std::stop_token& stop);
  void compile(Batch batch, const std::stop_token& stop);
  void run_task(const Batch& batch, const std::stop_token& stop);
  Compiled run_compiler(const ScannedUnit& unit, const std::vector<Job>& jobs,
                        const std::stop_token& stop);
  std::optional<std::string> state_after(const ScannedUnit& unit, const CompileOutput& output,
                                         const fs::path& marker);
  void finish(const Batch& batch, const Compiled& compiled);
  void enqueue_in_parts(const Batch& batch, std::size_t parts, bool urgent);

  const Compiler* compiler_;
  CompileCache* cache_;
  Manifests manifests_;
  std::recursive_mutex requests_mutex_;  // Guards the members down to `mutex_`.
  SourceIndex sources_;
  std::unordered_map<std::string, BuildTicket> tickets_;
  std::vector<BuildTicket> unawaited_;
  std::vector<Batch> unstarted_;
  std::unordered_map<std::string, std::size_t> unstarted_by_unit_;

  mutable std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<Batch> queue_;
  BuildCounts counts_;
  std::set<std::string> warnings_;
  std::map<std::string, std::map<std::string, std::map<std::string, BuildTicket>>> maybe_alike_;
  std::vector<std::jthread> threads_;  // Last, so that they stop before the rest is destroyed.
};

}  // namespace ksweep
