#include "cli/output_paths.hpp"
#include "cli/run.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "cluster/slurm.hpp"
#include "config/json_file.hpp"
#include "support/digest.hpp"
#include "support/pipes.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"
#include "support/signals.hpp"

namespace ksweep {
namespace {

struct SubmitFlags {
  std::string sweep;
  RunFlags run;
  Strings run_words;  ///< Those of `run` that each task is to get.
  std::size_t shards = 0;
  std::string partition;
  std::string account;
  std::string time;
  std::string gres;
  Strings sbatch;
  bool wait = false;
  bool dry_run = false;
};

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
  const bool needs_gpu = sweep.kernel.target->gpu_use(sweep.kernel) == GpuUse::required;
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

// The tasks start later and elsewhere, so they read a copy of a sweep that came through a pipe.
Sweep sweep_for_tasks(const SubmitFlags& flags) {
  if (is_stream(flags.run.baseline))
    throw InputError("--baseline {}: the tasks cannot read a pipe; give a file",
                     flags.run.baseline);
  Sweep sweep = read_run(flags.sweep, flags.run);
  if (!is_stream(sweep.file)) return sweep;
  const std::string text = read_input_file(sweep.file, most_config_bytes);
  sweep.file = folder_of(sweep.file) / fmt::format("{}-{}.sweep.json", file_stem(sweep.kernel.name),
                                                   digest_of(text).substr(0, 8));
  if (!flags.dry_run) write_atomically(sweep.file, text);
  print_note("the tasks read the sweep from " + sweep.file.string());
  return sweep;
}

ExitCode submit(const SubmitFlags& flags) {
  const SlurmJob job = job_for(flags, sweep_for_tasks(flags));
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

// Also notes each value as it was typed, for the tasks' command line.
Flag passed_on(const Flag& flag, Strings& words) {
  Flag noting = flag;
  noting.group = "For each task";
  noting.take = [flag, &words](const std::string& value) {
    flag.take(value);
    words.push_back(flag.long_name());
    if (!flag.is_switch()) words.push_back(value);
  };
  return noting;
}

Flags submit_flags(SubmitFlags& given) {
  Flags flags = {
      required(
          text_flag("sweep", given.sweep, "SWEEP", "A sweep file, or the name of a bundled one")),
      text_flag("-o,--output", given.run.output, "FILE",
                "Results file; its parts go in FILE.parts/"),
      number_flag("--shards", given.shards, 1, 1000, "N",
                  "Tasks (default: 8, and never more than the shapes)"),
      text_flag("--partition", given.partition, "NAME", "As for sbatch"),
      text_flag("--account", given.account, "NAME", "As for sbatch"),
      text_flag("--time", given.time, "LIMIT", "As for sbatch"),
      text_flag("--gres", given.gres, "LIST",
                "For each task (default: gpu:1 where the sweep needs a GPU)"),
      list_flag("--sbatch", given.sbatch, "=OPTION", "Any other option, as in --sbatch=--qos=high"),
      switch_flag("--wait", given.wait, "Follow the jobs, and end as the merge does"),
      switch_flag("--dry-run", given.dry_run, "Print the script, and submit nothing"),
      switch_flag("--resume", given.run.resume,
                  "Go on from the shapes that an earlier submission finished"),
  };
  for (const Flag& flag : measuring_flags(given.run))
    flags.push_back(passed_on(flag, given.run_words));
  return flags;
}

}  // namespace

Subcommand submit_subcommand() {
  const auto given = std::make_shared<SubmitFlags>();
  return make_subcommand("submit", "Send a sweep to Slurm as a job array", given,
                         submit_flags(*given), submit);
}

}  // namespace ksweep
