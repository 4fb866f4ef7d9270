#pragma once

#include "model/certificate.hpp"
#include "targets/native/input_sets.hpp"

namespace ksweep {

/// On the PATH, else beside nvcc. Empty when there is none.
fs::path find_sanitizer();

/// Runs variants under compute-sanitizer, many to a process, and caches each verdict.
class Sanitizer {
 public:
  /// `session` is the sweep's own. Its worker is ended to make room, if any has to start.
  Sanitizer(fs::path program, DeviceKind kind, const TargetOptions& options, Builder& builder,
            CompileCache& cache, Session& session);

  /// As Target::sanitize. Under `--sanitize on`, throws MachineError when the tool cannot run.
  std::vector<Certificate> run(std::span<const SanitizeOrder> orders,
                               std::span<const SanitizeOrder> spare);

  /// False while every verdict came from the cache.
  bool has_started() const { return has_started_; }

 private:
  struct Job {
    const SanitizeOrder* order;
    std::string key;
    std::string inputs;
    bool is_spare;
    std::optional<Certificate> verdict{};
  };
  struct Queue;

  Job job_for(const SanitizeOrder& order, bool is_spare);
  Strings command(SanitizerTool tool, const fs::path& log) const;
  void work(Queue& queue, const std::function<void()>& before_launching);
  std::size_t processes_that_fit(const std::deque<Job>& jobs) const;
  void work_in_parallel(std::deque<Job>& jobs, std::size_t processes);

  fs::path program_;
  DeviceKind kind_;
  TargetOptions options_;
  Builder* builder_;
  CompileCache* cache_;
  Session* session_;
  Planner planner_;
  std::map<const TensorFile*, std::string> tensor_digests_;
  std::set<std::string> trusted_symbols_;
  std::set<std::string> variant_symbols_;
  Stopwatch since_start_;
  bool has_started_ = false;
  std::mutex mutex_;
  std::string problem_;  // Why a process could not go on.
};

}  // namespace ksweep
