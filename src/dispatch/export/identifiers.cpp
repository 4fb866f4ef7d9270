#include "dispatch/export/identifiers.hpp"

#include "support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view unusable_names =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class compl concept const consteval constexpr constinit const_cast continue co_await"
    " co_return co_yield decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq"
    " nullptr operator or or_eq private protected public register reinterpret_cast requires return"
    " short signed sizeof static static_assert static_cast struct switch template this thread_local"
    " throw true try typedef typeid typename typeof union unsigned using virtual void volatile"
    " wchar_t while xor xor_eq"
    " std linux unix i386 NULL EOF BUFSIZ NAN INFINITY errno stdin stdout stderr INT64_MAX "
    "INT64_MIN"
    " BIG_ENDIAN LITTLE_ENDIAN BYTE_ORDER SIZE_MAX INT_MAX INT_MIN ";

}  // namespace

std::string Identifiers::claim(std::string name) {
  for (char& c : name) c = is_identifier_part(c) ? c : '_';
  // Names that start with two underscores belong to the compiler.
  if (!is_identifier(name) || name.starts_with("__")) name.insert(name.begin(), 'k');
  while (unusable_names.find(" " + name + " ") != std::string_view::npos ||
         !taken_.insert(name).second)
    name += '_';
  return name;
}

}  // namespace ksweep
