#include "cli/submit.hpp"

#include "cli/output_paths.hpp"
#include "cli/terminal.hpp"
#include "cluster/slurm.hpp"
#include "support/process.hpp"
#include "support/signals.hpp"

namespace ksweep {
namespace {

constexpr std::size_t usual_shards = 8;

SlurmJob job_for(const SubmitFlags& flags, const Sweep& sweep) {
  SlurmJob job{
      .name = file_stem(sweep.kernel.name),
      .binary = fs::read_symlink(own_executable),
      .folder = fs::current_path(),
      .output = fs::absolute(output_paths(flags.run.output, {&sweep, 1})[0]),
      .run_arguments = flags.run_words,
      .shards = std::min(flags.shards > 0 ? flags.shards : usual_shards, sweep.shapes.size()),
      .resumes = flags.run.resume};
  job.run_arguments.insert(job.run_arguments.begin(), fs::absolute(sweep.file));
  if (!flags.partition.empty()) job.shared_options.push_back("--partition=" + flags.partition);
  if (!flags.account.empty()) job.shared_options.push_back("--account=" + flags.account);
  if (!flags.time.empty()) job.shared_options.push_back("--time=" + flags.time);
  const Kernel& kernel = sweep.kernel;
  const bool needs_gpu = kernel.target == TargetKind::cuda ||
                         (kernel.target == TargetKind::command && !kernel.timing.reads_output);
  if (!flags.gres.empty() || needs_gpu)
    job.task_options.push_back("--gres=" + (flags.gres.empty() ? "gpu:1" : flags.gres));
  job.task_options.insert(job.task_options.end(), flags.sbatch.begin(), flags.sbatch.end());
  return job;
}

std::string as_comment(const std::string& text) {
  std::string comment;
  for (const std::string& line : split(trim(text), '\n')) comment += "#   " + line + "\n";
  return comment;
}

ExitCode wait_for_merge(const SlurmJob& job, const Submitted& ids) {
  try {
    const auto code =
        follow_in_slurm(job, ids, [](const std::string& states) { print_note(states); });
    if (!code)
      throw IoError("the merge, job {}, never ran to its end; see the logs in {}", ids.merge_id,
                    job.parts().string());
    print_output(try_read_file(job.parts() / "merge.log").value_or(""));
    if (*code != 0) print_note("each task's log is in " + job.parts().string());
    return static_cast<ExitCode>(*code);
  } catch (const Interrupted&) {
    print_note(
        fmt::format("the jobs go on; `scancel {} {}` ends them", ids.array_id, ids.merge_id));
    throw;
  }
}

}  // namespace

ExitCode submit(const SubmitFlags& flags) {
  const SlurmJob job = job_for(flags, read_run(flags.run.sweeps.at(0), flags.run));
  if (flags.dry_run) {
    print_data(fmt::format(
        "{}\n# It is submitted with:\n{}# and then, as ARRAY's dependant:\n{}# whose script "
        "is:\n{}",
        job.task_script(), as_comment(shell_line(job.task_command())),
        as_comment(shell_line(job.merge_command("ARRAY"))), as_comment(job.merge_script())));
    return ExitCode::done;
  }
  prepare_output(flags.run.output.empty() ? fs::proximate(job.output) : job.output);
  const Submitted ids = submit_to_slurm(job);
  print_output(fmt::format("submitted {} as job {}; job {} merges them into {}\n",
                           count_of(job.shards, "task"), ids.array_id, ids.merge_id,
                           job.output.string()));
  return flags.wait ? wait_for_merge(job, ids) : ExitCode::done;
}

}  // namespace ksweep
