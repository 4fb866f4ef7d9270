#include "cli/output_paths.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "compare/comparison_json.hpp"
#include "report/sections.hpp"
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
      } else if (kind == DocumentKind::results || !is_folder) {
        results.push_back({file, stored.take_results()});
      } else {
        continue;  // Tables and benchmarks' figures lie beside results.
      }
      used.push_back(file);
    }
  }
  if (used.empty())
    throw InputError("{}: it holds no results and no comparison; give what `ksweep run` wrote",
                     join(flags.inputs));
  add_results(document, results);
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
  return make_subcommand("report", "Make a page, plots and a summary", given,
                         {
                             required(list_flag("results", given->inputs, "RESULTS",
                                                "Results, comparisons, or folders of them")),
                             required(text_flag("-o,--output", given->output, "DIR",
                                                "Folder for index.html, summary.md and the plots")),
                         },
                         report);
}

}  // namespace ksweep
