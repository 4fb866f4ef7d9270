#pragma once

#include "dispatch/export/formats.hpp"
#include "dispatch/export/moe_loaders.hpp"

namespace ksweep {

/// The types that a file's name leaves out.
inline const Strings moe_unnamed_dtypes = {"", "f16", "fp16", "float16", "bf16", "bfloat16"};

/// The axis that stands for one of the engines' keys, such as "tokens" for "M".
std::optional<std::string> moe_axis(const std::string& key, const Bindings& axes);

/// Writes the fused-MoE config files that vLLM and SGLang load.
class MoeConfigs {
 public:
  /// Each of `key_flags`, "KEY=AXIS" or "KEY=VALUE", says where a part of the files' names comes
  /// from. Throws InputError unless the engine's parameters are there, and M, E and N are known.
  MoeConfigs(MoeEngine engine, const Pool& pool, const Strings& key_flags);

  /// The axis that the engine looks up by nearest value.
  const std::string& token_axis() const { return sources_.at("M"); }

  /// A `_down` file must have its main file's BLOCK_SIZE_M. Where the pool has both shapes, this
  /// leaves them only the variants of the size with the least time for the two together. What
  /// that costs joins the pool's warnings.
  void share_block_sizes(Pool& pool, const FitOptions& options) const;

  /// One for each device and name. Throws InputError where two shapes would share an entry.
  std::vector<NamedText> files(const Table& table, Strings& warnings) const;

 private:
  void check_parameters(const Pool& pool) const;
  /// Equal for a shape of the main file and its twin in the `_down` file.
  std::string pair_key(const std::string& device, const Bindings& shape) const;
  std::string value_of(const std::string& key, const Bindings& shape) const;
  std::int64_t number_of(const std::string& key, const Bindings& shape) const;
  std::string main_stem(const std::string& device, const Bindings& shape) const;
  bool is_down(const Bindings& shape) const { return number_of("down", shape) != 0; }

  MoeEngine engine_;
  std::map<std::string, std::string> sources_;  // By key: an axis's name, or else a value.
};

}  // namespace ksweep
