#include "compile/source_scan.hpp"

#include <algorithm>
#include <deque>

#include "compile/flag_paths.hpp"
#include "support/digest.hpp"

namespace ksweep {

class SourceScanner::Walk {
 public:
  Walk(SourceScanner& scanner, const Source& source) : scanner_(&scanner) {
    const FlagPaths named = paths_in_flags(source);
    user_folders_ = source.include_folders;
    user_folders_.insert(user_folders_.end(), named.folders.begin(), named.folders.end());
    system_folders_ = scanner.system_->folders;
    for (const fs::path& folder : named.system_folders) {
      if (std::count(system_folders_.begin(), system_folders_.end(), folder) == 0)
        system_folders_.push_back(folder);
    }
    for (const std::string& flag : source.flags) record("flag", flag, false);
    for (const std::string& flag : named.flags)
      scan_.identifiers.merge(read_source_text(flag, true).identifiers);
    if (source.text.empty()) {
      visit(source.file.filename().string(), source.file, false);
    } else {
      visit_text(source.file.string(), source.text);
    }
    for (const std::string& file : named.files) pending_.push_back({{file, true}, source.folder});
  }

  SourceScan finish() {
    for (; !pending_.empty(); pending_.pop_front()) resolve(pending_.front());
    scan_.digest = all_.hex();
    scan_.user_digest = user_.hex();
    return std::move(scan_);
  }

 private:
  struct Pending {
    Include include;
    fs::path from_folder;
    bool from_system = false;
  };

  void record(std::string_view name, std::string_view content, bool is_system) {
    all_.add(name).add(content);
    if (!is_system) user_.add(name).add(content);
  }

  // Takes every match along the search path, not only the first, which covers #include_next.
  void resolve(const Pending& pending) {
    const std::string& name = pending.include.name;
    if (pending.include.quoted) visit(name, pending.from_folder / name, pending.from_system);
    if (!searched_.insert(name).second) return;
    const SystemHeaders& system = *scanner_->system_;
    for (const fs::path& folder : user_folders_) visit(name, folder / name, false);
    if (const auto built_in = system.built_in.find(name); built_in != system.built_in.end()) {
      visit_text(name, built_in->second);
    }
    for (const fs::path& folder : system_folders_) visit(name, folder / name, true);
  }

  void visit_text(const std::string& name, const std::string& text) {
    record(name, text, true);
    for (const Include& include : read_source_text(text, false).includes) {
      pending_.push_back({include, {}, true});
    }
  }

  void visit(const std::string& name, const fs::path& path, bool is_system) {
    const File* file = scanner_->read(path, is_system);
    if (file == nullptr) return;
    record(name, file->digest, is_system);
    // Resolving links in the user's folders keeps "../x/../x/a.h" from looping.
    const fs::path folder = is_system ? path.parent_path().lexically_normal()
                                      : fs::weakly_canonical(fs::absolute(path).parent_path());
    if (!visited_.insert((folder / path.filename()).string()).second) return;
    if (!is_system) {
      scan_.user_files[path.string()] = file->digest;
      scan_.identifiers.insert(file->text.identifiers.begin(), file->text.identifiers.end());
      if (file->text.has_computed_include) scan_.complete = false;
    }
    for (const Include& include : file->text.includes) {
      pending_.push_back({include, folder, is_system});
    }
  }

  SourceScanner* scanner_;
  std::vector<fs::path> user_folders_;
  std::vector<fs::path> system_folders_;
  std::deque<Pending> pending_;
  std::unordered_set<std::string> searched_;
  std::unordered_set<std::string> visited_;
  Digest all_;
  Digest user_;
  SourceScan scan_;
};

const SourceScanner::File* SourceScanner::read(const fs::path& path, bool is_system) {
  const auto [place, is_new] =
      files_.try_emplace((is_system ? "system " : "user ") + path.string());
  std::error_code missing;
  if (is_new && fs::is_regular_file(path, missing)) {
    if (const auto text = try_read_file(path)) {
      place->second = File{digest_of(*text), read_source_text(*text, !is_system)};
    }
  }
  return place->second ? &*place->second : nullptr;
}

SourceScan SourceScanner::scan(const Source& source) { return Walk(*this, source).finish(); }

bool SourceScan::is_current() const {
  return std::all_of(user_files.begin(), user_files.end(), [](const auto& file) {
    const auto text = try_read_file(file.first);
    return text && digest_of(*text) == file.second;
  });
}

}  // namespace ksweep
