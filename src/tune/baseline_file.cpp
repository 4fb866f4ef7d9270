#include "tune/baseline_file.hpp"

#include "dispatch/export/formats.hpp"
#include "results/json_document.hpp"
#include "results/json_values.hpp"
#include "support/digest.hpp"
#include "tune/moe_baseline.hpp"
#include "tune/validation.hpp"

namespace ksweep {
namespace {

Baseline table_baseline(const fs::path& file, const Sweep& sweep) {
  const auto picks = std::make_shared<TablePicks>(read_table(file), file, sweep);
  return {[picks](const Shape& shape, const DeviceFacts& /*device*/) { return picks->at(shape); },
          [picks](const std::string& device) { return picks->use_device(device); }};
}

}  // namespace

void use_baseline_file(const fs::path& file, Sweep& sweep) {
  constexpr std::string_view kind =
      "a table of `ksweep export`, or a vLLM or SGLang fused-MoE config file";
  const Json root = read_json_document(file, kind);
  const bool is_table = root.contains("devices");
  if (!is_table && !is_moe_config(root))
    throw InputError("{}: this is no baseline; give {}", file.string(), kind);
  Baseline baseline =
      is_table ? table_baseline(file, sweep) : moe_baseline(root, file, sweep, sweep.warnings);
  baseline.file = file;
  baseline.digest = digest_of(one_line(root));
  sweep.kernel.baseline = std::move(baseline);
}

}  // namespace ksweep
