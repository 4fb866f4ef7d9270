// An engine written against the release's generated header. It must build and pass for ever.

#include <type_traits>

#include "table.hpp"

static_assert(std::is_same_v<decltype(scale::select({})), std::optional<scale::Variant>>);
static_assert(scale::variants.size() == 3);
static_assert(scale::select({})->implementation == "simple");
static_assert(scale::select({100, "halved"})->WIDTH == 4);
static_assert(scale::select({.n = 256, .mode = "plain", .device = "AMD EPYC"})->WIDTH == 16);
static_assert(scale::select({.n = 101})->UNROLL == 1);
static_assert(scale::variants[scale::select({.n = 256})->index].WIDTH == 16);
static_assert(!scale::select({.device = "another card"}));

template <int Width>
int width_of() {
  return Width;
}

int main() {
  int width = 0;
  const bool has_launched = scale::dispatch({.n = 256}, [&](auto pick) {
    using Pick = decltype(pick);
    static_assert(Pick::implementation == scale::variants[Pick::index].implementation);
    width = width_of<Pick::WIDTH>();
  });
  return has_launched && width == 16 ? 0 : 1;
}
