#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

namespace ksweep {
namespace {

int lower(char c) { return std::tolower(static_cast<unsigned char>(c)); }

// Edit distance that ignores case and counts a swap of neighbours as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = lower(a[i - 1]) == lower(b[j - 1]) ? 0 : 1;
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
    before.swap(last);
    last.swap(row);
  }
  return last.back();
}

void append_utf8(std::string& text, char32_t point) {
  const int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> lead = {0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead.at(trailing) | (point >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3F));
  }
}

std::string from_utf16(std::string_view bytes, bool little_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return little_endian ? first | second << 8 : second | first << 8;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t point = unit(at);
    if ((point & 0xFC00) == 0xD800 && at + 3 < bytes.size()) {
      at += 2;
      point = 0x10000 + ((point & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    append_utf8(text, point);
  }
  return text;
}

}  // namespace

Strings split(std::string_view text, char separator) {
  Strings parts;
  while (true) {
    const auto end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(const Strings& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

bool is_identifier_start(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

bool is_identifier_part(char c) { return is_identifier_start(c) || (c >= '0' && c <= '9'); }

bool is_identifier(std::string_view text) {
  return !text.empty() && is_identifier_start(text[0]) &&
         std::all_of(text.begin(), text.end(), is_identifier_part);
}

const std::string* nearest_name(std::string_view name, const Strings& known) {
  constexpr std::size_t longest_compared = 64;
  name = name.substr(0, longest_compared);
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(1, (name.size() + 1) / 3) + 1;
  for (const std::string& candidate : known) {
    const auto distance =
        edit_distance(name, std::string_view(candidate).substr(0, longest_compared));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest;
}

std::string suggest(std::string_view name, const Strings& known) {
  if (const std::string* nearest = nearest_name(name, known))
    return fmt::format("did you mean \"{}\"?", *nearest);
  if (known.empty()) return "none is defined";
  return "use one of: " + shorten(join(known), 400);
}

std::string shorten(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && (text[limit] & 0xC0) == 0x80) --limit;
  return std::string(text.substr(0, limit)) + "...";
}

std::string printable(std::string_view text) {
  std::string shown(text);
  for (char& c : shown) {
    if (c == '\t' || c == '\r') c = ' ';
    if (c != '\n' && std::iscntrl(static_cast<unsigned char>(c)) != 0) c = '?';
  }
  return shown;
}

std::string without_absolute_paths(std::string_view text) {
  constexpr std::string_view before_path = " \t\n\"'(=`";
  constexpr std::string_view after_path = " \t\n\"'():,`";
  std::string cleaned;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '/' && (at == 0 || before_path.find(text[at - 1]) != std::string_view::npos)) {
      const auto path = text.substr(at, text.find_first_of(after_path, at) - at);
      const auto last_slash = path.rfind('/');
      if (last_slash > 1) {
        at += last_slash;
        continue;
      }
    }
    cleaned += text[at];
  }
  return cleaned;
}

std::string decode_text(std::string bytes) {
  const std::string_view view = bytes;
  if (view.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  if (view.starts_with("\xFF\xFE")) return from_utf16(view.substr(2), true);
  if (view.starts_with("\xFE\xFF")) return from_utf16(view.substr(2), false);
  return bytes;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_identifier_part(c) || std::string_view("+,-./:=@%").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  return "'" + join(split(text, '\''), R"('\'')") + "'";
}

std::string shell_line(Strings words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

std::string format_bytes(double bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, units.at(unit));
}

std::string single_line(std::string_view text) {
  std::string line = printable(text);
  std::replace(line.begin(), line.end(), '\n', ' ');
  return line;
}

std::string some_of(const Strings& items, std::size_t shown) {
  if (items.size() <= shown) return join(items, "; ");
  return fmt::format(
      "{}; and {} more",
      fmt::join(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(shown), "; "),
      items.size() - shown);
}

std::string format_time(double microseconds) {
  if (microseconds < 0.5) return fmt::format("{:.3g} ns", microseconds * 1e3);
  if (microseconds < 100) return fmt::format("{:.2f} us", microseconds);
  if (microseconds < 1e4) return fmt::format("{:.1f} us", microseconds);
  return fmt::format("{:.2f} ms", microseconds / 1e3);
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ksweep
