#include "support/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace ksweep {

MappedFile::MappedFile(const fs::path& path, std::uint64_t pipe_limit_bytes) {
  std::error_code not_regular;
  const std::size_t size = fs::file_size(path, not_regular);
  if (!not_regular) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start != MAP_FAILED) {
      owner_ = std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); });
      bytes_ = {static_cast<const char*>(start), size};
      return;
    }
  }
  const auto whole = std::make_shared<std::string>(read_input_file(path, pipe_limit_bytes));
  owner_ = whole;
  bytes_ = *whole;
}

}  // namespace ksweep
