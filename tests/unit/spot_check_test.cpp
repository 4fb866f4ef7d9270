#include "support/sandbox.hpp"
#include "worker/buffer_set.hpp"

namespace ksweep::test {
namespace {

TEST(SpotChecks, AllPhasesTogetherLookAtEachElementOnce) {
  std::mt19937 random(15);
  for (int round = 0; round < 300; ++round) {
    const BufferPlan buffer{.type = static_cast<ElementType>(random() % 15),
                            .elements = random() % 300};
    std::vector<Chunk> zeros(buffer.bytes() / sizeof(Chunk) + 1, Chunk{0, 0});
    const std::vector<Chunk> others(zeros.size(), Chunk{0x1111111111111111, 0x1111111111111111});
    Task task =
        element_task(TaskKind::spot_check, buffer, reinterpret_cast<unsigned char*>(zeros.data()));
    task.other = reinterpret_cast<const unsigned char*>(others.data());
    task.run_length = 1 + random() % 9;
    Tally tally;
    for (task.seed = 0; task.seed < task.run_length; ++task.seed) {
      for (Bits step = 0; step < chunk_count(task); ++step) run_chunk(task, step, tally);
    }
    ASSERT_EQ(tally.counts[mismatches], buffer.elements) << name_of(buffer.type);
  }
}

}  // namespace
}  // namespace ksweep::test
