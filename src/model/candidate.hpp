#pragma once

#include "model/kernel.hpp"
#include "model/results.hpp"

namespace ksweep {

/// A variant's number among all combinations of all implementations of its kernel.
using VariantId = std::uint64_t;

/// A variant, with the config that says how to build and launch it.
struct Candidate {
  const Kernel* kernel = nullptr;
  const Implementation* implementation = nullptr;
  VariantId id = 0;
  Bindings parameters;
};

inline VariantName name_of(const Candidate& candidate) {
  return {candidate.implementation->name, candidate.parameters};
}

}  // namespace ksweep
