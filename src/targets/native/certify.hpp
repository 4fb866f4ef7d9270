#pragma once

#include "model/certificate.hpp"
#include "targets/native/input_sets.hpp"

namespace ksweep {

/// Target::certify, for programs in a worker. `seed` is the sweep's.
std::vector<Certificate> certify_programs(InputSets& input_sets, Session& session,
                                          const Shape& shape, std::uint64_t seed,
                                          std::span<const CertifyOrder> orders);

}  // namespace ksweep
