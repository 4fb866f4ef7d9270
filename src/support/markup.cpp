#include "support/markup.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/printable.hpp"

namespace ksweep {
namespace {

// A shortened message can end inside a character.
std::string valid_utf8(std::string text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; })) return text;
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : valid_utf8(printable(text))) {
    escaped += c == '&'   ? "&amp;"
               : c == '<' ? "&lt;"
               : c == '>' ? "&gt;"
               : c == '"' ? "&quot;"
                          : std::string(1, c);
    // Besides control characters, XML forbids just these two.
    if (escaped.ends_with("\xEF\xBF\xBE") || escaped.ends_with("\xEF\xBF\xBF"))
      escaped.back() = '\xBD';  // U+FFFD, the replacement character.
  }
  return escaped;
}

std::string markdown_text(std::string_view raw) {
  const std::string text = valid_utf8(single_line(raw));
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && text[at] != '_' && is_identifier_part(text[at]);
  };
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool is_markup = std::string_view("\\`*[]|~$#").find(c) != std::string_view::npos ||
                           (c == '_' && !(is_letter(i - 1) && is_letter(i + 1)));
    if (is_markup) escaped += '\\';
    escaped += c == '<'             ? "&lt;"
               : c == '&'           ? "&amp;"
               : c == '>' && i == 0 ? "&gt;"
                                    : std::string(1, c);
    // In a pull request, @name would notify somebody.
    if (c == '@') escaped += "&#8203;";
  }
  return escaped;
}

std::string markdown_paragraphs(const Strings& paragraphs) {
  std::string text;
  for (const std::string& paragraph : paragraphs) text += markdown_text(paragraph) + "\n\n";
  return text;
}

std::string markdown_table(const std::vector<Strings>& rows, std::string_view alignment) {
  std::string text;
  for (const Strings& row : rows) {
    for (const std::string& cell : row) text += "| " + markdown_text(cell) + " ";
    text += "|\n";
    if (&row != rows.data()) continue;
    for (const char side : alignment) text += side == 'r' ? "|--:" : "|---";
    text += "|\n";
  }
  return text + "\n";
}

}  // namespace ksweep
