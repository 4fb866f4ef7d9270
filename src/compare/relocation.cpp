#include "compare/relocation.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "config/json_file.hpp"
#include "support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view path_delimiters = " \t\r\n\"'=,:;@<>()";

bool starts_a_path(std::string_view text, std::size_t at) {
  if (text[at] != '/' || at + 1 == text.size() || text[at + 1] == '/' || text[at + 1] == '*' ||
      text[at + 1] == ' ')
    return false;
  const std::size_t word = text.find_last_of(path_delimiters, at) + 1;
  const std::string_view before = text.substr(word, at - word);
  const std::array flags = {"",        "-I",         "-L",       "-B",      "-isystem",
                            "-iquote", "-idirafter", "-include", "-imacros"};
  return std::find(flags.begin(), flags.end(), before) != flags.end();
}

void relocate_strings(Json& json, const Relocation& relocation) {
  if (json.is_string()) json = relocation.text(json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (Json& item : json) relocate_strings(item, relocation);
}

}  // namespace

std::optional<fs::path> path_inside(const fs::path& folder, const fs::path& path) {
  fs::path inside = path.lexically_relative(folder);
  if (inside.empty() || *inside.begin() == "..") return std::nullopt;
  return inside == "." ? fs::path() : inside;
}

bool Relocation::is_shared(const fs::path& inside) const {
  std::error_code missing;
  if (fs::exists(copy_ / inside, missing)) return false;
  if (contains({".npy", ".npz", ".safetensors", ".gguf", ".pt"}, inside.extension().native()))
    return true;
  fs::path folder = repository_;
  return std::any_of(inside.begin(), inside.end(), [&](const fs::path& name) {
    folder /= name;
    return fs::exists(folder / "pyvenv.cfg", missing) || fs::exists(folder / "conda-meta", missing);
  });
}

// Names may hold blanks, so only the file system can tell where a path ends. The match stops as
// soon as it is inside the repository, since links below that point may differ in the copy.
std::optional<Relocation::Match> Relocation::match_at(std::string_view text) const {
  if (text.starts_with(copy_.native())) return std::nullopt;
  for (std::size_t end = 0; end < text.size() && text[end] == '/';) {
    const std::size_t slash = end;
    end = std::min(text.find_first_of("/\n", slash + 1), text.size());
    std::error_code missing;
    fs::path real = fs::canonical(text.substr(0, end), missing);
    while (missing) {
      end = text.find_last_of(path_delimiters, end - 1);
      if (end == std::string_view::npos || end <= slash) return std::nullopt;
      real = fs::canonical(text.substr(0, end), missing);
    }
    const auto inside = path_inside(repository_, real);
    const std::string_view rest = text.substr(end, text.find_first_of(path_delimiters, end) - end);
    if (!inside || rest.starts_with("/../")) continue;
    if (is_shared(fs::path(inside->native() + std::string(rest)).relative_path()))
      return std::nullopt;
    return Match{end, inside->empty() ? copy_ : copy_ / *inside};
  }
  return std::nullopt;
}

std::string Relocation::text(std::string_view text) const {
  std::string moved;
  for (std::size_t at = 0; at < text.size();) {
    const auto match = starts_a_path(text, at) ? match_at(text.substr(at)) : std::nullopt;
    match ? moved += match->place.native() : moved += text[at];
    at += match ? match->length : 1;
  }
  return moved;
}

bool Relocation::is_in_copy(const fs::path& file) const {
  std::error_code missing;
  return !moves_nothing() && fs::is_regular_file(file, missing) &&
         path_inside(copy_, fs::canonical(file));
}

bool Relocation::is_left_behind(const fs::path& file) const {
  std::error_code missing;
  const auto inside = path_inside(repository_, fs::canonical(file, missing));
  return inside && !moves_nothing() && !is_in_copy(file) && !is_shared(*inside);
}

bool Relocation::rewrite_text_file(const fs::path& file) const {
  constexpr std::uintmax_t most_text_bytes = 16 << 20;
  if (!is_in_copy(file) || fs::file_size(file) > most_text_bytes) return false;
  const std::string before = try_read_file(file).value_or("");
  if (std::count(before.begin(), before.end(), '\0') > 0) return false;
  const std::string after = text(before);
  if (after == before) return false;
  const fs::perms permissions = fs::status(file).permissions();
  write_atomically(file, after, Durability::unsynced);
  fs::permissions(file, permissions);
  return true;
}

void Relocation::rewrite_config(const fs::path& file) const {
  const auto rewrite = [&](const fs::path& config) {
    if (!is_in_copy(config)) return Json();
    const Json before = read_json_file(config);
    Json after = before;
    relocate_strings(after, *this);
    if (after != before) write_atomically(config, after.dump(2), Durability::unsynced);
    return after;
  };
  const Json sweep = rewrite(file);
  if (sweep.contains("kernel") && sweep["kernel"].is_string())
    rewrite(file.parent_path() / sweep["kernel"].get<std::string>());
}

void Relocation::rewrite_links() const {
  std::vector<fs::path> links;
  for (const auto& entry : fs::recursive_directory_iterator(copy_)) {
    if (entry.is_symlink()) links.push_back(entry);
  }
  for (const fs::path& link : links) {
    const std::string target = text(fs::read_symlink(link).native());
    fs::remove(link);
    fs::create_symlink(target, link);
  }
}

}  // namespace ksweep
