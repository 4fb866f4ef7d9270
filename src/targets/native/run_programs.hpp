#pragma once

#include "worker/client/session.hpp"

namespace ksweep {

struct PendingProgram {
  const ProgramPlan* plan;
  Outcome* outcome;
  std::size_t* launches = nullptr;  ///< Grows by those that certification checked.
  double* time_us = nullptr;        ///< For a request that screens.
};

/// Sends the programs in requests like `model`, and sets the outcome of each. One that takes the
/// worker down gets that as its outcome, and the others go on in a new worker.
void run_programs(Session& session, const Request& model, std::vector<PendingProgram> pending);

}  // namespace ksweep
