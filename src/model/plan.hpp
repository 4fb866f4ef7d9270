#pragma once

#include <string>
#include <vector>

#include "model/element_type.hpp"
#include "model/results.hpp"

// A config with every expression evaluated: all that the worker needs to run it.
namespace ksweep {

struct TensorMapPlan {
  int buffer = 0;
  ElementType type = ElementType::u8;
  std::vector<std::uint64_t> size{};
  std::vector<std::uint64_t> stride_bytes{};
  std::vector<std::uint32_t> box{};
  std::int64_t swizzle = 0;
  std::int64_t l2_promotion = 0;
};

inline constexpr std::size_t tensor_map_bytes = 128;

/// An argument, or one member of a struct.
struct ArgumentPlan {
  int buffer = -1;         ///< Negative for a scalar or a tensor map.
  std::uint64_t bits = 0;  ///< A scalar's; for a tensor map, its position in the launch's list.
  std::size_t bytes = sizeof(void*);
  bool continues_struct = false;
};

struct LaunchAttributes {
  bool pdl = false;  ///< It may start before the kernel ahead of it has ended.
  bool cooperative = false;
};

/// The module of every Python function. A launch's symbol then describes the call.
inline constexpr std::string_view python_module_name = "python";

struct LaunchPlan {
  std::string module;  ///< Its digest.
  std::string symbol;
  Geometry geometry;
  std::vector<ArgumentPlan> arguments;
  std::vector<TensorMapPlan> tensor_maps{};
  bool is_launcher = false;
  LaunchAttributes attributes{};

  bool is_python() const { return module.starts_with(python_module_name); }
};

struct ProgramPlan {
  std::vector<LaunchPlan> launches{};
  std::vector<Tolerance> tolerances{};  ///< One per buffer, or none to use the buffers' own.
  std::size_t slot = 0;        ///< Whose buffers it runs on: a worker holds one set per layout.
  double certify_seconds = 0;  ///< As in CertifyOrder.
};

struct BufferPlan {
  std::string name;
  ElementType type = ElementType::f32;
  Role role = Role::in;
  std::uint64_t elements = 0;
  Tolerance tolerance;
  std::uint64_t row_length = 0;  ///< The last of its dims, where it has some.
  bool reset = false;
  FillKind fill = FillKind::none;
  double fill_a = 0;  ///< As in Task.
  double fill_b = 0;
  std::string contents;  ///< For FillKind::file.
  std::string expected;  ///< An output's right values, where a file gives them.
  ProgramPlan generator;
  int mask = -1;  ///< A buffer's position, or negative.
  bool is_yield = false;
  bool is_hot = false;

  std::uint64_t bytes() const { return bytes_for(type, elements); }
};

struct ShapePlan {
  std::vector<BufferPlan> buffers{};
  ProgramPlan reference{};
  std::uint64_t seed = 0;
  CacheMode cache = CacheMode::cold;
  std::vector<ProgramPlan> prepare{};
  std::vector<ProgramPlan> neighbours{};  ///< Only in the `layer` mode.
  bool reuses_memory = false;     ///< It may take a larger block that an earlier shape left.
  bool checks_samples = false;    ///< False under --no-verify.
  bool trusts_reference = false;  ///< Then a NaN in its output is no failure.
  bool has_expected = false;

  bool verifies() const { return has_expected || !reference.launches.empty(); }

  /// While a shape is prepared, its programs are numbered: each buffer's generator, the reference,
  /// the steps of `prepare`, then the neighbours.
  const ProgramPlan& program(std::size_t index) const {
    if (index < buffers.size()) return buffers[index].generator;
    const std::size_t step = index - buffers.size() - 1;
    if (step < prepare.size()) return prepare[step];
    const std::size_t neighbour = step - prepare.size();
    return index > buffers.size() && neighbour < neighbours.size() ? neighbours[neighbour]
                                                                   : reference;
  }
};

}  // namespace ksweep
