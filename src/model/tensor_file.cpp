#include "model/tensor_file.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>

namespace ksweep {
namespace {

std::string without_wildcards(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\*?[").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

// With * for each expression.
std::string wildcard_pattern(const Template& text) {
  std::string pattern;
  for (const auto& part : text) {
    const auto* literal = std::get_if<std::string>(&part);
    pattern += literal != nullptr ? without_wildcards(*literal) : "*";
  }
  return pattern;
}

}  // namespace

fs::path TensorFile::path_at(const Scope& shape) const {
  for (const auto& part : path) {
    const auto* formula = std::get_if<Formula>(&part);
    if (formula == nullptr) continue;
    const std::string text = to_token(formula->value(shape));
    if (text.starts_with('.') || text.find('/') != std::string::npos)
      formula->fail(shape, "in a file's name it cannot hold a / or start with a dot; change it");
  }
  return folder / fill_in(path, shape);
}

std::vector<fs::path> TensorFile::matching_files() const {
  if (path.size() == 1) return {path_at({})};
  const fs::path pattern = fs::path(without_wildcards(folder.native())) / wildcard_pattern(path);
  glob_t found = {};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<fs::path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::erase_if(files, [](const fs::path& file) {
    std::error_code unreadable;
    return !fs::is_regular_file(file, unreadable);
  });
  std::sort(files.begin(), files.end());
  return files;
}

bool TensorFile::may_be_named(const std::string& tensor) const {
  return name.empty() ? tensor == buffer
                      : fnmatch(wildcard_pattern(name).c_str(), tensor.c_str(), 0) == 0;
}

bool has_tensor_extension(std::string_view file) {
  return file.ends_with(".npy") || file.ends_with(".npz") || file.ends_with(".safetensors");
}

}  // namespace ksweep
