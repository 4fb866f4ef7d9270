#pragma once

#include <map>

#include "report/svg.hpp"

namespace ksweep {

/// Writes a page and its Markdown summary side by side. All text is escaped.
class Document {
 public:
  /// The summary holds only what a reviewer needs at a glance.
  enum class Reach { page, both };

  void section(const std::string& title);
  /// What the current section found. The page and the summary open with these.
  void findings(const Strings& lines, Reach reach = Reach::both);
  void heading(const std::string& title);
  void paragraphs(const Strings& texts, Reach reach = Reach::page);
  /// The first row is the heading. `alignment` has l or r for each column.
  void table(const std::vector<Strings>& rows, std::string_view alignment,
             Reach reach = Reach::page);
  /// Text whose lines and spaces count.
  void listing(const std::string& text, Reach reach = Reach::page);
  void figures(const std::vector<Figure>& figures);

  /// index.html, summary.md and an SVG file for each figure, by name.
  std::map<std::string, std::string> files() const;

 private:
  Strings sections_;
  std::string findings_html_;
  std::string findings_markdown_;
  std::string html_;
  std::string markdown_;
  std::map<std::string, std::string> pictures_;
};

}  // namespace ksweep
