#include "compile/device_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "compile/elf_file.hpp"
#include "support/text.hpp"

namespace ksweep {
namespace {

// A cubin's attributes are a format byte, an id and 16 bits: a value, or the size of what follows.
void for_each_attribute(std::string_view section,
                        const std::function<void(int, std::string_view)>& visit) {
  constexpr char sized_format = 4;
  for (std::size_t at = 0; at + 4 <= section.size();) {
    const bool is_sized = section[at] == sized_format;
    const std::size_t size = is_sized ? value_at<std::uint16_t>(section, at + 2) : 0;
    visit(section[at + 1], is_sized ? section.substr(at + 4, size) : section.substr(at + 2, 2));
    at += 4 + size;
  }
}

KernelSignature signature_in(std::string_view attributes) {
  constexpr int most_threads = 0x05;
  constexpr int parameter = 0x17;
  constexpr int wide_parameter = 0x45;  // Where the arguments take over 4 KiB.
  KernelSignature signature;
  for_each_attribute(attributes, [&](int id, std::string_view value) {
    const auto word = [&](std::size_t i) { return value_at<std::uint32_t>(value, 4 * i); };
    if (id == most_threads) signature.most_threads = word(0) * word(1) * word(2);
    if (id != parameter && id != wide_parameter) return;
    const std::size_t position = word(1) & 0xFFFF;
    auto& sizes = signature.argument_sizes;
    sizes.resize(std::max(sizes.size(), position + 1));
    sizes[position] = id == parameter ? word(2) >> 18 : word(2) & 0xFFFF;
  });
  return signature;
}

std::optional<DeviceCode> read_cubin(std::string_view image) {
  constexpr int cuda_machine = 190;
  constexpr int is_entry = 0x10;
  constexpr int specific_attribute = 0x09;
  const auto file = ElfFile::read(image);
  if (!file || file->header.e_machine != cuda_machine) return std::nullopt;
  // The flags were laid out anew in version 8, and CUDA 13 has moved the "a" to an attribute.
  const bool is_old = file->header.e_ident[EI_ABIVERSION] < 8;
  const std::uint32_t flags = file->header.e_flags;
  DeviceCode code{static_cast<int>((is_old ? flags : flags >> 8) & 0xFF),
                  (flags & (is_old ? 0x800 : 0x8)) != 0};
  for_each_attribute(file->section_bytes(".nv.compat"), [&](int id, std::string_view value) {
    if (id == specific_attribute) code.is_specific = value.starts_with('\1');
  });
  auto& kernels = code.kernels.emplace();
  for (const auto& [entry, name] : file->symbols) {
    if (ELF64_ST_TYPE(entry.st_info) == STT_FUNC && (entry.st_other & is_entry) != 0)
      kernels[std::string(name)] =
          signature_in(file->section_bytes(fmt::format(".nv.info.{}", name)));
  }
  return code;
}

// Words without comments. Brackets and commas are words of their own.
Strings ptx_words(std::string_view text) {
  Strings words = {""};
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    const bool is_comment = pair == "//" || pair == "/*";
    const bool is_mark = std::string_view("()[]{},;").find(text[at]) != std::string_view::npos;
    if (!is_comment && !is_mark && text[at] > ' ') {
      words.back() += text[at];
      continue;
    }
    if (is_comment)
      at = std::min(text.find(pair == "//" ? "\n" : "*/", at + 2), text.size()) +
           (pair == "/*" ? 1 : 0);
    if (!words.back().empty()) words.emplace_back();
    if (is_mark) words.insert(words.end() - 1, std::string(1, text[at]));
  }
  return words;
}

// From the word after the name, as in `(.param .align 4 .b8 p[12]) .maxntid 256, 1, 1`.
KernelSignature signature_in(const Strings& words, std::size_t at) {
  KernelSignature signature;
  auto& sizes = signature.argument_sizes;
  const auto number = [&](std::size_t i, std::size_t from = 0) {
    return i < words.size() ? std::strtoul(words[i].c_str() + from, nullptr, 10) & 0xFFFF : 0;
  };
  for (; at < words.size() && words[at] != "{" && words[at] != ";"; ++at) {
    const std::string& word = words[at];
    if (word == ".param") sizes.push_back(0);
    const bool is_type = word.size() > 2 && word[0] == '.' && number(at, 2) > 0;
    if (is_type && !sizes.empty()) sizes.back() = number(at, 2) / 8;
    if (word == "[" && !sizes.empty()) sizes.back() *= number(at + 1);
    if (word != ".maxntid") continue;
    std::int64_t threads = number(++at);
    for (int more = 0; more < 2 && at + 2 < words.size() && words[at + 1] == ","; ++more)
      threads *= number(at += 2);
    signature.most_threads = threads;
  }
  return signature;
}

std::optional<DeviceCode> read_ptx(std::string_view text) {
  const Strings words = ptx_words(text);
  DeviceCode code{.is_ptx = true};
  auto& kernels = code.kernels.emplace();
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    const std::string& next = words[at + 1];
    if (words[at] == ".entry") kernels[next] = signature_in(words, at + 2);
    if (words[at] != ".target" || !next.starts_with("sm_")) continue;
    code.architecture = static_cast<int>(std::strtol(next.c_str() + 3, nullptr, 10));
    code.is_specific = next.ends_with('a');
  }
  return code.architecture > 0 ? std::optional(code) : std::nullopt;
}

std::vector<DeviceCode> read_fatbin(std::string_view image) {
  struct Item {
    std::uint16_t kind, version;
    std::uint32_t header_bytes;
    std::uint64_t bytes;
    std::uint32_t packed_bytes, unused, code_version, architecture, name_offset, name_bytes;
    std::uint64_t flags;
  };
  constexpr int ptx_kind = 1;
  constexpr int cubin_kind = 2;
  constexpr std::uint64_t specific_flag = 0x100000;
  std::vector<DeviceCode> all;
  for (std::uint64_t at = value_at<std::uint16_t>(image, 6); at < image.size();) {
    const auto item = value_at<Item>(image, at);
    if (item.header_bytes < sizeof item || item.bytes > image.size() ||
        at + item.header_bytes + item.bytes > image.size())
      break;
    const std::string_view bytes = image.substr(at + item.header_bytes, item.bytes);
    at += item.header_bytes + item.bytes;
    if (item.kind != ptx_kind && item.kind != cubin_kind) continue;
    const DeviceCode packed{static_cast<int>(item.architecture), (item.flags & specific_flag) != 0,
                            item.kind == ptx_kind};
    all.push_back(item.packed_bytes != 0
                      ? packed
                      : (packed.is_ptx ? read_ptx(bytes) : read_cubin(bytes)).value_or(packed));
  }
  return all;
}

}  // namespace

std::string DeviceCode::architecture_name() const {
  return fmt::format("{}_{}{}", is_ptx ? "compute" : "sm", architecture, is_specific ? "a" : "");
}

// Machine code runs only within its major version.
bool DeviceCode::runs_on(int device) const {
  if (is_specific) return architecture == device;
  return architecture <= device && (is_ptx || architecture / 10 == device / 10);
}

std::vector<DeviceCode> read_device_code(std::string_view image) {
  constexpr std::uint32_t fatbin_mark = 0xBA55ED50;
  if (value_at<std::uint32_t>(image, 0) == fatbin_mark) return read_fatbin(image);
  const auto code = image.starts_with(ELFMAG) ? read_cubin(image) : read_ptx(image);
  return code ? std::vector{*code} : std::vector<DeviceCode>();
}

bool has_eviction_policies(std::string_view ptx) {
  return ptx.find("evict_last") != std::string_view::npos ||
         ptx.find("cache_hint") != std::string_view::npos;
}

}  // namespace ksweep
