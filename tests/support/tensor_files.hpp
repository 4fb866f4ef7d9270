#pragma once

#include "support/sandbox.hpp"

// Files of tensors, byte for byte as NumPy and safetensors lay them out.
namespace ksweep::test {

template <typename T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string npy_of_floats(const std::vector<float>& values) {
  return npy_file("<f4", fmt::format("({},)", values.size()), bytes_of(values));
}

struct SavedTensor {
  std::string name;
  std::string dtype;
  std::vector<int> shape;
  std::string data;
};

inline std::string safetensors_file(const std::vector<SavedTensor>& tensors) {
  Json header = {{"__metadata__", {{"format", "pt"}}}};
  std::string data;
  for (const SavedTensor& one : tensors) {
    header[one.name] = {{"dtype", one.dtype},
                        {"shape", one.shape},
                        {"data_offsets", {data.size(), data.size() + one.data.size()}}};
    data += one.data;
  }
  const std::string text = header.dump() + "  ";
  return bytes_of<std::uint64_t>({text.size()}) + text + data;
}

/// Packs the sandbox's .npy files with Python's zipfile, as numpy.savez does. `is_huge` gives the
/// records of an archive past 2 GiB.
inline void write_npz(const Sandbox& box, const std::string& name, const Strings& members,
                      bool is_deflated, bool is_huge = false) {
  Strings command = {"python3", "-c",
                     fmt::format(R"(
import sys, zipfile
if {}: zipfile.ZIP64_LIMIT = 0
with zipfile.ZipFile(sys.argv[1], "w", {}) as archive:
    for name in sys.argv[2:]:
        with archive.open(name, "w", force_zip64=True) as member:
            member.write(open(name, "rb").read())
)",
                                 is_huge ? 1 : 0, is_deflated ? 8 : 0),
                     name};
  command.insert(command.end(), members.begin(), members.end());
  const CommandResult result = run_command({command, box.path()}, 60);
  ASSERT_TRUE(result.ending.succeeded()) << result.output;
}

}  // namespace ksweep::test
