#include "cluster/slurm.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "support/error.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"
#include "support/signals.hpp"
#include "support/stopwatch.hpp"

namespace ksweep {
namespace {

constexpr double slurm_limit_seconds = 120;

Strings joined_words(std::initializer_list<Strings> lists) {
  Strings all;
  for (const Strings& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::string submit_one(const Strings& command) {
  const CommandResult result = run_command({command}, slurm_limit_seconds);
  const std::string said = shorten(trim(result.output), 600);
  if (result.ending.exit_code == 127)
    throw MachineError(
        "sbatch cannot be run; submit from a Slurm login node, or see the script with --dry-run");
  if (result.timed_out || said.find("Unable to contact") != std::string::npos ||
      said.find("fatal:") != std::string::npos)
    throw MachineError("Slurm does not answer; see `sinfo`\n{}", said);
  if (!result.ending.succeeded())
    throw InputError("Slurm refuses the job; change --gres, --partition, --time or --sbatch\n{}",
                     said);
  // Warnings come first, and a cluster's name may follow.
  std::string id = split(split(trim(result.output), '\n').back(), ';')[0];
  if (id.empty() || id.find_first_not_of("0123456789") != std::string::npos)
    throw IoError("sbatch gave no job's number: {}", said);
  return id;
}

// Nothing when Slurm does not answer, which a busy one may do now and then.
std::optional<Strings> queued_states(const std::string& id) {
  const CommandResult result = run_command(
      {{"squeue", "--noheader", "--array", "--format=%T", "--jobs=" + id}}, slurm_limit_seconds);
  if (result.output.find("Invalid job id") != std::string::npos) return Strings();
  if (!result.ending.succeeded()) return std::nullopt;
  Strings states = split(trim(result.output), '\n');
  std::erase(states, "");
  return states;
}

// Those of sbatch's options whose names start with none of `unwanted`. A value may be a word of its
// own.
Strings options_without(const Strings& options, const Strings& unwanted) {
  Strings kept;
  bool is_wanted = true;
  for (const std::string& word : options) {
    if (word.starts_with('-')) {
      is_wanted = std::none_of(unwanted.begin(), unwanted.end(),
                               [&](const std::string& start) { return word.starts_with(start); });
    }
    if (is_wanted) kept.push_back(word);
  }
  return kept;
}

// Its tasks would write their parts among the new ones.
void refuse_running_submission(const SlurmJob& job) {
  Strings queued;
  for (const std::string& id : split(trim(try_read_file(job.parts() / "jobs").value_or("")), ' ')) {
    if (!id.empty() && !queued_states(id).value_or(Strings()).empty()) queued.push_back(id);
  }
  if (queued.empty()) return;
  throw InputError(
      "{}: an earlier submission is still writing it; wait, end that with `scancel {}`, or choose "
      "another -o",
      job.output.string(), join(queued, " "));
}

// What an earlier submission left. Only its journals can be resumed from, since a task checks that
// they are of the same sweep.
Strings earlier_files(const SlurmJob& job) {
  Strings names;
  for (const fs::directory_entry& file : fs::directory_iterator(job.parts())) {
    const std::string name = file.path().filename();
    if ((name.starts_with("shard-") || name == "merge.log" || name == "merge.code") &&
        !(job.resumes && name.ends_with(".journal")))
      names.push_back(name);
  }
  return names;
}

void move_files(const Strings& names, const fs::path& from, const fs::path& to) {
  for (const std::string& name : names) {
    std::error_code error;
    fs::create_directory(to, error);
    fs::rename(from / name, to / name, error);
    if (error) throw IoError("{}: cannot move it: {}", (from / name).string(), error.message());
  }
}

std::string submit_merge(const SlurmJob& job, const std::string& array_id) {
  try {
    return submit_one(job.merge_command(array_id));
  } catch (const InputError&) {
    // Some partitions take no job without a GPU.
    return submit_one(job.merge_command(array_id, true));
  }
}

}  // namespace

std::string SlurmJob::task_script() const {
  return fmt::format(R"(#!/bin/sh
#SBATCH --array=0-{last}
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=shard-%a.log
cd {folder} || exit 4
exec {run} --shard "$SLURM_ARRAY_TASK_ID/{count}" \
  -o {parts}"/shard-$SLURM_ARRAY_TASK_ID-of-{count}.json" {resume}
)",
                     fmt::arg("last", shards - 1), fmt::arg("count", shards),
                     fmt::arg("folder", shell_word(folder.native())),
                     fmt::arg("run", shell_line(joined_words({{binary, "run"}, run_arguments}))),
                     fmt::arg("parts", shell_word(parts().native())),
                     fmt::arg("resume", resumes ? "--resume" : "${SLURM_RESTART_COUNT:+--resume}"));
}

std::string SlurmJob::merge_script() const {
  return fmt::format(R"(#!/bin/sh
#SBATCH --output=merge.log
cd {parts} || exit 4
set -- shard-*-of-{count}.json
if [ -e "$1" ]; then
  {binary} merge "$@" -o {output}
else
  echo "incomplete: no task wrote any results"
  false
fi
code=$?
echo "$code" >merge.code
exit "$code"
)",
                     fmt::arg("parts", shell_word(parts().native())),
                     fmt::arg("binary", shell_word(binary.native())), fmt::arg("count", shards),
                     fmt::arg("output", shell_word(output.native())));
}

Strings SlurmJob::task_command() const {
  return joined_words(
      {{"sbatch", "--parsable", "--job-name=ksweep-" + name, "--chdir=" + parts().string()},
       shared_options,
       task_options,
       {parts() / "task.sh"}});
}

// The merge runs however the tasks end, so that it can name a failed task and keep the shapes of
// the others.
Strings SlurmJob::merge_command(const std::string& array_id, bool is_sized_as_task) const {
  const Strings array_only = {"--array", "-a", "--dependency", "-d", "--output", "-o",
                              "--error", "-e", "--job-name",   "-J", "--chdir",  "-D"};
  const Strings sizes = {"--gres",        "--gpu",   "-G", "--tres",   "--cpus-per", "-c",
                         "--mem-per-gpu", "--nodes", "-N", "--ntasks", "-n",         "--exclusive"};
  const Strings options = options_without(task_options, array_only);
  return joined_words({{"sbatch", "--parsable", "--job-name=ksweep-" + name + "-merge",
                        "--chdir=" + parts().string()},
                       shared_options,
                       is_sized_as_task ? options : options_without(options, sizes),
                       {"--dependency=afterany:" + array_id, parts() / "merge.sh"}});
}

Submitted submit_to_slurm(const SlurmJob& job) {
  ensure_writable(job.parts() / "task.sh");
  refuse_running_submission(job);
  write_atomically(job.parts() / "task.sh", job.task_script());
  write_atomically(job.parts() / "merge.sh", job.merge_script());
  const Strings earlier = earlier_files(job);
  move_files(earlier, job.parts(), job.parts() / "earlier");
  Submitted ids;
  try {
    ids.array_id = submit_one(job.task_command());
    ids.merge_id = submit_merge(job, ids.array_id);
  } catch (const Error&) {
    if (!ids.array_id.empty()) run_command({{"scancel", ids.array_id}}, slurm_limit_seconds);
    move_files(earlier, job.parts() / "earlier", job.parts());
    throw;
  }
  write_atomically(job.parts() / "jobs", ids.array_id + " " + ids.merge_id + "\n");
  return ids;
}

std::optional<int> follow_in_slurm(const SlurmJob& job, const Submitted& ids,
                                   const std::function<void(const std::string&)>& on_change) {
  const Stopwatch following;
  for (std::string last; queued_states(ids.merge_id) != Strings();) {
    if (const auto states = queued_states(ids.array_id)) {
      std::map<std::string, std::size_t> counts;
      for (const std::string& state : *states) ++counts[state];
      std::string text =
          fmt::format("{} of {} ended", job.shards - std::min(job.shards, states->size()),
                      count_of(job.shards, "task"));
      for (const auto& [state, count] : counts) text += fmt::format(", {} {}", count, state);
      if (std::exchange(last, text) != text) on_change(text);
    }
    // A long job is asked about less often, to spare the controller.
    const double pause = std::clamp(following.seconds() / 20, 0.5, 30.0);
    for (const Stopwatch pausing; pausing.seconds() < pause;
         std::this_thread::sleep_for(std::chrono::milliseconds(20)))
      throw_if_interrupted();
  }
  const auto code = try_read_file(job.parts() / "merge.code");
  return code ? std::optional<int>(std::strtol(code->c_str(), nullptr, 10)) : std::nullopt;
}

}  // namespace ksweep
