#pragma once

#include <string>
#include <vector>

// Files that travel in the binary, for `ksweep init` to write.
namespace ksweep {

struct NewFile {
  std::string name;
  std::string text;
};

/// Source, config and sweep, in that order.
std::vector<NewFile> example_files(bool for_gpu);

std::vector<NewFile> schema_files();

}  // namespace ksweep
