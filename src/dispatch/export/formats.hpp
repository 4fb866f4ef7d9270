#pragma once

#include "dispatch/fit/fit.hpp"
#include "support/files.hpp"
#include "support/json.hpp"

// One writer per export format. The same input always gives the same bytes.
namespace ksweep {

/// For formats whose reader fixes the file's name.
struct NamedText {
  std::string name;
  std::string text;
};

std::string table_json(const Table& table);
bool is_table(const Json& root);
/// These two throw InputError.
Table read_table(const fs::path& file);
Table table_from_json(const Json& root, const std::string& name);

// These two throw InputError for a requirement that cannot be written as code.
std::string cpp_header(const Table& table, const std::string& space);
std::string python_module(const Table& table);

std::string csv_text(const Pool& pool, const Table& table);
std::string t4_json(const Pool& pool);
std::string gbench_json(const Pool& pool);

/// As Google Benchmark names a benchmark with these arguments: "kernel/batch:8".
std::string benchmark_name(const std::string& kernel, const Bindings& shape);

/// Throws InputError for what Kernel Launcher cannot tell apart.
NamedText wisdom_file(const Pool& pool, const Table& table);

}  // namespace ksweep
