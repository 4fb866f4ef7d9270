#include "dispatch/export/moe_configs.hpp"

#include <algorithm>

#include "results/json_values.hpp"
#include "support/error.hpp"
#include "support/number.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

const Strings moe_parameters = {"BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K",
                                "GROUP_SIZE_M", "num_warps",    "num_stages"};

// Each row is one of the engine's keys, followed by other axis names that mean the same.
const std::vector<Strings> moe_keys = {{"M", "m", "tokens", "num_tokens", "batch", "batch_size"},
                                       {"E", "e", "experts", "num_experts"},
                                       {"N", "n"},
                                       {"dtype"},
                                       {"block_n"},
                                       {"block_k"},
                                       {"per_channel_quant"},
                                       {"down"}};

bool lists(const Strings& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

std::string dtype_part(MoeEngine engine, const std::string& dtype) {
  if (lists({"", "f16", "fp16", "float16", "bf16", "bfloat16"}, dtype)) return "";
  if (dtype == "f32") return ",dtype=float32";
  Strings known = {"fp8_w8a8", "int8_w8a16", "int4_w4a16", "float32"};
  if (engine == MoeEngine::sglang) known.emplace_back("int8_w8a8");
  if (lists(known, dtype)) return ",dtype=" + dtype;
  throw InputError("the engine has no dtype \"{}\"; pass --key dtype= with bf16, f16, {}", dtype,
                   join(known));
}

}  // namespace

MoeConfigs::MoeConfigs(MoeEngine engine, const Pool& pool, const Strings& key_flags)
    : engine_(engine), engine_name_(engine == MoeEngine::vllm ? "vLLM" : "SGLang") {
  check_parameters(pool);
  const Bindings& axes = pool.devices[0].default_shape;
  Strings keys;
  for (const Strings& names : moe_keys) {
    keys.push_back(names[0]);
    for (const std::string& name : names) {
      if (find_value(axes, name) != nullptr) sources_.try_emplace(names[0], name);
    }
  }
  for (const std::string& flag : key_flags) {
    const std::size_t equals = flag.find('=');
    const std::string key = flag.substr(0, equals);
    if (equals == std::string::npos || !lists(keys, key)) {
      throw InputError("--key {}: write KEY=AXIS or KEY=VALUE; {}", flag, suggest(key, keys));
    }
    sources_[key] = flag.substr(equals + 1);
  }
  Strings missing;
  for (const std::string key : {"M", "E", "N"}) {
    if (!sources_.contains(key) || (key == "M" && find_value(axes, sources_[key]) == nullptr))
      missing.push_back(key);
  }
  if (!missing.empty()) {
    throw InputError(
        "{} needs M (tokens), E (experts) and N (the last size of w2), but no axis of {} stands "
        "for {}; "
        "pass --key M=AXIS, and --key E=AXIS or E=NUMBER, and so for N",
        engine_name_, describe(axes), join(missing));
  }
}

void MoeConfigs::check_parameters(const Pool& pool) const {
  for (const Results& device : pool.devices) {
    for (const ShapeResult& shape : device.shapes) {
      for (const VariantResult& variant : shape.variants) {
        Strings missing = moe_parameters;
        Strings unread;
        for (const auto& [name, value] : variant.name.parameters) {
          if (!std::holds_alternative<std::int64_t>(value) || std::erase(missing, name) == 0)
            unread.push_back(name);
        }
        if (missing.empty() && unread.empty()) continue;
        throw InputError(
            "{} reads six integers for its own fused-MoE kernel, but \"{}\" of {}{}{}; use "
            "--format python or cpp",
            engine_name_, variant.name.implementation, device.kernel,
            missing.empty() ? "" : " is missing " + join(missing),
            unread.empty() ? ""
                           : fmt::format("{} has {}", missing.empty() ? "" : " and", join(unread)));
      }
    }
  }
}

std::string MoeConfigs::value_of(const std::string& key, const Bindings& shape) const {
  const auto source = sources_.find(key);
  if (source == sources_.end()) return "";
  const Value* value = find_value(shape, source->second);
  return value != nullptr ? to_token(*value) : source->second;
}

std::int64_t MoeConfigs::number_of(const std::string& key, const Bindings& shape) const {
  const std::string text = value_of(key, shape);
  const auto number = whole_text_as<std::int32_t>(text);
  if (!text.empty() && !number) {
    throw InputError("--key {}={}: give an integer, or an axis of integers", key, text);
  }
  return number.value_or(0);
}

std::string MoeConfigs::file_name(const std::string& device, const Bindings& shape) const {
  const bool is_vllm = engine_ == MoeEngine::vllm;
  std::string device_name = device;
  for (char& c : device_name) c = c == ' ' || c == '/' || c == '\0' ? '_' : c;
  if (is_vllm && lists(split(device_name, '_'), "H200")) device_name = "NVIDIA_H200";
  const std::string dtype = value_of("dtype", shape);
  const std::int64_t n = number_of("N", shape) * (is_vllm && dtype == "int4_w4a16" ? 2 : 1);
  std::string name = fmt::format("E={},N={},device_name={}{}", number_of("E", shape), n,
                                 device_name, dtype_part(engine_, dtype));
  const std::int64_t block_n = number_of("block_n", shape);
  const std::int64_t block_k = number_of("block_k", shape);
  if (block_n != 0 && block_k != 0)
    name += fmt::format(",block_shape=[{},{}{}]", block_n, is_vllm ? "" : " ", block_k);
  if (!is_vllm && number_of("per_channel_quant", shape) != 0) name += ",per_channel_quant=True";
  if (!is_vllm && number_of("down", shape) != 0) name += "_down";
  return name + ".json";
}

std::vector<NamedText> MoeConfigs::files(const Table& table) const {
  // In numeric order, since the earlier of two equally near keys wins.
  std::map<std::string, std::map<std::int64_t, Json>> entries;
  for (const DeviceTable& device : table.devices) {
    for (const MeasuredShape& shape : device.shapes) {
      if (!shape.pick) continue;
      const std::string name = file_name(device.environment.device, shape.shape);
      Json& entry = entries[name][number_of("M", shape.shape)];
      if (!entry.is_null()) {
        throw InputError(
            "{}: {} and another shape would share one entry; run the sweep in parts with --shape, "
            "or use --key",
            name, describe(shape.shape));
      }
      for (const std::string& parameter : moe_parameters) {
        entry[parameter] =
            json_of(*find_value(device.variants[*shape.pick].name.parameters, parameter));
      }
    }
  }
  std::vector<NamedText> files;
  for (const auto& [name, by_tokens] : entries) {
    Json body;
    for (const auto& [tokens, entry] : by_tokens) body[std::to_string(tokens)] = entry;
    files.push_back({name, body.dump(4) + "\n"});
  }
  return files;
}

}  // namespace ksweep
