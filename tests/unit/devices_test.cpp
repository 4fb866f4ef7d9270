// One sweep over several devices, and over shards.

#include <latch>

#include "cluster/shard.hpp"
#include "support/sandbox.hpp"
#include "support/synthetic.hpp"
#include "tune/run_sweep.hpp"

namespace ksweep::test {
namespace {

// Its times tell which card it is. None goes on before every card has a shape.
class Card : public SyntheticTarget {
 public:
  Card(int number, std::latch& all_busy)
      : SyntheticTarget([number](std::int64_t n, const Candidate& one) {
          return 1000.0 * (number + 1) + static_cast<double>((one.id + 7 * n) % 40 * 20);
        }),
        all_busy_(&all_busy) {}

  Preparation prepare(const Kernel& kernel, const Shape& shape) override {
    if (auto* latch = std::exchange(all_busy_, nullptr)) latch->arrive_and_wait();
    return SyntheticTarget::prepare(kernel, shape);
  }

 private:
  std::latch* all_busy_;
};

TEST(Devices, EveryCardWorksAndAShapeStaysOnOne) {
  const Sweep sweep = synthetic_sweep(grid_kernel({40}), 12);
  for (const TuneOptions& options :
       {TuneOptions{}, TuneOptions{.strategy = Strategy::random, .budget = 20}}) {
    std::latch all_busy(3);
    std::array<Card, 3> cards = {{{0, all_busy}, {1, all_busy}, {2, all_busy}}};
    std::array<TimeLedger, 3> ledgers;
    const std::array<DeviceSlot, 2> others = {{{&cards[1], &ledgers[1]}, {&cards[2], &ledgers[2]}}};
    Progress silent;
    Journal none;
    std::set<int> used;
    for (const ShapeResult& shape :
         run_sweep(sweep, cards[0], options, {silent, none, ledgers[0]}, others).shapes) {
      const int card = static_cast<int>(shape.winner.value().time.median / 1000);
      used.insert(card);
      for (const VariantResult& variant : shape.variants)
        EXPECT_EQ(static_cast<int>(variant.time->median / 1000), card);
    }
    EXPECT_EQ(used.size(), 3);
  }
}

using VariableMap = std::map<std::string, std::string>;

Variables lookup_in(const VariableMap& variables) {
  return [variables](const char* name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  };
}

std::string shard_under(const VariableMap& variables, const std::string& flag = "auto") {
  try {
    const Shard shard = read_shard(flag, lookup_in(variables));
    return fmt::format("{}/{}", shard.index, shard.count);
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(Shards, AutoReadsEachScheduler) {
  EXPECT_EQ(shard_under({{"SLURM_ARRAY_TASK_ID", "30"},
                         {"SLURM_ARRAY_TASK_COUNT", "4"},
                         {"SLURM_ARRAY_TASK_MIN", "10"},
                         {"SLURM_ARRAY_TASK_STEP", "10"},
                         {"SLURM_PROCID", "0"},
                         {"SLURM_NTASKS", "1"}}),
            "2/4");
  EXPECT_EQ(shard_under({{"SLURM_PROCID", "1"}, {"SLURM_NTASKS", "3"}}), "1/3");
  EXPECT_EQ(
      shard_under(
          {{"OMPI_COMM_WORLD_RANK", "5"}, {"OMPI_COMM_WORLD_SIZE", "8"}, {"SLURM_PROCID", "0"}}),
      "5/8");
  EXPECT_EQ(shard_under({{"PMI_RANK", "0"}, {"PMI_SIZE", "2"}}), "0/2");
  EXPECT_EQ(shard_under({{"JOB_COMPLETION_INDEX", "3"}, {"JOB_COMPLETIONS", "4"}}), "3/4");
  EXPECT_THAT(shard_under({{"JOB_COMPLETION_INDEX", "3"}}), HasSubstr("but not JOB_COMPLETIONS"));
  EXPECT_THAT(shard_under({}), HasSubstr("write --shard I/N"));
  for (const char* bad : {"3/3", "1/0", "-1/3", "1", "a/b", "1/2/3"})
    EXPECT_THAT(shard_under({}, bad), HasSubstr("--shard")) << bad;
}

TEST(Shards, RanksInsideArrayTasksCoverEachOnce) {
  for (const auto& [index, count] : {std::pair("SLURM_PROCID", "SLURM_NTASKS"),
                                     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                     {"PMI_RANK", "PMI_SIZE"}}) {
    Strings shards;
    for (const char* task : {"0", "1"}) {
      for (const char* rank : {"0", "1", "2"}) {
        shards.push_back(shard_under({{"SLURM_JOB_ID", "9"},
                                      {"SLURM_STEP_NUM_TASKS", "3"},
                                      {"SLURM_ARRAY_TASK_ID", task},
                                      {"SLURM_ARRAY_TASK_COUNT", "2"},
                                      {index, rank},
                                      {count, "3"}}));
      }
    }
    EXPECT_THAT(shards, ElementsAre("0/6", "1/6", "2/6", "3/6", "4/6", "5/6")) << index;
  }
}

TEST(Shards, AJobScriptWithoutSrunIsNoRank) {
  const VariableMap script = {{"SLURM_JOB_ID", "9"},           {"SLURM_ARRAY_TASK_ID", "1"},
                              {"SLURM_ARRAY_TASK_COUNT", "2"}, {"SLURM_PROCID", "0"},
                              {"SLURM_LOCALID", "0"},          {"SLURM_NTASKS", "4"}};
  EXPECT_EQ(shard_under(script), "1/2");
  EXPECT_FALSE(rank_on_node(lookup_in(script)));
}

TEST(Shards, RanksOnOneNodeTakeDifferentGpus) {
  const auto rank = [](const VariableMap& variables) {
    return rank_on_node(lookup_in(variables)).value();
  };
  const NodeRank second = rank({{"OMPI_COMM_WORLD_LOCAL_RANK", "1"},
                                {"OMPI_COMM_WORLD_LOCAL_SIZE", "2"},
                                {"SLURM_LOCALID", "0"}});
  EXPECT_THAT(second.gpus_among(4), ElementsAre(1, 3));
  EXPECT_FALSE(second.may_share(2));
  EXPECT_THAT(second.gpus_among(1), ElementsAre(0));
  EXPECT_TRUE(second.may_share(1));
  EXPECT_THAT(rank({{"MPI_LOCALRANKID", "2"}, {"MPI_LOCALNRANKS", "4"}}).gpus_among(4),
              ElementsAre(2));
  VariableMap step = {{"SLURM_LOCALID", "2"}, {"SLURM_STEP_TASKS_PER_NODE", "3,4(x2)"}};
  EXPECT_THAT(rank(step).gpus_among(8), ElementsAre(2, 6));
  step["SLURM_GPUS_PER_TASK"] = "h100:2";
  EXPECT_THAT(rank(step).gpus_among(2), ElementsAre(0, 1));
  EXPECT_FALSE(rank(step).may_share(2));
}

}  // namespace
}  // namespace ksweep::test
