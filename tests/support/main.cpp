#include <gmock/gmock.h>

#include "cli/helper_process.hpp"

int main(int argc, char** argv) {
  // Tests that use a Builder start this binary as their compiler process.
  if (const auto code = ksweep::run_helper_process({argv + 1, argv + argc})) return *code;
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
