#include "cli/output_paths.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "compare/comparison_json.hpp"
#include "dispatch/export/formats.hpp"
#include "report/sections.hpp"
#include "report/table_section.hpp"
#include "report/trace_section.hpp"
#include "results/read_results.hpp"
#include "support/gzip.hpp"

namespace ksweep {
namespace {

struct ReportFlags {
  Strings inputs;
  std::string output;
};

ExitCode report(const ReportFlags& flags) {
  if (fs::exists(flags.output) && !fs::is_directory(flags.output)) {
    throw InputError("-o {}: a report is a folder, but this is a file; choose another name",
                     flags.output);
  }
  Document document;
  std::vector<ResultsFile> results;
  std::vector<std::pair<std::string, Table>> tables;
  std::vector<fs::path> used;
  for (const std::string& input : flags.inputs) {
    const bool is_folder = fs::is_directory(input);
    std::set<fs::path> files;
    if (!is_folder) files.insert(input);
    for (const auto& entry :
         is_folder ? fs::recursive_directory_iterator(input) : fs::recursive_directory_iterator()) {
      if (without_gz(entry).extension() == ".json") files.insert(entry);
    }
    for (const fs::path& file : files) {
      StoredFile stored(file, "a results file");
      const DocumentKind kind = stored.kind();
      if (kind == DocumentKind::comparison) {
        add_comparison(document, read_comparison(stored));
      } else if (is_trace(stored.root())) {
        add_trace(document, file.filename(), read_stored_trace(file, stored.root()));
      } else if (is_table(stored.root())) {
        tables.emplace_back(file.filename(), table_from_json(stored.root(), file));
      } else if (kind == DocumentKind::results || !is_folder) {
        results.push_back({file, stored.take_results()});
      } else {
        continue;  // Benchmarks' figures lie beside results.
      }
      used.push_back(file);
    }
  }
  if (used.empty())
    throw InputError("{}: it holds no results, table or comparison; give what `ksweep run` wrote",
                     join(flags.inputs));
  std::vector<NamedTable> named;
  for (const auto& [name, table] : tables) {
    for (const DeviceTable& device : table.devices) named.push_back({name, &table, &device});
  }
  add_results(document, results, named);
  for (const NamedTable& table : named) add_table(document, table);
  const fs::path folder = flags.output;
  ensure_writable(folder / "index.html");
  for (const auto& [name, text] : document.files()) {
    refuse_overwriting(folder / name, used);
    write_atomically(folder / name, text, Durability::unsynced);
  }
  print_note("report: " + (folder / "index.html").string());
  return ExitCode::done;
}

}  // namespace

Subcommand report_subcommand() {
  const auto given = std::make_shared<ReportFlags>();
  return make_subcommand(
      "report", "Make a page, plots and a summary", given,
      {
          required(list_flag("results", given->inputs, "RESULTS",
                             "Results, tables, comparisons, traces, or folders of them")),
          required(text_flag("-o,--output", given->output, "DIR",
                             "Folder for index.html, summary.md and the plots")),
      },
      report);
}

}  // namespace ksweep
