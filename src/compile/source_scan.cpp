#include "compile/source_scan.hpp"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "compile/flag_paths.hpp"
#include "support/digest.hpp"
#include "support/encoding.hpp"

namespace ksweep {

class SourceScanner::Walk {
 public:
  Walk(SourceScanner& scanner, Source source, bool into_system)
      : scanner_(&scanner), into_system_(into_system) {
    for (const std::string& flag : source.flags) record("flag", flag, false);
    source.flags.insert(source.flags.end(), scanner.system_->flags.begin(),
                        scanner.system_->flags.end());
    const FlagPaths named = paths_in_flags(source);
    scan_.has_plain_flags = named.are_plain;
    scan_.watched = named.watched;
    scan_.flags_text = join(named.flags, "\n");
    scan_.user_folders = source.include_folders;
    scan_.user_folders.insert(scan_.user_folders.end(), named.folders.begin(), named.folders.end());
    scan_.system_folders = scanner.system_->folders;
    for (const fs::path& folder : named.system_folders) {
      if (std::count(scan_.system_folders.begin(), scan_.system_folders.end(), folder) == 0)
        scan_.system_folders.push_back(folder);
    }
    if (source.text.empty()) {
      visit(source.file.filename().string(), source.file, false);
    } else {
      record(source.file.string(), source.text, true);
    }
    for (const std::string& file : named.files) pending_.push_back({{file, true}, source.folder});
  }

  SourceScan finish() {
    for (; !pending_.empty(); pending_.pop_front()) resolve(pending_.front());
    for (const std::string& name : found_) scan_.missing.erase(name);
    // A macro may name a header beside the file that includes it.
    scan_.user_folders.insert(scan_.user_folders.end(), computing_folders_.begin(),
                              computing_folders_.end());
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

  void record(const std::string& name, std::string_view content, bool is_system) {
    found_.insert(name);
    all_.add(name).add(content);
    if (!is_system) user_.add(name).add(content);
  }

  // Takes every match along the search path, not only the first, which covers #include_next.
  void resolve(const Pending& pending) {
    const std::string& name = pending.include.name;
    if (!pending.from_system) scan_.missing.insert(name);
    if (pending.include.quoted) visit(name, pending.from_folder / name, pending.from_system);
    if (!searched_.insert(name).second) return;
    const SystemHeaders& system = *scanner_->system_;
    for (const fs::path& folder : scan_.user_folders) visit(name, folder / name, false);
    if (const auto built_in = system.built_in.find(name); built_in != system.built_in.end()) {
      record(name, built_in->second, true);
      if (into_system_) follow(includes_in(built_in->second), {}, true);
    }
    for (const fs::path& folder : scan_.system_folders) visit(name, folder / name, true);
  }

  void visit(const std::string& name, const fs::path& path, bool is_system) {
    File* file = scanner_->read(path);
    if (file == nullptr) return;
    record(name, file->digest, is_system);
    if (is_system && !into_system_) return;
    // Resolving links in the user's folders keeps "../x/../x/a.h" from looping.
    const fs::path folder = is_system ? path.parent_path().lexically_normal()
                                      : fs::weakly_canonical(fs::absolute(path).parent_path());
    if (!visited_.insert((folder / path.filename()).string()).second) return;
    (is_system ? scan_.system_texts : scan_.user_texts).push_back(file->text);
    if (!is_system) {
      scan_.user_files[path.string()] = file->digest;
      for (const char* directive : {".incbin ", ".incbin\\", ".include \\\""}) {
        if (file->text->find(directive) != std::string::npos)
          scan_.gap = path.filename().string() + " has the assembler read a file";
      }
    }
    if (!file->includes) file->includes = includes_in(*file->text);
    follow(*file->includes, folder, is_system);
  }

  void follow(const std::vector<Include>& includes, const fs::path& folder, bool is_system) {
    for (const Include& include : includes) {
      if (!include.name.empty()) {
        pending_.push_back({include, folder, is_system});
      } else if (!is_system) {
        scan_.complete = false;
        computing_folders_.insert(folder);
      }
    }
  }

  SourceScanner* scanner_;
  bool into_system_;
  std::deque<Pending> pending_;
  std::unordered_set<std::string> searched_;
  std::unordered_set<std::string> found_;
  std::unordered_set<std::string> visited_;
  std::set<fs::path> computing_folders_;
  Digest all_;
  Digest user_;
  SourceScan scan_;
};

SourceScanner::File* SourceScanner::read(const fs::path& path) {
  const auto [place, is_new] = files_.try_emplace(path.string());
  std::error_code missing;
  if (is_new && fs::is_regular_file(path, missing)) {
    if (auto bytes = try_read_file(path)) {
      const std::string digest = digest_of(*bytes);
      std::string text = decode_text(std::move(*bytes));
      if (text.starts_with("\177ELF") || text.starts_with("!<arch>")) text = {};
      place->second = File{digest, std::make_shared<const std::string>(std::move(text))};
    }
  }
  return place->second ? &*place->second : nullptr;
}

SourceScan SourceScanner::scan(const Source& source, bool into_system) {
  return Walk(*this, source, into_system).finish();
}

bool SourceScan::is_current() const {
  return std::all_of(user_files.begin(), user_files.end(), [](const auto& file) {
    const auto text = try_read_file(file.first);
    return text && digest_of(*text) == file.second;
  });
}

}  // namespace ksweep
