#include "report/document.hpp"

#include <algorithm>

#include "support/files.hpp"

namespace ksweep {
namespace {

constexpr std::string_view page_style =
#include "page.css.inc"
    ;
constexpr std::string_view page_script =
#include "page.js.inc"
    ;

constexpr std::size_t most_rows_on_the_page = 5000;
constexpr std::size_t most_rows_in_the_summary = 100;
constexpr std::size_t least_rows_to_filter = 4;

std::string html_row(const Strings& cells, std::string_view alignment, bool is_heading) {
  std::string html = "<tr>";
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const char* classes = alignment[i] == 'r' ? " class=\"r\"" : "";
    html += is_heading ? fmt::format("<th{}><button>{}</button></th>", classes, xml_text(cells[i]))
                       : fmt::format("<td{}>{}</td>", classes, xml_text(cells[i]));
  }
  return html + "</tr>\n";
}

std::string rows_left_out(std::size_t rows, std::size_t shown) {
  return fmt::format("The first {} of {} rows; `ksweep export --format csv` gives all.", shown,
                     rows);
}

}  // namespace

void Document::section(const std::string& title) {
  sections_.push_back(title);
  html_ += fmt::format("<h2 id=\"part{}\">{}</h2>\n", sections_.size(), xml_text(title));
  markdown_ += "## " + markdown_paragraphs({title});
}

void Document::findings(const Strings& lines, Reach reach) {
  findings_html_ += fmt::format("<h3><a href=\"#part{}\">{}</a></h3>\n<ul>\n", sections_.size(),
                                xml_text(sections_.back()));
  for (const std::string& line : lines) findings_html_ += "<li>" + xml_text(line) + "</li>\n";
  findings_html_ += "</ul>\n";
  if (reach == Reach::page) return;
  findings_markdown_ += "### " + markdown_paragraphs({sections_.back()});
  for (const std::string& line : lines) findings_markdown_ += "- " + markdown_text(line) + "\n";
  findings_markdown_ += "\n";
}

void Document::heading(const std::string& title) { html_ += "<h3>" + xml_text(title) + "</h3>\n"; }

void Document::paragraphs(const Strings& texts, Reach reach) {
  for (const std::string& text : texts) html_ += "<p>" + xml_text(text) + "</p>\n";
  if (reach == Reach::both) markdown_ += markdown_paragraphs(texts);
}

void Document::table(const std::vector<Strings>& rows, std::string_view alignment, Reach reach) {
  const std::size_t count = rows.size() - 1;
  if (count >= least_rows_to_filter)
    html_ += "<input type=\"search\" placeholder=\"Filter\" aria-label=\"Filter the rows\">";
  html_ += "<div class=\"rows\"><table><thead>" + html_row(rows[0], alignment, true) +
           "</thead><tbody>\n";
  for (std::size_t i = 1; i <= std::min(count, most_rows_on_the_page); ++i)
    html_ += html_row(rows[i], alignment, false);
  html_ += "</tbody></table></div>\n";
  if (count > most_rows_on_the_page) paragraphs({rows_left_out(count, most_rows_on_the_page)});
  if (reach == Reach::page) return;
  markdown_ += markdown_table(
      {rows.data(), rows.data() + 1 + std::min(count, most_rows_in_the_summary)}, alignment);
  if (count > most_rows_in_the_summary)
    markdown_ +=
        fmt::format("{} more rows are in index.html.\n\n", count - most_rows_in_the_summary);
}

void Document::listing(const std::string& text, Reach reach) {
  html_ += "<pre>" + xml_text(text) + "</pre>\n";
  if (reach == Reach::page) return;
  Strings lines = split(trim(text), '\n');
  if (lines.size() > most_rows_in_the_summary) {
    lines.resize(most_rows_in_the_summary);
    lines.emplace_back("The rest is in index.html.");
  }
  for (const std::string& line : lines) markdown_ += "> " + markdown_text(trim(line)) + "  \n";
  markdown_ += "\n";
}

void Document::figures(const std::vector<Figure>& figures) {
  if (figures.empty()) return;
  html_ += "<div class=\"figures\">\n";
  for (const Figure& figure : figures) {
    const std::string stem = fmt::format("{}_{}", sections_.size(), file_stem(figure.name));
    std::string name = stem + ".svg";
    for (int copy = 2; pictures_.contains(name); ++copy)
      name = fmt::format("{}_{}.svg", stem, copy);
    pictures_[name] = figure.svg;
    html_ += figure.svg;
  }
  html_ += "</div>\n";
}

std::map<std::string, std::string> Document::files() const {
  std::map<std::string, std::string> files = pictures_;
  files["summary.md"] =
      (findings_markdown_.empty() ? "" : "## Findings\n\n" + findings_markdown_) + markdown_;
  files["index.html"] = fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>ksweep report</title>
<style>{}</style>
</head>
<body>
<h1>ksweep report</h1>
<section class="findings"><h2>Findings</h2>
{}</section>
{}<div id="tip" role="tooltip" hidden></div>
<script>{}</script>
</body>
</html>
)",
                                    page_style, findings_html_, html_, page_script);
  return files;
}

}  // namespace ksweep
