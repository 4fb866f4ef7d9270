#include "dispatch/export/moe_configs.hpp"

#include <algorithm>
#include <cmath>

#include "model/regret.hpp"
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

std::string dtype_part(MoeEngine engine, const std::string& dtype) {
  if (contains(moe_unnamed_dtypes, dtype)) return "";
  if (dtype == "f32") return ",dtype=float32";
  Strings known = {"fp8_w8a8", "int8_w8a16", "int4_w4a16", "float32"};
  known.emplace_back(engine == MoeEngine::sglang ? "int8_w8a8" : "fp8_w8a16");
  if (contains(known, dtype)) return ",dtype=" + dtype;
  throw InputError("the engine has no dtype \"{}\"; pass --key dtype= with bf16, f16, {}", dtype,
                   join(known));
}

std::int64_t block_size_of(const VariantName& name) {
  return as_integer(*find_value(name.parameters, "BLOCK_SIZE_M"));
}

// Failures stay, since they count against a variant at other shapes too.
void keep_block_size(std::int64_t size, ShapeResult& shape) {
  std::erase_if(shape.variants, [&](const VariantResult& variant) {
    return variant.time && block_size_of(variant.name) != size;
  });
}

// The best block size so far for the two products of one batch.
struct SharedSize {
  std::int64_t size = 0;
  double together_us = HUGE_VAL;
  std::array<double, 2> apart_us = {HUGE_VAL, HUGE_VAL};

  void consider(std::int64_t other_size, double first_us, double second_us) {
    if (first_us + second_us < together_us) size = other_size;
    together_us = std::min(together_us, first_us + second_us);
    apart_us = {std::min(apart_us[0], first_us), std::min(apart_us[1], second_us)};
  }

  double regret() const { return regret_of(together_us, apart_us[0] + apart_us[1]); }
};

// The usual six come first, in the order of the engines' own files.
Bindings moe_entry(const Bindings& parameters, bool needs_split_k) {
  Bindings entry;
  for (const std::string& name : moe_parameters)
    entry.push_back({name, *find_value(parameters, name)});
  for (const Binding& parameter : parameters) {
    if (!contains(moe_parameters, parameter.name)) entry.push_back(parameter);
  }
  if (needs_split_k && find_value(entry, "SPLIT_K") == nullptr)
    entry.push_back({"SPLIT_K", std::int64_t{1}});
  return entry;
}

}  // namespace

std::optional<std::string> moe_axis(const std::string& key, const Bindings& axes) {
  for (const Strings& names : moe_keys) {
    for (const std::string& name : names) {
      if (names[0] == key && find_value(axes, name) != nullptr) return name;
    }
  }
  return std::nullopt;
}

MoeConfigs::MoeConfigs(MoeEngine engine, const Pool& pool, const Strings& key_flags)
    : engine_(engine) {
  check_parameters(pool);
  const Bindings& axes = pool.devices[0].default_shape;
  Strings keys;
  for (const Strings& names : moe_keys) {
    keys.push_back(names[0]);
    if (const auto axis = moe_axis(names[0], axes)) sources_[names[0]] = *axis;
  }
  for (const std::string& flag : key_flags) {
    const std::size_t equals = flag.find('=');
    const std::string key = flag.substr(0, equals);
    if (equals == std::string::npos || !contains(keys, key)) {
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
        engine_name(engine_), describe(axes), join(missing));
  }
}

void MoeConfigs::check_parameters(const Pool& pool) const {
  for (const Results& device : pool.devices) {
    for (const ShapeResult& shape : device.shapes) {
      for (const VariantResult& variant : shape.variants) {
        Strings missing = moe_parameters;
        for (const auto& [name, value] : variant.name.parameters) {
          if (std::holds_alternative<std::int64_t>(value)) std::erase(missing, name);
        }
        if (missing.empty()) continue;
        throw InputError(
            "{} needs six integers for its own fused-MoE kernel, but \"{}\" of {} is missing {}; "
            "use --format python or cpp",
            engine_name(engine_), variant.name.implementation, device.kernel, join(missing));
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

std::string MoeConfigs::main_stem(const std::string& device, const Bindings& shape) const {
  const bool is_vllm = engine_ == MoeEngine::vllm;
  std::string device_name = device;
  for (char& c : device_name) c = c == ' ' || c == '/' || c == '\0' ? '_' : c;
  if (is_vllm && contains(split(device_name, '_'), "H200")) device_name = "NVIDIA_H200";
  const std::string dtype = value_of("dtype", shape);
  const std::int64_t n = number_of("N", shape) * (is_vllm && dtype == "int4_w4a16" ? 2 : 1);
  std::string name = fmt::format("E={},N={},device_name={}{}", number_of("E", shape), n,
                                 device_name, dtype_part(engine_, dtype));
  const std::int64_t block_n = number_of("block_n", shape);
  const std::int64_t block_k = number_of("block_k", shape);
  if (block_n != 0 && block_k != 0)
    name += fmt::format(",block_shape=[{},{}{}]", block_n, is_vllm ? "" : " ", block_k);
  if (!is_vllm && number_of("per_channel_quant", shape) != 0) name += ",per_channel_quant=True";
  return name;
}

std::string MoeConfigs::pair_key(const std::string& device, const Bindings& shape) const {
  return fmt::format("{} {}", main_stem(device, shape), number_of("M", shape));
}

void MoeConfigs::share_block_sizes(Pool& pool, const FitOptions& options) const {
  std::map<std::string, std::array<ShapeResult*, 2>> pairs;  // The main shape, then the other.
  std::set<std::int64_t> sizes;
  for (Results& device : pool.devices) {
    for (ShapeResult& shape : device.shapes) {
      pairs[pair_key(device.environment.device, shape.shape)][is_down(shape.shape) ? 1 : 0] =
          &shape;
      for (const VariantResult& variant : shape.variants) sizes.insert(block_size_of(variant.name));
    }
  }
  std::erase_if(pairs, [](const auto& pair) { return !pair.second[0] || !pair.second[1]; });
  if (pairs.empty()) return;

  // Each size is fitted alone, so that only variants which a table may pick count for it.
  FitOptions fastest = options;
  fastest.max_regret = 0;
  fastest.max_variants.reset();
  fastest.keep = nullptr;
  std::map<std::string, SharedSize> best;
  for (const std::int64_t size : sizes) {
    Pool narrowed = pool;
    for (Results& device : narrowed.devices) {
      for (ShapeResult& shape : device.shapes) keep_block_size(size, shape);
    }
    std::map<std::string, std::vector<double>> times;
    const Fitted fitted = fit_table(narrowed, fastest);
    for (const DeviceTable& device : fitted.table.devices) {
      for (const MeasuredShape& shape : device.shapes) {
        if (shape.pick)
          times[pair_key(device.environment.device, shape.shape)].push_back(shape.pick_us);
      }
    }
    for (const auto& [key, both] : times) {
      if (both.size() == 2 && pairs.contains(key)) best[key].consider(size, both[0], both[1]);
    }
  }
  std::pair<double, std::string> dearest;
  for (const auto& [key, shared] : best) {
    for (ShapeResult* shape : pairs.at(key)) keep_block_size(shared.size, *shape);
    dearest = std::max(dearest, {shared.regret(), value_of("M", pairs.at(key)[0]->shape)});
  }
  if (dearest.first <= options.max_regret) return;
  pool.warnings.push_back(fmt::format(
      "a _down file must share BLOCK_SIZE_M with its main file, which costs the two up to {:.1f}% "
      "(at M={}) beyond the regret below",
      100 * dearest.first, dearest.second));
}

std::vector<NamedText> MoeConfigs::files(const Table& table, Strings& warnings) const {
  MoeFiles all;
  for (const DeviceTable& device : table.devices) {
    for (const MeasuredShape& shape : device.shapes) {
      if (!shape.pick) continue;
      const std::string name = main_stem(device.environment.device, shape.shape) +
                               (is_down(shape.shape) ? "_down.json" : ".json");
      // vLLM's kernel for these types has no default for SPLIT_K.
      const bool needs_split_k =
          engine_ == MoeEngine::vllm &&
          contains({"int4_w4a16", "int8_w8a16"}, value_of("dtype", shape.shape));
      const Bindings entry = moe_entry(device.variants[*shape.pick].name.parameters, needs_split_k);
      if (!all[name].try_emplace(number_of("M", shape.shape), entry).second) {
        throw InputError(
            "{}: {} and another shape would share one entry; run the sweep in parts with --shape, "
            "or use --key",
            name, describe(shape.shape));
      }
    }
  }
  for (std::string& warning : loader_warnings(engine_, all)) warnings.push_back(std::move(warning));
  std::vector<NamedText> files;
  for (const auto& [name, entries] : all) {
    Json body;
    for (const auto& [tokens, entry] : entries) body[std::to_string(tokens)] = json_of(entry);
    files.push_back({name, body.dump(4, ' ', false, Json::error_handler_t::replace) + "\n"});
  }
  return files;
}

}  // namespace ksweep
