#include "tune/moe_baseline.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "config/read_baseline.hpp"
#include "dispatch/export/moe_configs.hpp"
#include "results/json_values.hpp"
#include "support/gzip.hpp"
#include "support/number.hpp"

namespace ksweep {
namespace {

// What a name such as "E=8,N=3584,device_name=NVIDIA_H200,dtype=fp8_w8a8_down.json" says.
class MoeFileName {
 public:
  explicit MoeFileName(const fs::path& file) {
    constexpr std::string_view down = "_down";
    std::string stem = without_gz(file).stem();
    is_down_ = stem.ends_with(down);
    if (is_down_) stem.resize(stem.size() - down.size());
    for (const std::string& part : split(stem, ',')) {
      if (const auto equals = part.find('='); equals != std::string::npos)
        parts_[part.substr(0, equals)] = part.substr(equals + 1);
    }
  }

  // Whether an engine would load this file there. One that was renamed serves every shape.
  bool serves(const Shape& shape) const {
    if (!parts_.contains("E") || !parts_.contains("N")) return true;
    const auto allows = [&](const std::string& key, const Strings& values) {
      const auto axis = moe_axis(key, shape);
      return !axis || contains(values, to_token(*find_value(shape, *axis)));
    };
    const std::string dtype = part("dtype");
    Strings sizes = {part("N")};
    // vLLM doubles it, and SGLang does not.
    if (dtype == "int4_w4a16")
      sizes.push_back(std::to_string(whole_text_as<int>(part("N")).value_or(0) / 2));
    return allows("E", {part("E")}) && allows("N", sizes) &&
           allows("down", {is_down_ ? "1" : "0"}) &&
           allows("dtype", dtype.empty()        ? moe_unnamed_dtypes
                           : dtype == "float32" ? Strings{"f32", dtype}
                                                : Strings{dtype});
  }

  std::string part(const std::string& key) const {
    return parts_.contains(key) ? parts_.at(key) : "";
  }

 private:
  std::map<std::string, std::string> parts_;
  bool is_down_ = false;
};

// The one implementation that the file's parameters belong to.
const Implementation& moe_implementation(const Kernel& kernel, const Location& where) {
  std::vector<const Implementation*> found;
  for (const Implementation& one : kernel.implementations) {
    if (std::any_of(one.parameters.begin(), one.parameters.end(),
                    [](const Parameter& parameter) { return parameter.name == "BLOCK_SIZE_M"; }))
      found.push_back(&one);
  }
  if (found.empty()) {
    where.fail(
        "no implementation of {} has the parameter BLOCK_SIZE_M; name the parameters as the engine "
        "does",
        kernel.where.file);
  }
  if (found.size() > 1 && kernel.baseline) {
    const auto own = kernel.baseline->pick(kernel.default_shape, {}).value_or(VariantName());
    std::erase_if(found,
                  [&](const Implementation* one) { return one->name != own.implementation; });
  }
  if (found.size() != 1) {
    where.fail(
        "several implementations of {} have its parameters; name the engine's own in the config's "
        "\"baseline\"",
        kernel.where.file);
  }
  return *found[0];
}

struct MoePicks {
  std::string file;
  MoeFileName name;
  std::string token_axis;
  std::string implementation;
  std::vector<Parameter> parameters;
  std::optional<Baseline> own;  // The config's, for parameters that the file lacks.
  std::vector<std::pair<std::int64_t, Bindings>> entries{};

  // Of two that are equally near, the engines take the earlier in the file.
  const std::pair<std::int64_t, Bindings>& nearest(const Shape& shape) const {
    const double tokens = as_number(*find_value(shape, token_axis));
    return *std::min_element(entries.begin(), entries.end(), [&](const auto& a, const auto& b) {
      return std::abs(a.first - tokens) < std::abs(b.first - tokens);
    });
  }

  std::optional<VariantName> operator()(const Shape& shape, const DeviceFacts& device) const {
    if (!name.serves(shape)) return std::nullopt;
    const auto& [tokens, entry] = nearest(shape);
    const Location where{file, std::to_string(tokens)};
    VariantName variant{implementation, {}};
    for (const Parameter& parameter : parameters) {
      const Value* given = find_value(entry, parameter.name);
      variant.parameters.push_back(
          {parameter.name, given != nullptr ? listed_value(parameter, *given, where,
                                                           ", for " + describe(shape) + ",")
                                            : usual_value(parameter, shape, device, where)});
    }
    return variant;
  }

  Value usual_value(const Parameter& parameter, const Shape& shape, const DeviceFacts& device,
                    const Location& where) const {
    if (parameter.values.size() == 1) return parameter.values[0];
    const auto usual = own ? own->pick(shape, device) : std::nullopt;
    if (usual && usual->implementation == implementation)
      return *find_value(usual->parameters, parameter.name);
    where.fail("it has no {}; give the engine's value in the config's \"baseline\"",
               parameter.name);
  }

  // Keys of the file that the sweep cannot set. SPLIT_K=1 is what a kernel without it does.
  Strings foreign_keys() const {
    std::set<std::string> keys;
    for (const auto& entry : entries) {
      for (const Binding& one : entry.second) {
        if (one != Binding{"SPLIT_K", std::int64_t{1}}) keys.insert(one.name);
      }
    }
    for (const Parameter& parameter : parameters) keys.erase(parameter.name);
    return {keys.begin(), keys.end()};
  }
};

}  // namespace

bool is_moe_config(const Json& root) {
  if (!root.is_object()) return false;
  std::size_t entries = 0;
  for (const auto& item : root.items()) {
    if (item.key() == "triton_version") continue;
    if (!whole_text_as<std::int64_t>(item.key()) || !item.value().is_object()) return false;
    ++entries;
  }
  return entries > 0;
}

Baseline moe_baseline(const Json& root, const fs::path& file, const Sweep& sweep,
                      Strings& warnings) {
  const Kernel& kernel = sweep.kernel;
  const Location where{file.string(), ""};
  const auto token_axis = moe_axis("M", kernel.default_shape);
  if (!token_axis ||
      !std::holds_alternative<std::int64_t>(*find_value(kernel.default_shape, *token_axis))) {
    where.fail(
        "its entries go by the count of tokens, but no axis of {} is called M or tokens; "
        "rename one",
        describe(kernel.default_shape));
  }
  const Implementation& implementation = moe_implementation(kernel, where);
  MoePicks picks{file.string(),       MoeFileName(file),         *token_axis,
                 implementation.name, implementation.parameters, kernel.baseline};
  for (const auto& item : root.items()) {
    if (const auto tokens = whole_text_as<std::int64_t>(item.key()))
      picks.entries.emplace_back(*tokens, read_bindings(item.value()));
  }
  const auto& shapes = sweep.shapes;
  const auto is_served = [&](const Shape& shape) { return picks.name.serves(shape); };
  if (!shapes.empty() && std::none_of(shapes.begin(), shapes.end(), is_served)) {
    where.fail("by its name, an engine loads it at none of the shapes, such as {}; give their file",
               describe(shapes[0]));
  }
  // The config's own baseline may read the device, which is not known yet.
  for (const Shape& shape : picks.own ? std::vector<Shape>() : shapes) picks(shape, {});
  if (const Strings keys = picks.foreign_keys(); !keys.empty()) {
    warnings.push_back(
        fmt::format("{} also sets {}, which {} lacks, so the engine's pick may differ",
                    file.string(), join(keys), implementation.name));
  }
  const auto use_device = [file, tuned_on = picks.name.part("device_name")](std::string device) {
    std::replace(device.begin(), device.end(), ' ', '_');
    // vLLM has one name for all kinds of H200.
    return device.starts_with(tuned_on)
               ? std::nullopt
               : std::optional(fmt::format("{} was tuned on {}, and this is {}", file.string(),
                                           tuned_on, device));
  };
  return {picks, use_device};
}

}  // namespace ksweep
