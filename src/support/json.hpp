#pragma once

#include <cstddef>
#include <limits>
#include <nlohmann/json_fwd.hpp>
#include <type_traits>

namespace ksweep {

/// The library's conversions, but for one: it casts 1e300 to an integer, which is undefined.
template <typename T, typename = void>
struct JsonConversion : nlohmann::adl_serializer<T> {};

template <typename T>
struct JsonConversion<T, std::enable_if_t<std::is_integral_v<T>>> : nlohmann::adl_serializer<T> {
  template <typename AnyJson>
  static void from_json(const AnyJson& json, T& value) {
    if (json.is_number_float()) {
      const auto number = json.template get<double>();
      if (number < static_cast<double>(std::numeric_limits<T>::min()) ||
          number >= static_cast<double>(std::numeric_limits<T>::max()) + 1)
        throw AnyJson::out_of_range::create(406, json.dump() + " is out of range", nullptr);
    }
    nlohmann::adl_serializer<T>::from_json(json, value);
  }
};

template <template <typename, typename, typename...> typename Object>
using JsonWith = nlohmann::basic_json<Object, std::vector, std::string, bool, std::int64_t,
                                      std::uint64_t, double, std::allocator, JsonConversion>;

/// Keeps an object's keys in the order of the file.
using Json = JsonWith<nlohmann::ordered_map>;

/// For objects with many keys, which `Json` searches one by one.
using SortedJson = JsonWith<std::map>;

/// In any file that ksweep reads.
inline constexpr std::size_t most_json_depth = 32;

}  // namespace ksweep
