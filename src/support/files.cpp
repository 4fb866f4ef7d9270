#include "support/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <limits>
#include <random>

#include "support/error.hpp"
#include "support/pipes.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

// Sequential, so that pipes and /proc files work too.
std::optional<std::string> read_stream(const fs::path& path, std::uint64_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string contents;
  if (struct stat facts = {}; fstat(file.get(), &facts) == 0 && S_ISREG(facts.st_mode)) {
    contents.reserve(std::min<std::uint64_t>(facts.st_size, limit));
  }
  std::array<char, 1 << 16> block;
  while (contents.size() <= limit) {
    const auto got = read(file.get(), block.data(), block.size());
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return std::nullopt;
    if (got > 0) contents.append(block.data(), static_cast<std::size_t>(got));
  }
  return contents;
}

fs::path temporary_sibling(const fs::path& path) {
  return path.parent_path() / fmt::format(".ksweep-{}-{:x}.tmp", getpid(), std::random_device()());
}

Descriptor create_new(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor memory_file(std::string_view contents) {
  Descriptor file(memfd_create("ksweep", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), contents)) {
    throw IoError("cannot make a file in memory: {}", errno_text());
  }
  return file;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::string read_part(int descriptor, std::int64_t start, std::size_t limit) {
  std::string contents(limit, '\0');
  const auto got = pread(descriptor, contents.data(), limit, start);
  contents.resize(got < 0 ? 0 : static_cast<std::size_t>(got));
  return contents;
}

std::optional<std::string> try_read_file(const fs::path& path) {
  return read_stream(path, std::numeric_limits<std::uint64_t>::max());
}

std::string read_input_file(const fs::path& path, std::uint64_t limit_bytes) {
  std::error_code not_regular;
  const auto size = fs::file_size(path, not_regular);
  if (not_regular || size <= limit_bytes) {
    auto contents = remembering_pipes(path, [&] { return read_stream(path, limit_bytes); });
    if (!contents) {
      throw InputError("{}: cannot read it: {}; check the path", path.string(), errno_text());
    }
    if (contents->size() <= limit_bytes) return std::move(*contents);
  }
  throw InputError("{}: the file is larger than the limit of {}; split it, or check the path",
                   path.string(), format_bytes(limit_bytes));
}

std::string file_stem(const std::string& name) {
  std::string stem = name.substr(0, 100);
  for (char& c : stem) c = is_identifier_part(c) || c == '-' ? c : '_';
  return stem;
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path.native().starts_with("/dev/std");
}

void write_atomically(const fs::path& path, std::string_view contents, Durability durability) {
  if (is_stream(path)) {
    const Descriptor stream(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (stream && write_all(stream.get(), contents)) return;
    throw IoError("{}: cannot write it: {}", path.string(), errno_text());
  }
  const fs::path target = fs::is_symlink(path) ? fs::weakly_canonical(path) : path;
  const fs::path temporary = temporary_sibling(target);
  const Descriptor file = create_new(temporary);
  if (file && write_all(file.get(), contents) &&
      (durability == Durability::unsynced || fsync(file.get()) == 0) &&
      rename(temporary.c_str(), target.c_str()) == 0) {
    return;
  }
  const std::string reason = errno_text();
  unlink(temporary.c_str());
  throw IoError("{}: cannot write it: {}", path.string(), reason);
}

void ensure_writable(const fs::path& path) {
  if (is_stream(path)) return;
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  const fs::path probe = temporary_sibling(path);
  if (!create_new(probe)) {
    throw IoError("{}: cannot write there: {}; choose another place with -o", path.string(),
                  error ? error.message() : errno_text());
  }
  unlink(probe.c_str());
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string pattern = fs::absolute(parent / "ksweep-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) {
    throw IoError("cannot make a folder in {}: {}", parent.string(), errno_text());
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace ksweep
