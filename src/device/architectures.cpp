#include "device/architectures.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace ksweep {
namespace {

// The limits are from the CUDA Programming Guide's table of compute capabilities.
constexpr std::array<Architecture, 11> architectures = {{
    {75, "T4", "TU104", 40, 4, 64, 1024, 16},
    {80, "A100", "GA100", 108, 40, 164, 2048, 32},
    {86, "RTX 3090", "GA102", 82, 6, 100, 1536, 16},
    {87, "Jetson AGX Orin", "GA10B", 16, 4, 164, 1536, 16},
    {89, "RTX 4090", "AD102", 128, 72, 100, 1536, 24},
    {90, "H100 SXM", "GH100", 132, 50, 228, 2048, 32},
    {100, "B200", "GB100", 148, 126, 228, 2048, 32},
    {103, "B300", "GB110", 148, 126, 228, 2048, 32},
    {110, "Jetson Thor", "GB10B", 20, 32, 228, 1536, 24},
    {120, "RTX 5090", "GB202", 170, 96, 100, 1536, 24},
    {121, "GB10", "GB20B", 48, 24, 100, 1536, 24},
}};

constexpr std::int64_t registers_per_sm = 64 << 10;

std::int64_t rounded_up(std::int64_t value, std::int64_t step) {
  return (value + step - 1) / step * step;
}

// The driver keeps this much of each block's shared memory.
std::int64_t reserved_shared_bytes(std::int64_t number) { return number >= 80 ? 1024 : 0; }

}  // namespace

DeviceInfo Architecture::device() const {
  DeviceInfo info;
  info.name = card;
  info.facts = {sm_count, number, (shared_kib_per_sm << 10) - reserved_shared_bytes(number),
                l2_mib << 20};
  info.most_threads_per_block = 1024;
  info.most_registers_per_block = registers_per_sm;
  info.most_block = {1024, 1024, 64};
  info.most_grid = {INT32_MAX, 65535, 65535};
  return info;
}

std::int64_t Architecture::blocks_per_sm(const Geometry& launch, const Resources& used) const {
  const std::int64_t warps =
      rounded_up(launch.block[0] * launch.block[1] * launch.block[2], 32) / 32;
  // Each of an SM's four partitions hands out registers to whole warps, 256 at a time.
  const std::int64_t warps_by_registers =
      registers_per_sm / 4 / rounded_up(32 * std::max<std::int64_t>(used.registers, 1), 256) * 4;
  const std::int64_t shared = rounded_up(
      launch.shared_memory + used.static_shared_bytes + reserved_shared_bytes(number), 128);
  return std::min({most_blocks_per_sm, threads_per_sm / 32 / warps, warps_by_registers / warps,
                   (shared_kib_per_sm << 10) / std::max<std::int64_t>(shared, 1)});
}

const Architecture* find_architecture(std::int64_t number) {
  for (const Architecture& one : architectures) {
    if (one.number == number) return &one;
  }
  return nullptr;
}

const Architecture& architecture_named(const std::string& name) {
  Strings known;
  for (const Architecture& one : architectures) {
    const std::string plain = known.emplace_back(fmt::format("sm_{}", one.number));
    if (name == plain || name == full_architecture_name(one.number) ||
        (one.number >= 100 && name == plain + "f"))
      return one;
  }
  // People also write 90, 9.0, sm90 and compute_90.
  std::string digits = name;
  std::erase_if(digits, [](char letter) { return letter < '0' || letter > '9'; });
  const std::int64_t number = digits.size() == 2 || digits.size() == 3 ? std::stoi(digits) : 0;
  std::string hint = "unknown architecture";
  if (find_architecture(number) != nullptr) {
    hint += fmt::format("; did you mean sm_{}?", number);
  } else if (name.starts_with(fmt::format("sm_{}", number))) {
    hint = unknown_architecture_text(number) + ".";
  } else {
    hint += ".";
  }
  throw InputError(
      "--arch {}: {} The known ones are {}, with an \"a\" from sm_90 on or an \"f\" from sm_100 on",
      shorten(name, 40), hint, join(known));
}

std::string unknown_architecture_text(std::int64_t number) {
  const Architecture* nearest = &architectures.front();
  for (const Architecture& one : architectures) {
    if (one.number <= number) nearest = &one;
  }
  return fmt::format(
      "ksweep has no table of sm_{}'s limits and counters. `run` needs none, since it asks the "
      "GPU; "
      "for `check` and `counters`, the nearest is --arch sm_{}",
      number, nearest->number);
}

std::string full_architecture_name(std::int64_t number) {
  return fmt::format("sm_{}{}", number, number >= 90 ? "a" : "");
}

}  // namespace ksweep
