#include "results/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "results/read_results.hpp"
#include "results/write_results.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

std::string checked_line(const std::string& text) { return digest_of(text) + " " + text + "\n"; }

std::optional<std::string> text_if_sound(const std::string& line) {
  std::string text = line.substr(line.find(' ') + 1);
  if (!line.starts_with(digest_of(text) + " ")) return std::nullopt;
  return text;
}

// Tries to take the lock, and keeps it on success. A POSIX lock is not inherited, so it ends with
// this process. File systems without locks count as free.
bool is_held_by_another(const Descriptor& file) {
  return lockf(file.get(), F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN);
}

}  // namespace

fs::path journal_of(const fs::path& results_file) { return results_file.string() + ".journal"; }

Journal::Journal(const fs::path& results_file, bool resume)
    : path_(journal_of(results_file)),
      file_(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)),
      resume_(resume) {
  if (!file_) throw IoError("{}: cannot open it: {}", path_.string(), errno_text());
  if (is_held_by_another(file_)) {
    throw IoError("{}: another run is writing these results; wait for it, or choose another -o",
                  results_file.string());
  }
}

Journal::~Journal() {
  if (file_ && !holds_shapes()) remove();
}

bool Journal::holds_shapes() const { return file_ && lseek(file_.get(), 0, SEEK_END) > 0; }

void Journal::check_identity(const std::string& stored, const Identity& identity) const {
  const Identity theirs = nlohmann::json::parse(stored);
  Strings differing;
  for (const auto& [name, value] : identity) {
    // An older journal lacks the flags that came later.
    if ((theirs.contains(name) ? theirs.at(name) : digest_of("")) != digest_of(value))
      differing.push_back(name);
  }
  if (differing.empty()) return;
  throw InputError(
      "{}: cannot resume, since the stopped run differs in its {}; undo that change, or run "
      "without --resume to start again",
      path_.string(), join(differing));
}

Journal::Contents Journal::open(const Identity& identity) {
  Identity digests = identity;
  for (auto& entry : digests) entry.second = digest_of(entry.second);
  header_ = checked_line(nlohmann::json(digests).dump());
  Contents contents = std::move(done_);
  if (!resume_ || !holds_shapes()) return contents;

  // Through our own descriptor: closing a second one would drop the lock.
  Strings lines = split(read_part(file_.get(), 0, lseek(file_.get(), 0, SEEK_END)), '\n');
  lines.pop_back();  // Empty, or torn.
  if (lines.empty()) return contents;
  const auto header = text_if_sound(lines[0]);
  if (!header) {
    throw InputError("{}: this is not a journal, or its start is damaged; run without --resume",
                     path_.string());
  }
  check_identity(*header, identity);
  sound_bytes_ = lines[0].size() + 1;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    sound_bytes_ += lines[i].size() + 1;
    const auto text = text_if_sound(lines[i]);
    if (!text) continue;
    std::size_t position = 0;
    const auto record = text->find('{');
    std::istringstream(text->substr(0, record)) >> position >> contents.tick_us;
    contents.shapes[position] = read_shape_record(text->substr(record));
  }
  return contents;
}

void Journal::record(std::size_t position, const ShapeResult& shape, double tick_us) {
  if (!file_) return;
  // An earlier run's journal is given up only now that there is something to replace it.
  const std::string text =
      (sound_bytes_ == 0 ? header_ : "") +
      checked_line(fmt::format("{} {} {}", position, tick_us, shape_record(shape)));
  const auto end = static_cast<off_t>(sound_bytes_);
  // Syncing guards only against the machine's own failure, so once a second is enough.
  const bool sync = since_sync_.seconds() > 1;
  if (ftruncate(file_.get(), end) != 0 || lseek(file_.get(), end, SEEK_SET) < 0 ||
      !write_all(file_.get(), text) || (sync && fdatasync(file_.get()) != 0)) {
    throw IoError("{}: cannot write it: {}", path_.string(), errno_text());
  }
  if (sync) since_sync_.lap();
  sound_bytes_ += text.size();
}

void Journal::remove() {
  if (file_) unlink(path_.c_str());
  file_ = Descriptor();
}

void Journal::remove_spent(const fs::path& results_file) {
  const fs::path path = journal_of(results_file);
  const Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file || is_held_by_another(file)) return;
  std::error_code ignored;
  if (fs::last_write_time(path, ignored) <= fs::last_write_time(results_file, ignored))
    unlink(path.c_str());
}

}  // namespace ksweep
