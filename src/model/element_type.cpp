#include "model/element_type.hpp"

#include <array>

namespace ksweep {
namespace {

struct TypeFacts {
  Format format;
  Tolerance tolerance{};
};

// In the order of ElementType.
constexpr std::array<TypeFacts, 15> type_facts = {{
    {{Encoding::ieee, 64, 52}, {1e-10, 1e-12}},
    {{Encoding::ieee, 32, 23}, {1e-5, 1e-5}},
    {{Encoding::ieee, 16, 10}, {2e-3, 1e-4}},
    {{Encoding::ieee, 16, 7}, {1.6e-2, 1e-3}},
    {{Encoding::nan_only, 8, 3}, {0.125, 0x1p-9}},
    {{Encoding::ieee, 8, 2}, {0.25, 0x1p-16}},
    {{Encoding::finite_only, 4, 1}},
    {{Encoding::signed_integer, 64}},
    {{Encoding::signed_integer, 32}},
    {{Encoding::signed_integer, 16}},
    {{Encoding::signed_integer, 8}},
    {{Encoding::unsigned_integer, 64}},
    {{Encoding::unsigned_integer, 32}},
    {{Encoding::unsigned_integer, 16}},
    {{Encoding::unsigned_integer, 8}},
}};

const TypeFacts& facts_of(ElementType type) {
  return type_facts.at(static_cast<std::size_t>(type));
}

}  // namespace

Format format_of(ElementType type) { return facts_of(type).format; }

std::uint64_t bytes_for(ElementType type, std::uint64_t elements) {
  const unsigned bits = format_of(type).bits;
  return bits < 8 ? (elements + 1) / 2 : elements * (bits / 8);
}

Tolerance default_tolerance(ElementType type) { return facts_of(type).tolerance; }

}  // namespace ksweep
