// Prints the pick of a table that the build made.

#include <iostream>

#include "decode_table.hpp"

int main() {
  constexpr auto pick = decode::select({});
  static_assert(pick.has_value());
  std::cout << "at the default shape: " << pick->implementation << "\n";
}
