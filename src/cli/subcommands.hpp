#pragma once

#include "cli/flags.hpp"

// Each is defined in the file of its name, with its flags.
namespace ksweep {

Subcommand init_subcommand();
Subcommand check_subcommand();
Subcommand run_subcommand();
Subcommand export_subcommand();
Subcommand compare_subcommand();
Subcommand report_subcommand();
Subcommand bench_subcommand();
Subcommand replay_subcommand();
Subcommand trace_subcommand();
Subcommand tune_subcommand();
Subcommand apply_subcommand();
Subcommand submit_subcommand();
Subcommand merge_subcommand();
Subcommand counters_subcommand();
Subcommand doctor_subcommand();

/// `all` must outlive it, and may go on to hold it too.
Subcommand completion_subcommand(const std::vector<Subcommand>& all);

}  // namespace ksweep
