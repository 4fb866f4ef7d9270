#include "cluster/shard.hpp"

#include <algorithm>
#include <array>

#include "support/digest.hpp"
#include "support/number.hpp"

namespace ksweep {
namespace {

std::size_t shard_number(std::string_view text, std::string_view origin) {
  if (const auto number = whole_text_as<std::size_t>(trim(text))) return *number;
  throw InputError("{}: \"{}\" is no whole number; write --shard I/N, as in 0/4", origin,
                   shorten(trim(text), 40));
}

Shard checked_shard(Shard shard, std::string_view origin) {
  if (shard.index < shard.count && shard.count <= most_shards) return shard;
  throw InputError("{}: there is no shard {} of {}; count from 0, with at most {} shards", origin,
                   shard.index, shard.count, most_shards);
}

// The names of a launcher's variables.
struct Launcher {
  const char* index;
  const char* count;
  const char* index_on_node = nullptr;
  const char* count_on_node = nullptr;
};

constexpr Launcher job_array = {"SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT"};
constexpr Launcher indexed_job = {"JOB_COMPLETION_INDEX", "JOB_COMPLETIONS"};
constexpr Launcher open_mpi = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                               "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"};
constexpr Launcher hydra = {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"};
constexpr Launcher srun = {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID",
                           "SLURM_STEP_TASKS_PER_NODE"};

// The innermost comes first: under mpirun, Slurm's ranks are those of its daemons.
constexpr std::array rank_launchers = {&open_mpi, &hydra, &srun};

// Slurm calls a job's script rank 0 of all the tasks that the job may start, though it runs alone.
bool is_lone_script(const Launcher* launcher, const Variables& variables) {
  return launcher == &srun && variables("SLURM_JOB_ID") && !variables("SLURM_STEP_NUM_TASKS") &&
         variables(srun.index) == "0";
}

std::size_t variable_number(const char* name, const Variables& variables, std::size_t otherwise) {
  const auto text = variables(name);
  return text ? shard_number(*text, name) : otherwise;
}

Shard shard_under(const Launcher& launcher, const Variables& variables) {
  if (!variables(launcher.count))
    throw InputError("--shard auto: {} is set, but not {}; set that to the number of shards",
                     launcher.index, launcher.count);
  Shard shard{variable_number(launcher.index, variables, 0),
              variable_number(launcher.count, variables, 0)};
  if (&launcher == &job_array) {
    shard.index = (shard.index - variable_number("SLURM_ARRAY_TASK_MIN", variables, 0)) /
                  std::max<std::size_t>(1, variable_number("SLURM_ARRAY_TASK_STEP", variables, 1));
  }
  return checked_shard(shard, fmt::format("--shard auto: {}", launcher.index));
}

Shard scheduled_shard(const Variables& variables) {
  const auto* ranks = std::find_if(rank_launchers.begin(), rank_launchers.end(),
                                   [&](const Launcher* one) { return variables(one->index); });
  const bool has_ranks = ranks != rank_launchers.end();
  if (variables(job_array.index)) {
    const Shard task = shard_under(job_array, variables);
    if (!has_ranks || !variables((*ranks)->count) || is_lone_script(*ranks, variables)) return task;
    const Shard rank = shard_under(**ranks, variables);
    return checked_shard({task.index * rank.count + rank.index, task.count * rank.count},
                         "--shard auto");
  }
  if (has_ranks) return shard_under(**ranks, variables);
  if (variables(indexed_job.index)) return shard_under(indexed_job, variables);
  throw InputError(
      "--shard auto: no variable of Slurm (SLURM_ARRAY_TASK_ID, SLURM_PROCID), MPI "
      "(OMPI_COMM_WORLD_RANK, PMI_RANK) "
      "or Kubernetes (JOB_COMPLETION_INDEX) is set; write --shard I/N");
}

// Slurm lists the ranks of all nodes, as in "4(x2),3". The most will do.
std::size_t most_ranks_in(const std::string& list, const char* name) {
  std::size_t most = 0;
  for (const std::string& item : split(list, ','))
    most = std::max(most, shard_number(item.substr(0, item.find('(')), name));
  return most;
}

}  // namespace

Shard read_shard(const std::string& flag, const Variables& variables) {
  if (flag == "auto") return scheduled_shard(variables);
  const std::string origin = "--shard " + shorten(flag, 40);
  const Strings parts = split(flag, '/');
  if (parts.size() != 2) throw InputError("{}: write I/N, as in 0/4, or auto", origin);
  return checked_shard({shard_number(parts[0], origin), shard_number(parts[1], origin)}, origin);
}

std::optional<NodeRank> rank_on_node(const Variables& variables) {
  for (const Launcher* launcher : rank_launchers) {
    if (!variables(launcher->index_on_node) || is_lone_script(launcher, variables)) continue;
    NodeRank rank{variable_number(launcher->index_on_node, variables, 0)};
    const auto counts = variables(launcher->count_on_node);
    rank.count = std::max(rank.index + 1, counts ? most_ranks_in(*counts, launcher->count_on_node)
                                                 : variable_number(launcher->count, variables, 0));
    // It may name a model too, as in "h100:2".
    if (const auto own = variables("SLURM_GPUS_PER_TASK"); own && launcher == &srun)
      rank.own_gpus = whole_text_as<std::size_t>(split(*own, ':').back()).value_or(0);
    return rank.count > 1 ? std::optional(rank) : std::nullopt;
  }
  return std::nullopt;
}

std::vector<std::size_t> NodeRank::gpus_among(std::size_t visible) const {
  if (visible <= own_gpus) return NodeRank().gpus_among(visible);
  std::vector<std::size_t> gpus = {index % visible};
  for (std::size_t next = index + count; next < visible; next += count) gpus.push_back(next);
  return gpus;
}

Shards keep_shard(const Shard& shard, Sweep& sweep) {
  Digest digest;
  digest.add(sweep.only);
  if (!sweep.ranges.empty()) {
    for (const Region& region : sweep.ranges)
      digest.add(describe(region)).add(std::to_string(region.weight));
    sweep.shard = shard.index;
    return {{shard.index}, shard.count, 0, digest.hex()};
  }
  const std::vector<Shape> all = std::exchange(sweep.shapes, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    digest.add(describe(all[i]));
    if (i % shard.count == shard.index) sweep.shapes.push_back(all[i]);
  }
  return {{shard.index}, shard.count, all.size(), digest.hex()};
}

}  // namespace ksweep
