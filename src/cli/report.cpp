#include "cli/report.hpp"

#include "cli/output_paths.hpp"
#include "cli/terminal.hpp"
#include "compare/comparison_json.hpp"
#include "report/sections.hpp"
#include "results/json_document.hpp"
#include "results/read_results.hpp"

namespace ksweep {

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
      if (entry.path().native().ends_with(".json") || entry.path().native().ends_with(".json.gz"))
        files.insert(entry);
    }
    for (const fs::path& file : files) {
      const DocumentKind kind = kind_of_document(file);
      if (kind == DocumentKind::comparison) {
        add_comparison(document, read_comparison(file));
      } else if (kind == DocumentKind::results || !is_folder) {
        results.push_back({file, read_results(file)});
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

}  // namespace ksweep
