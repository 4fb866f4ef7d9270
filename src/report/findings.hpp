#pragma once

#include "dispatch/table.hpp"
#include "report/standings.hpp"

// What a report opens with.
namespace ksweep {

/// One device's part of a table, with the name of its file.
struct NamedTable {
  std::string name;
  const Table* table;
  const DeviceTable* device;
};

/// How some table did at a run's shapes.
struct JudgedTable {
  std::string table;   ///< "t.json", or "the default table"
  std::string shapes;  ///< "12 shapes, 4 of them unseen"
  Validation validation;
};

/// At the shapes where its pick was tried.
JudgedTable judge_table(const NamedTable& table, const Results& results);

/// The run's own validation, which it must have.
JudgedTable own_validation(const Results& results);

/// Sentences on gain, regret and failures.
Strings findings_of(const Standings& standings, const std::vector<JudgedTable>& tables);

}  // namespace ksweep
