#pragma once

#include <functional>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ksweep {

/// A sweep as a job array, and a merge that waits for it.
struct SlurmJob {
  std::string name;
  fs::path binary;
  fs::path folder;  ///< Where its commands run.
  fs::path output;
  Strings run_arguments;  ///< The sweep and its flags.
  std::size_t shards = 1;
  Strings shared_options{};  ///< For sbatch: both jobs get these,
  Strings task_options{};    ///< and the array these; the merge, those that suit it.
  bool resumes = false;      ///< Also on a task's first start.

  /// Holds the scripts, the logs and each shard's results.
  fs::path parts() const { return output.string() + ".parts"; }

  std::string task_script() const;
  std::string merge_script() const;
  Strings task_command() const;
  /// It asks for a task's GPUs and cores only if `is_sized_as_task`.
  Strings merge_command(const std::string& array_id, bool is_sized_as_task = false) const;
};

struct Submitted {
  std::string array_id;
  std::string merge_id;
};

/// Moves an earlier submission's parts to `earlier/`. Throws MachineError without Slurm, and
/// InputError for a job that it refuses, or while that submission still runs.
Submitted submit_to_slurm(const SlurmJob& job);

/// Tells `on_change` the tasks' states until the merge has ended. Returns its exit code, or nothing
/// when it never ran.
std::optional<int> follow_in_slurm(const SlurmJob& job, const Submitted& ids,
                                   const std::function<void(const std::string&)>& on_change);

}  // namespace ksweep
