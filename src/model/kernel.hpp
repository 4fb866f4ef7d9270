#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/choices.hpp"
#include "model/command_spec.hpp"
#include "model/device_facts.hpp"
#include "model/results.hpp"
#include "model/target_type.hpp"
#include "model/tensor_file.hpp"
#include "support/files.hpp"

// A kernel config, checked: every name resolves, every file exists.
namespace ksweep {

/// A value for every axis of a kernel, in the config's order.
using Shape = Bindings;

struct ScalarArgument {
  ScalarType type;
  Formula value;
};

/// A TMA descriptor. Its lists start with the dimension that is contiguous.
struct TensorMapArgument {
  std::size_t buffer = 0;
  std::vector<Formula> size{};    ///< In the buffer's elements, like `stride` and `box`.
  std::vector<Formula> stride{};  ///< Of every dimension but the first; none where it is dense.
  std::vector<Formula> box{};
  Formula swizzle{};  ///< In bytes, like `l2_promotion`.
  Formula l2_promotion{};
};

/// A buffer's position in Kernel::buffers, a scalar, or a tensor map.
using Member = std::variant<std::size_t, ScalarArgument, TensorMapArgument>;

/// One of a function's parameters. Only a struct has several members.
using Argument = std::vector<Member>;

/// The text of an entry, cut where the value of a name is pasted in.
using EntryPart = std::variant<std::string, Formula>;

struct Launch {
  Location where;
  std::string entry_text;
  std::vector<EntryPart> entry;
  std::vector<Argument> arguments;
  // CUDA only: up to three dimensions each.
  std::vector<Formula> grid;
  std::vector<Formula> block;
  std::vector<Formula> cluster;
  std::optional<Formula> shared_memory;
  std::optional<Formula> pdl;  ///< Whether it is a programmatic dependent launch.
  std::optional<Formula> cooperative;
};

struct Macro {
  std::string name;
  Formula value;
};

/// What becomes of a value that a Python function returns for a buffer.
enum class Returned {
  never,
  by_name,  ///< It may be in a dict.
  always,   ///< It may also be the only array, or one of a tuple.
};

/// The program's one launch lists the buffers that the function takes or may return.
struct PythonFunction {
  struct BufferUse {
    std::string name;
    bool is_argument = false;
    Returned returned = Returned::never;
  };

  std::string name;
  std::string arrays{};              ///< The library whose arrays it takes.
  std::vector<BufferUse> buffers{};  ///< In the order of the launch's arguments.
  std::vector<Macro> values{};       ///< Its other arguments.
  std::vector<fs::path> files{};     ///< Those of the user's that it may run.
  std::string digest{};              ///< Of those files.
  Strings versions{};                ///< Of Python, PyTorch and Triton.
  bool uses_triton = false;
};

/// Source code and how to launch it: an implementation, a reference or a generator.
struct Program {
  Location where;
  fs::path source;
  fs::path folder;  ///< Paths inside `flags` are relative to it.
  Strings flags;
  std::vector<fs::path> include_folders;
  std::vector<Macro> macros;
  std::vector<Launch> launches;
  SourceKind kind = SourceKind::compiled;
  bool reads_yields = false;
  Strings warnings{};  ///< About how it is built.
  std::optional<PythonFunction> python{};

  /// On a GPU, it is host code that launches its own kernels.
  bool launches_itself() const { return kind == SourceKind::launcher || python.has_value(); }
};

/// A step of `prepare`. It writes each of its yields to a buffer of that name.
struct PrepareStep {
  Program program;
  std::vector<std::size_t> yields;  ///< Positions among the buffers.
};

/// The bounds that a config gives, by their keys. The others follow the element type.
using ToleranceSpec = std::map<std::string, Formula>;

struct Fill {
  Location where;
  FillKind kind = FillKind::none;
  std::vector<Formula> numbers;
  std::optional<TensorFile> file;
  std::optional<Program> generator;
};

struct Buffer {
  std::string name;
  Formula type;
  Formula size;
  std::vector<Formula> dims;     ///< Where they are given, `size` follows from them.
  std::vector<Formula> strides;  ///< None where it is row-major and dense.
  Role role = Role::in;
  Fill fill;
  std::optional<TensorFile> expected;  ///< An output's right values.
  ToleranceSpec tolerance;
  std::optional<bool> reset;
  std::optional<std::size_t>
      mask;  ///< The position of a buffer whose zeros hide parts of this one.
  bool is_yield = false;
  bool is_stride_mask = false;  ///< It hides the gaps of an output with the same strides.
  bool is_hot = false;          ///< In an engine, the kernel before this one writes it.
};

struct Parameter {
  std::string name;
  std::vector<Value> values;
};

struct Implementation {
  std::string name;
  Program program;
  std::vector<Parameter> parameters;
  std::vector<Formula> requirements;
  std::map<std::size_t, ToleranceSpec> own_tolerances;  ///< Constants, by buffer position.
  CommandSpec command;  ///< For the command target, whose `program` only says where it stands.
};

/// What an engine runs today.
struct Baseline {
  /// Nothing where it has no pick. Throws InputError.
  std::function<std::optional<VariantName>(const Shape&, const DeviceFacts&)> pick;

  // The rest is for one that comes from a file.

  /// Takes the name of the device at hand. Returns a warning where the file is for another.
  std::function<std::optional<std::string>(const std::string&)> use_device{};
  fs::path file{};
  std::string digest{};
};

struct Kernel {
  Location where;
  std::string name;
  const TargetType* target = nullptr;  ///< Null for a recorded space, which runs nothing.
  Bindings default_shape;
  std::vector<Buffer> buffers;
  Strings conditions;  ///< Axes that change only the input data.
  Bindings layout;     ///< The parameters that buffers may read, with the values to prepare first.
  std::vector<PrepareStep> prepare;
  std::optional<Program> reference;
  std::vector<Program> neighbours;  ///< What runs before the kernel in each layer.
  std::vector<Implementation> implementations;
  CommandTiming timing;  ///< For the command target.
  /// For that too: what in its commands may be a file's name, at any of the sweep's shapes.
  std::vector<fs::path> named_files;
  std::optional<Baseline> baseline;
  std::optional<Formula> work_bytes;
  std::optional<Formula> work_flops;
  /// Sorted variant numbers, where a list and not `require` says what is allowed: a recorded space.
  std::optional<std::vector<std::uint64_t>> only_variants;
  std::string config_digest;  ///< Blind to comments and spacing.

  bool runs_commands() const { return target->programs == ProgramKind::commands; }
  bool runs_gpu_kernels() const { return target->programs == ProgramKind::gpu_kernels; }
};

}  // namespace ksweep
