#include "results/read_shape.hpp"

#include "results/json_values.hpp"

namespace ksweep {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
std::optional<T> optional_at(const Json& object, const char* key) {
  if (!object.contains(key)) return std::nullopt;
  return object[key].get<T>();
}

Bindings read_bindings(const Json& object) {
  Bindings bindings;
  for (const auto& [name, value] : object.items())
    bindings.push_back({name, value_from_json(value)});
  return bindings;
}

VariantName read_name(const Json& object) {
  return {object.at("implementation"), read_bindings(object.at("parameters"))};
}

Estimate read_time(const Json& object) {
  const Json& interval = object.at("interval_us");
  return {object.at("time_us"), interval.at(0), interval.at(1), object.at("samples")};
}

BuildRecord read_build(const Json& object) {
  BuildRecord build{
      object.at("implementation"), object.at("entry"), object.value("macros", Strings()), {}};
  if (object.contains("registers")) {
    build.resources = {object["registers"], object.at("spill_store_bytes"),
                       object.at("spill_load_bytes"), object.at("stack_bytes"),
                       object.at("static_shared_bytes")};
  }
  return build;
}

std::optional<Finalist> read_finalist(const Json& object) {
  if (object.is_null()) return std::nullopt;
  Finalist finalist{read_name(object), read_time(object), object.at("samples_us")};
  for (const Json& launch : object.value("launch", Json::array())) {
    finalist.launches.push_back(
        {launch.at("grid"), launch.at("block"), launch.at("cluster"), launch.at("shared_memory")});
  }
  return finalist;
}

VariantResult read_variant(const Json& object, const Json& builds) {
  VariantResult variant{read_name(object)};
  variant.outcome = {enum_named<Status>(object.at("status").get<std::string>()).value(),
                     object.value("detail", "")};
  if (object.contains("time_us")) variant.time = read_time(object);
  variant.voided_samples = object.value("voided_samples", 0);
  variant.tied = object.value("tied", false);
  for (const std::size_t position : object.value("builds", Json::array())) {
    variant.builds.push_back(read_build(builds.at(position)));
  }
  return variant;
}

Noise read_noise(const Json& object) {
  return {object.at("sm_mhz").at(0),    object.at("sm_mhz").at(1),
          object.at("memory_mhz"),      object.at("throttle_reasons"),
          object.at("redone_samples"),  object.at("throttled_samples"),
          object.at("other_processes"), object.at("warm_up_seconds")};
}

}  // namespace

ShapeResult read_shape_record(std::string_view record) {
  const Json root = Json::parse(record);
  const Json& object = root.at("result");
  const Json work = object.value("work", Json::object());
  ShapeResult shape{.shape = read_bindings(object.at("shape")),
                    .skipped = optional_at<std::string>(object, "skipped"),
                    .winner = read_finalist(object.at("winner")),
                    .baseline = read_finalist(object.at("baseline")),
                    .untried = object.value("untried", std::uint64_t{0}),
                    .work_bytes = optional_at<double>(work, "bytes"),
                    .work_flops = optional_at<double>(work, "flops"),
                    .warnings = object.value("warnings", Strings())};
  if (object.contains("noise")) shape.noise = read_noise(object["noise"]);
  for (const Json& variant : object.at("variants")) {
    shape.variants.push_back(read_variant(variant, root.at("builds")));
  }
  return shape;
}

}  // namespace ksweep
