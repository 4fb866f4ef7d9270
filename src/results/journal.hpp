#pragma once

#include <map>

#include "model/results.hpp"
#include "support/files.hpp"
#include "support/stopwatch.hpp"

namespace ksweep {

fs::path journal_of(const fs::path& results_file);

/// Keeps each finished shape beside the results file, so that a stopped run can go on. Lines are
/// checksummed and only appended: a torn one costs its own shape.
class Journal {
 public:
  /// What two runs must share for one to go on from the other, by names that a user understands.
  using Identity = std::map<std::string, std::string>;

  struct Contents {
    std::map<std::size_t, ShapeResult> shapes;  ///< By position in the sweep.
    double tick_us = 0;
  };

  /// Keeps nothing.
  Journal() = default;

  /// Keeps nothing either, but a run starts with these shapes done.
  explicit Journal(Contents done) : done_(std::move(done)) {}

  /// Locks the journal of a results file. Throws IoError when another run holds it.
  Journal(const fs::path& results_file, bool resume);
  Journal(Journal&&) = default;
  Journal& operator=(Journal&&) = default;
  ~Journal();

  const fs::path& path() const { return path_; }
  bool holds_shapes() const;

  /// When resuming, what the journal holds. Throws InputError when it is another run's.
  Contents open(const Identity& identity);

  /// A later record of a shape replaces an earlier one. Throws IoError.
  void record(std::size_t position, const ShapeResult& shape, double tick_us);

  void remove();

  /// Removes the journal that a results file was written from, but never a later run's.
  static void remove_spent(const fs::path& results_file);

 private:
  void check_identity(const std::string& stored, const Identity& identity) const;

  Contents done_;
  fs::path path_;
  Descriptor file_;
  bool resume_ = false;
  std::string header_;
  std::uint64_t sound_bytes_ = 0;
  Stopwatch since_sync_;
};

}  // namespace ksweep
