#include "targets/command/source_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "compile/compile_cache.hpp"
#include "config/named_files.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"
#include "support/signals.hpp"

namespace ksweep {
namespace {

// Changes whenever the file does. Empty for what is no ordinary file.
std::string stamp_of(const fs::path& path) {
  struct stat facts = {};
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode) ||
      path.native().starts_with("/proc/") || path.native().starts_with("/sys/") || is_stream(path))
    return "";
  return fmt::format("{}-{}.{}", facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
}

// In blocks, since a model's weights may not fit in memory.
std::string contents_digest(const fs::path& path) {
  constexpr std::int64_t block_bytes = 1 << 20;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  Digest digest;
  for (std::int64_t at = 0;; at += block_bytes) {
    throw_if_interrupted();
    const std::string block = read_part(file.get(), at, block_bytes);
    if (block.empty()) return digest.hex();
    digest.add(digest_of(block));
  }
}

// It holds the file's stamp, a space, and its digest from before it was written.
fs::path product_note(const fs::path& path) {
  return CompileCache::default_folder() / "products" / digest_of(path.native());
}

}  // namespace

std::string SourceFiles::digest(const std::vector<fs::path>& paths) {
  Digest all;
  for (const fs::path& path : paths) {
    File& file = files_[path] = {};
    const std::string stamp = stamp_of(path);
    const Strings noted = split(try_read_file(product_note(path)).value_or(""), ' ');
    if (noted.size() == 2 && noted[0] == stamp) {
      file = {noted[1], true};
    } else if (!stamp.empty()) {
      file.digest = contents_digest(path);
    }
    if (!file.digest.empty()) all.add(path.filename().native()).add(file.digest);
  }
  return all.hex();
}

void SourceFiles::note(const fs::path& path, Step step, bool was_written) {
  // The user may edit a script while it runs, but not during each of several runs in a row.
  constexpr int writes_of_a_product = 3;
  File& file = files_.at(path);
  int& writes = file.writes_in_a_row[step];
  writes = was_written ? writes + 1 : 0;
  if (!was_written) return;
  file.is_product |= file.digest.empty() || step == Step::build || writes >= writes_of_a_product;
  if (!file.is_product) return;
  ensure_writable(product_note(path));
  write_atomically(product_note(path), stamp_of(path) + " " + file.digest, Durability::unsynced);
}

SourceFiles::Watch::Watch(SourceFiles& sources, Step step,
                          const std::vector<const Command*>& naming)
    : sources_(&sources), step_(step) {
  for (const Command* command : naming) {
    for (const Strings* texts : {&command->arguments, &command->environment}) {
      for (const std::string& text : *texts) {
        for (const fs::path& path : paths_in(text, command->folder)) {
          if (sources.files_.contains(path)) stamps_[path] = stamp_of(path);
        }
      }
    }
  }
}

SourceFiles::Watch::~Watch() {
  try {
    for (const auto& [path, stamp] : stamps_) sources_->note(path, step_, stamp_of(path) != stamp);
  } catch (const std::exception&) {
    return;  // Without its note, a product counts as a changed source, which is the safe mistake.
  }
}

}  // namespace ksweep
