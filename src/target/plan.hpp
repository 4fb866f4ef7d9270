#pragma once

#include <string>
#include <vector>

#include "results/results.hpp"
#include "target/element_type.hpp"

// A config with every expression evaluated: all that the worker needs to run it.
namespace ksweep {

struct ArgumentPlan {
  int buffer = -1;  ///< Negative for a scalar.
  std::uint64_t bits = 0;
  std::size_t bytes = sizeof(void*);
};

struct LaunchPlan {
  std::string module;  ///< Its digest.
  std::string symbol;
  Geometry geometry;
  std::vector<ArgumentPlan> arguments;
};

struct ProgramPlan {
  std::vector<LaunchPlan> launches{};
  std::vector<Tolerance> tolerances{};  ///< One per buffer, or none to use the buffers' own.
};

struct BufferPlan {
  std::string name;
  ElementType type = ElementType::f32;
  Role role = Role::in;
  std::uint64_t elements = 0;
  Tolerance tolerance;
  bool reset = false;
  FillKind fill = FillKind::none;
  double fill_a = 0;  ///< As in Task.
  double fill_b = 0;
  std::string contents;  ///< For FillKind::file.
  ProgramPlan generator;

  std::uint64_t bytes() const { return bytes_for(type, elements); }
};

struct ShapePlan {
  std::vector<BufferPlan> buffers{};
  ProgramPlan reference{};  ///< Without launches, nothing is verified.
  std::uint64_t seed = 0;
  CacheMode cache = CacheMode::cold;

  bool verifies() const { return !reference.launches.empty(); }
};

}  // namespace ksweep
