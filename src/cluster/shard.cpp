#include "cluster/shard.hpp"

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

// The innermost launcher comes first: under mpirun, Slurm's ranks are those of its daemons.
Shard scheduled_shard(const Variables& variables) {
  const auto number = [&](const char* name, std::size_t otherwise) {
    const auto text = variables(name);
    return text ? shard_number(*text, name) : otherwise;
  };
  for (const auto& [index, count] : {std::pair("SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT"),
                                     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                     {"PMI_RANK", "PMI_SIZE"},
                                     {"SLURM_PROCID", "SLURM_NTASKS"},
                                     {"JOB_COMPLETION_INDEX", "JOB_COMPLETIONS"}}) {
    if (!variables(index)) continue;
    if (!variables(count))
      throw InputError("--shard auto: {} is set, but not {}; set that to the number of shards",
                       index, count);
    Shard shard{number(index, 0), number(count, 0)};
    if (std::string_view(index) == "SLURM_ARRAY_TASK_ID") {
      shard.index = (shard.index - number("SLURM_ARRAY_TASK_MIN", 0)) /
                    std::max<std::size_t>(1, number("SLURM_ARRAY_TASK_STEP", 1));
    }
    return checked_shard(shard, fmt::format("--shard auto: {}", index));
  }
  throw InputError(
      "--shard auto: no variable of Slurm (SLURM_ARRAY_TASK_ID, SLURM_PROCID), MPI "
      "(OMPI_COMM_WORLD_RANK, PMI_RANK) "
      "or Kubernetes (JOB_COMPLETION_INDEX) is set; write --shard I/N");
}

}  // namespace

Shard read_shard(const std::string& flag, const Variables& variables) {
  if (flag == "auto") return scheduled_shard(variables);
  const std::string origin = "--shard " + shorten(flag, 40);
  const Strings parts = split(flag, '/');
  if (parts.size() != 2) throw InputError("{}: write I/N, as in 0/4, or auto", origin);
  return checked_shard({shard_number(parts[0], origin), shard_number(parts[1], origin)}, origin);
}

Shards keep_shard(const Shard& shard, Sweep& sweep) {
  Digest digest;
  digest.add(sweep.only);
  const std::vector<Shape> all = std::exchange(sweep.shapes, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    digest.add(describe(all[i]));
    if (i % shard.count == shard.index) sweep.shapes.push_back(all[i]);
  }
  return {{shard.index}, shard.count, all.size(), digest.hex()};
}

}  // namespace ksweep
