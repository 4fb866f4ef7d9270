#include "compile/trampolines.hpp"

#include <fmt/format.h>

#include "compile/compiler_log.hpp"
#include "support/digest.hpp"

namespace ksweep {
namespace {

// Macros from the config are in force here, so every name has the ksweep_ prefix.
constexpr std::string_view unit_prelude = R"(#line 1 "launch"
struct ksweep_buffer {
  void* ksweep_address;
  template <typename ksweep_element>
  operator ksweep_element*() const { return static_cast<ksweep_element*>(ksweep_address); }
};
using ksweep_i8 = __INT8_TYPE__;
using ksweep_i16 = __INT16_TYPE__;
using ksweep_u8 = __UINT8_TYPE__;
using ksweep_u16 = __UINT16_TYPE__;
using ksweep_i32 = __INT32_TYPE__;
using ksweep_i64 = __INT64_TYPE__;
using ksweep_u32 = __UINT32_TYPE__;
using ksweep_u64 = __UINT64_TYPE__;
using ksweep_f32 = float;
using ksweep_f64 = double;
)";

// The comma keeps its built-in meaning after a call that returns nothing.
constexpr std::string_view launcher_prelude = R"(struct ksweep_status {
  int ksweep_code = 0;
};
template <typename ksweep_result>
ksweep_status operator,(ksweep_result ksweep_value, ksweep_status) { return {static_cast<int>(ksweep_value)}; }
)";

}  // namespace

std::string entry_symbol(std::size_t entry) { return fmt::format("ksweep_entry_{}", entry); }

// The compiler checks and converts the arguments, as in any call.
std::string trampolines(const std::vector<Entry>& entries, bool are_launchers) {
  std::string text(unit_prelude);
  if (are_launchers) text += launcher_prelude;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    Strings arguments;
    for (const std::string& type : entries[i].argument_types) {
      arguments.push_back(
          fmt::format("*static_cast<ksweep_{}*>(ksweep_arguments[{}])", type, arguments.size()));
    }
    if (are_launchers) arguments.emplace_back("ksweep_stream");
    const std::string call = fmt::format("{}({})", entries[i].name, join(arguments));
    text += fmt::format(
        "extern \"C\" __attribute__((__visibility__(\"default\")))\n"
        "{} {}([[__maybe_unused__]] void** ksweep_arguments{}) {{\n#line 1 \"launch\"\n{};\n}}\n",
        are_launchers ? "int" : "void", entry_symbol(i),
        are_launchers ? ", ksweep_buffer ksweep_stream" : "",
        are_launchers ? "return (" + call + ", ksweep_status()).ksweep_code" : call);
  }
  return text;
}

CompileOutput built_library(const CommandResult& result, const fs::path& library,
                            std::size_t entries, bool may_pin_l2) {
  const auto image = result.ending.succeeded() ? try_read_file(library) : std::nullopt;
  if (!image) return failed_compile(result);
  const auto module = std::make_shared<const Module>(Module{digest_of(*image), *image, may_pin_l2});
  CompileOutput output;
  for (std::size_t i = 0; i < entries; ++i) output.builds.push_back({module, entry_symbol(i)});
  return output;
}

}  // namespace ksweep
