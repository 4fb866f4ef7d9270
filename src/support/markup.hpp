#pragma once

#include "support/text.hpp"

// Users' text stays text in HTML, SVG and Markdown.
namespace ksweep {

/// For elements and quoted attributes. Bytes that XML cannot hold are replaced.
std::string xml_text(std::string_view text);

std::string markdown_text(std::string_view text);

// These two escape their text, and end with a blank line.
std::string markdown_paragraphs(const Strings& paragraphs);
std::string markdown_table(const std::vector<Strings>& rows, std::string_view alignment);

}  // namespace ksweep
