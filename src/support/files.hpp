#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ksweep {

namespace fs = std::filesystem;

/// Owns an open file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// A file with no name, held in memory.
Descriptor memory_file(std::string_view contents = {});

/// False with errno set when not everything was written.
bool write_all(int descriptor, std::string_view bytes);

/// Up to `limit` bytes of an open file, whose position stays as it is.
std::string read_part(int descriptor, std::int64_t start, std::size_t limit);

std::optional<std::string> try_read_file(const fs::path& path);

/// Reads a file that the user named. Throws InputError when it is unreadable or past the limit.
std::string read_input_file(const fs::path& path, std::uint64_t limit_bytes);

/// A user's name, made safe as the start of a file's name.
std::string file_stem(const std::string& name);

/// A device or a pipe: it is written to, and never replaced.
bool is_stream(const fs::path& path);

enum class Durability { synced, unsynced };

/// Readers see the old contents or the new, never a part. Throws IoError.
void write_atomically(const fs::path& path, std::string_view contents,
                      Durability durability = Durability::synced);

/// Makes the file's folder and proves that it takes files, so a long run cannot end unsaved.
void ensure_writable(const fs::path& path);

/// A fresh folder under `parent`, removed with its contents.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace ksweep
