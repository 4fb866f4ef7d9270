#pragma once

#include "dispatch/export/formats.hpp"

namespace ksweep {

enum class MoeEngine { vllm, sglang };

/// Writes the fused-MoE config files that vLLM and SGLang load.
class MoeConfigs {
 public:
  /// Each of `key_flags`, "KEY=AXIS" or "KEY=VALUE", says where a part of the files' names comes
  /// from. Throws InputError unless the parameters are the engine's, and M, E and N are known.
  MoeConfigs(MoeEngine engine, const Pool& pool, const Strings& key_flags);

  /// The axis that the engine looks up by nearest value.
  const std::string& token_axis() const { return sources_.at("M"); }

  /// One for each device and name. Throws InputError where two shapes would share an entry.
  std::vector<NamedText> files(const Table& table) const;

 private:
  void check_parameters(const Pool& pool) const;
  std::string value_of(const std::string& key, const Bindings& shape) const;
  std::int64_t number_of(const std::string& key, const Bindings& shape) const;
  std::string file_name(const std::string& device, const Bindings& shape) const;

  MoeEngine engine_;
  std::string engine_name_;
  std::map<std::string, std::string> sources_;  // By key: an axis's name, or else a value.
};

}  // namespace ksweep
