#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <set>
#include <thread>

#include "compile/compile_cache.hpp"
#include "compile/source_scan.hpp"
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

  /// Nothing is compiled until `start`, so that requests can share a batch.
  BuildTicket request(const Unit& unit, const Entry& entry);
  void start();
  void wait_until_idle();

  BuildCounts counts() const;
  Strings warnings() const;

 private:
  struct Job {
    std::string key;
    Entry entry;
    std::shared_ptr<std::promise<Build>> promise;
  };
  struct Batch {
    Unit unit;
    const SourceScan* scan = nullptr;
    std::vector<Job> jobs{};
    bool unit_compiles = false;  // Known to compile without any entry.
  };

  BuildTicket look_up_or_queue(const Unit& unit, const Entry& entry);
  void work(const std::stop_token& stop);
  void compile(Batch batch, const std::stop_token& stop);
  CompileOutput run_compiler(const Unit& unit, const std::vector<Job>& jobs,
                             const std::stop_token& stop);
  void finish(const Batch& batch, const CompileOutput& output);
  void enqueue_in_parts(const Batch& batch, std::size_t parts, bool urgent);

  const Compiler* compiler_;
  CompileCache* cache_;
  std::string identity_;
  std::recursive_mutex requests_mutex_;  // Guards the members down to `mutex_`.
  SourceScanner scanner_;
  std::unordered_map<std::string, SourceScan> scans_;
  std::unordered_map<std::string, BuildTicket> requested_;  // By place.
  std::unordered_map<std::string, BuildTicket> tickets_;    // By key, which two places may share.
  std::vector<BuildTicket> unawaited_;
  std::vector<Batch> unstarted_;
  std::unordered_map<std::string, std::size_t> unstarted_by_unit_;

  mutable std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<Batch> queue_;
  BuildCounts counts_;
  std::set<std::string> warnings_;
  std::vector<std::jthread> threads_;  // Last, so that they stop before the rest is destroyed.
};

}  // namespace ksweep
