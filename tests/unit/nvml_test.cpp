#include "device/nvml/nvml.hpp"

#include "support/stand_ins.hpp"

namespace ksweep::test {
namespace {

class StandInNvml : public testing::Test {
 protected:
  GpuReading read(const std::string& situation) const {
    return Nvml(situation, library).read(true);
  }

  Sandbox box;
  fs::path library = build_stand_in(box, "nvml", "libstand_in.so");
};

TEST_F(StandInNvml, OtherUsersAreCountedOnceEach) {
  for (const auto& [situation, others, graphics] : {std::tuple("alone", 0, 0),
                                                    {"shared", 1, 0},
                                                    {"container", 2, 1},
                                                    {"desktop", 0, 2},
                                                    {"mps alone", 0, 0},
                                                    {"mps shared", 1, 0},
                                                    {"mps listed twice", 1, 0}}) {
    const GpuReading reading = read(situation);
    EXPECT_EQ(reading.other_processes, others) << situation;
    EXPECT_EQ(reading.graphics_processes, graphics) << situation;
    EXPECT_THAT(reading.unknown, ElementsAre()) << situation;
  }
}

TEST_F(StandInNvml, WhatCannotBeSeenIsUnknown) {
  for (const char* situation : {"wsl", "mig", "forbidden"}) {
    EXPECT_THAT(read(situation).unknown, ElementsAre("other_processes")) << situation;
    EXPECT_EQ(read(situation).sm_mhz, 1500);
  }
  EXPECT_THAT(read("mute").unknown,
              ElementsAre("memory_mhz", "other_processes", "sm_mhz", "throttle_reasons"));
}

}  // namespace
}  // namespace ksweep::test
