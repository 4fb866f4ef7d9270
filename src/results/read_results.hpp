#pragma once

#include <exception>
#include <nlohmann/json.hpp>
#include <string_view>

#include "model/results.hpp"
#include "support/files.hpp"
#include "support/json.hpp"

namespace ksweep {

inline constexpr std::string_view results_kind =
    "a results file of `ksweep run` or `ksweep replay`";

enum class Builds { kept, dropped };

/// A sweep with more shards than shapes leaves some without any.
enum class EmptyShard { refused, taken };

enum class DocumentKind { results, comparison, other };

/// A file that may hold results, read once, so that it can be a pipe.
class StoredFile {
 public:
  /// `wanted` names what it should be. Throws InputError when it is no JSON.
  StoredFile(const fs::path& file, std::string_view wanted, Builds builds = Builds::kept);

  const std::string& name() const { return name_; }

  /// What kind of file it is, judged by its keys.
  DocumentKind kind() const;

  /// Without the shapes of a results file.
  const Json& root() const { return root_; }

  /// As `read_results`.
  Results take_results(EmptyShard empty_shard = EmptyShard::refused);

 private:
  bool take_shape(const Json& shape);

  std::string name_;
  Builds builds_;
  std::vector<ShapeResult> shapes_;
  std::vector<std::vector<std::vector<std::size_t>>> build_positions_;  // By shape and variant.
  std::exception_ptr shape_fault_;  // Held back, so that a foreign file is named as such first.
  Json root_;
};

/// Only the keys that every results file has are needed. All shapes get their axes in the order of
/// `default_shape`. Throws InputError for a truncated or foreign file.
Results read_results(const fs::path& file, Builds builds = Builds::kept,
                     EmptyShard empty_shard = EmptyShard::refused);

/// The inverse of `shape_record`.
ShapeResult read_shape_record(std::string_view record);

}  // namespace ksweep
