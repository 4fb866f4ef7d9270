// libFuzzer's entry for each reader of users' files. KSWEEP_FUZZ names the reader; see
// scripts/sanitize. A reader may refuse its input as bad, but must do nothing worse.

#include <nlohmann/json.hpp>

#include "cli/results_table.hpp"
#include "compare/comparison_json.hpp"
#include "compare/comparison_table.hpp"
#include "compare/stored.hpp"
#include "compile/compiler_log.hpp"
#include "compile/dependency_lists.hpp"
#include "compile/device_code.hpp"
#include "compile/launcher_resources.hpp"
#include "compile/template_use.hpp"
#include "config/compile_commands.hpp"
#include "config/json_file.hpp"
#include "config/shapes_file.hpp"
#include "dispatch/export/formats.hpp"
#include "dispatch/fit/conditions.hpp"
#include "dispatch/fit/fit.hpp"
#include "expr/parse.hpp"
#include "expr/print.hpp"
#include "init/draft_config.hpp"
#include "report/trace_section.hpp"
#include "results/import/tensors.hpp"
#include "results/read_results.hpp"
#include "results/write_results.hpp"
#include "space/baseline.hpp"
#include "support/process.hpp"
#include "targets/native/sanitizer_log.hpp"
#include "targets/registry.hpp"
#include "targets/replay/replay_target.hpp"
#include "tune/baseline_file.hpp"

namespace ksweep {
namespace {

void fuzz_expression(const std::string& text) {
  Scope scope;
  scope.set_all({{"n", std::int64_t{7}}, {"x", 0.5}, {"s", std::string("a")}});
  Expr expression;
  try {
    expression = parse_expression(text);
    to_text(specialise(expression, {{"n", std::int64_t{7}}}));
    evaluate(expression, scope);
  } catch (const ExprError&) {
  }
}

void export_table(const Table& table) {
  table_json(table);
  python_module(table);
  cpp_header(table, "kernel");
}

void fuzz_results(const fs::path& file) {
  const Results results = read_results(file, Builds::kept);
  results_text(results);
  results_table(results, "sweep.json");
  Pool pool = pool_results({{"results", results}}, false);
  fold_conditions(pool);
  export_table(fit_table(pool, {}).table);
}

void fuzz_table(const fs::path& file) {
  const Table table = read_table(file);
  for (const DeviceTable& device : table.devices) device.select(table.axes);
  export_table(table);
}

void fuzz_benchmarks(const fs::path& file) {
  const Comparison comparison = compare_stored(file, file, {}, 0.005, 0.02);
  comparison_json(comparison);
  comparison_markdown(comparison);
}

void fuzz_baseline(const fs::path& file) {
  const fs::path sweep_file = file.parent_path() / "sweep.json";
  write_atomically(sweep_file, R"({"format": 1, "shapes": {"M": [1, 100]}, "kernel": {
    "name": "k", "shape": {"M": 1}, "buffers": {"y": {"type": "f32", "size": "M", "role": "out"}},
    "implementations": {"mine": {"source": "input", "parameters": {"BLOCK_SIZE_M": [16, 32]},
      "launch": {"entry": "k", "grid": 1, "block": 32, "args": ["y"]}}}}})",
                   Durability::unsynced);
  Sweep sweep = read_sweep(sweep_file, target_types());
  use_baseline_file(file, sweep);
  sweep.kernel.baseline->use_device("Card");
  for (const Shape& shape : sweep.shapes) sweep.kernel.baseline->pick(shape, {});
}

void fuzz_database(const fs::path& file) {
  for (const Toolchain toolchain : {Toolchain::host, Toolchain::nvrtc, Toolchain::nvcc})
    find_compile_command(file, file.parent_path() / "kernel.cu", toolchain, true);
}

void fuzz_signature(const std::string& text) {
  const SourceOutline outline = outline_source(text);
  for (const Signature& kernel : outline.kernels)
    draft_config(outline, kernel, {"kernel.cu"}, "config.json");
}

void fuzz_source(const std::string& text) {
  includes_in(text);
  use_of("BLOCK", text);
  unread_template_parameters("kernel", {std::make_shared<const std::string>(text)});
}

void fuzz_device_code(const std::string& image) {
  for (const DeviceCode& code : read_device_code(image)) code.architecture_name();
  launcher_resources(image, "put", "");
}

// Users' kernels and file names can put anything into what the tools print.
void fuzz_log(const std::string& log) {
  missing_instruction(error_lines(log));
  for (const std::string& kernel : kernels_in_log(log)) resources_in_log(log, kernel);
  search_folders_in_log(log);
  files_in_make_rule(log);
  files_in_line_markers(log);
  for (const SanitizerTool tool : {SanitizerTool::memcheck, SanitizerTool::racecheck})
    sanitizer_verdict(tool, {}, log);
}

void fuzz_trace(const fs::path& file) {
  Document document;
  add_trace(document, "trace", read_stored_trace(file, read_json_file(file)));
  document.files();
}

void fuzz(const std::string& text) {
  static const std::string reader = environment_variable("KSWEEP_FUZZ").value_or("expression");
  static const TemporaryFolder folder;
  static const fs::path file = folder.path() / "input";
  if (reader == "expression") return fuzz_expression(text);
  if (reader == "signature") return fuzz_signature(text);
  if (reader == "source") return fuzz_source(text);
  if (reader == "device_code") return fuzz_device_code(text);
  if (reader == "log") return fuzz_log(text);
  write_atomically(file, text, Durability::unsynced);
  Strings warnings;
  if (reader == "sweep") {
    const Sweep sweep = read_sweep(file, target_types());
    baseline_at(Space(sweep.kernel), sweep.kernel.default_shape, {});
  }
  if (reader == "shapes")
    read_shapes_file(file, {{"n", std::int64_t{1}}, {"mode", std::string("a")}}, warnings);
  if (reader == "results") fuzz_results(file);
  if (reader == "table") fuzz_table(file);
  if (reader == "recording") ReplayTarget(read_recording(file)).environment();
  if (reader == "benchmarks") fuzz_benchmarks(file);
  if (reader == "baseline") fuzz_baseline(file);
  if (reader == "database") fuzz_database(file);
  if (reader == "trace") fuzz_trace(file);
  if (reader == "tensors") {
    BufferPlan buffer;
    buffer.elements = 2;
    read_tensor({.where = {}, .path = {file.string()}, .converts = true}, {}, buffer);
  }
}

}  // namespace
}  // namespace ksweep

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    ksweep::fuzz({data, size});
  } catch (const ksweep::InputError&) {
    // From a seed that its reader refuses, the fuzzer finds little.
    if (ksweep::environment_variable("KSWEEP_FUZZ_STRICT")) throw;
  }
  return 0;
}
