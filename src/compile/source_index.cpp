#include "compile/source_index.hpp"

#include <algorithm>

#include "support/digest.hpp"
#include "support/encoding.hpp"

namespace ksweep {
namespace {

// These two are asked for every variant at every shape, so they are not hashed.
std::string place_of(const Source& source) {
  std::string place = source.file.native() + '\0' + source.folder.native();
  for (const std::string& flag : source.flags) (place += '\0') += flag;
  for (const fs::path& folder : source.include_folders) (place += '\1') += folder.native();
  return place += static_cast<char>(source.kind);
}

std::string definitions_of(const Unit& unit) {
  std::string text;
  for (const Strings* list : {&unit.macros, &unit.file_macros, &unit.constants}) {
    for (const std::string& definition : *list) (text += definition) += '\0';
    text += '\1';
  }
  return text;
}

std::string real_path(const fs::path& path) {
  std::error_code unreadable;
  return fs::weakly_canonical(fs::absolute(path / "."), unreadable);
}

// The scan, with the texts of the files that the compiler listed in the place of its system's.
SourceScan with_listed(SourceScan scan, const Dependencies& read, const fs::path& base) {
  Strings system_folders;
  for (const fs::path& folder : scan.system_folders) system_folders.push_back(real_path(folder));
  for (const std::string& header : read.headers) {
    auto text = try_read_file(base / header);
    if (!text) continue;
    const std::string folder = real_path((base / header).parent_path());
    const bool is_system =
        std::any_of(system_folders.begin(), system_folders.end(),
                    [&](const std::string& one) { return folder.starts_with(one); });
    const auto shared = std::make_shared<const std::string>(decode_text(std::move(*text)));
    if (scan.user_texts.empty() || *shared != *scan.user_texts[0])
      (is_system ? scan.system_texts : scan.user_texts).push_back(shared);
  }
  return scan;
}

}  // namespace

fs::path mark_start(const fs::path& scratch) {
  write_atomically(scratch / "started", "", Durability::unsynced);
  return scratch / "started";
}

SourceIndex::SourceIndex(const Compiler& compiler, CompileCache& cache, Manifests& manifests)
    : compiler_(&compiler), cache_(&cache), manifests_(&manifests) {}

SourceScanner& SourceIndex::scanner_for(const Source& source) {
  const SystemHeaders& system = compiler_->system_headers(source.kind);
  return scanners_.try_emplace(&system, system).first->second;
}

SourceIndex::KnownSource& SourceIndex::known(const Source& source) {
  const auto [place, is_new] = sources_.try_emplace(place_of(source));
  if (is_new) place->second.scan = scanner_for(source).scan(source);
  return place->second;
}

const ScannedUnit& SourceIndex::scanned(const Unit& unit) {
  KnownSource& source = known(unit.source);
  const auto [place, is_new] = source.units.try_emplace(definitions_of(unit));
  if (!is_new) return place->second;
  if (identity_.empty())
    identity_ = Digest().add(KSWEEP_VERSION).add("listed files").add(compiler_->identity()).hex();
  Digest key;
  key.add(identity_)
      .add(compiler_->identity_for(unit.source.kind))
      .add(source.scan.digest)
      .add(place->first);
  if (!source.scan.is_exact()) {
    key.add(real_path(fs::absolute(unit.source.file).parent_path()))
        .add(real_path(unit.source.folder));
    for (const fs::path& folder : source.scan.user_folders) key.add(real_path(folder));
  }
  return place->second = {unit, &source.scan, key.hex()};
}

std::vector<bool> SourceIndex::pass(const std::vector<LooseParameter>& parameters, Unit& unit) {
  std::vector<bool> is_passed(parameters.size());
  if (parameters.empty() || unit.source.kind == SourceKind::prebuilt) return is_passed;
  KnownSource& source = known(unit.source);
  for (std::size_t i = 0; i < parameters.size(); ++i)
    is_passed[i] =
        pass_parameter(parameters[i], mentions_in_text(source, unit.source, parameters[i]), unit);
  // The rest may be read by headers that only the compiler finds, and may lead it to yet others.
  for (bool has_grown = !source.scan.is_exact(); std::exchange(has_grown, false);) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (!is_passed[i] &&
          pass_parameter(parameters[i], mentions_in_listed(source, unit, parameters[i].name), unit))
        is_passed[i] = has_grown = true;
    }
  }
  return is_passed;
}

const Mentions& SourceIndex::mentions_in_text(KnownSource& known, const Source& source,
                                              const LooseParameter& parameter) {
  const auto [place, is_new] =
      known.mentions.try_emplace(parameter.name + (parameter.is_read_by_config ? "+" : ""));
  Mentions& mentions = place->second;
  if (!is_new) return mentions;
  mentions = mentions_in(known.scan, parameter.name);
  // Reading the toolkit's headers would be most of a warm run's start, and no launch shares a name
  // with their options.
  Unit trial;
  if (parameter.is_read_by_config && compiler_->system_headers(source.kind).is_toolkit_only &&
      !pass_parameter(parameter, mentions, trial))
    return mentions;
  if (!known.with_system) known.with_system = scanner_for(source).scan(source, true);
  return mentions = mentions_in(*known.with_system, parameter.name);
}

Mentions SourceIndex::mentions_in_listed(KnownSource& known, const Unit& unit,
                                         const std::string& name) {
  // Where flags hide headers from the scan, they hide them for every variant alike.
  const auto [listed, is_new] =
      known.listed.try_emplace(known.scan.complete ? "" : definitions_of(unit));
  if (const auto read = is_new ? headers_read(scanned(unit)) : nullptr)
    listed->second = with_listed(known.scan, *read, unit.source.folder);
  // With no list, a header that a macro names may read anything.
  if (!listed->second) return {.in_flags = !known.scan.complete};
  const SourceScan& scan = *listed->second;
  const auto [place, is_new_name] = known.listed_mentions.try_emplace({&scan, name});
  if (is_new_name) place->second = mentions_in(scan, name);
  return place->second;
}

std::shared_ptr<const Dependencies> SourceIndex::headers_read(const ScannedUnit& unit) {
  // A record under this key says that the list was made in that state, and so is still right.
  const auto key_at = [&](const std::string& state) {
    return Digest().add(unit.key).add(state).add("headers").hex();
  };
  for (const auto& [state, files] : manifests_->find(unit)) {
    if (cache_->find_record(key_at(state))) return files;
  }
  const TemporaryFolder scratch;
  const fs::path marker = mark_start(scratch.path());
  const auto read = compiler_->list_headers(unit.unit, scratch.path());
  if (!read || !read->gap.empty()) return nullptr;
  if (const auto match = manifests_->record(unit, *read, marker))
    cache_->store_record(key_at(match->state), "");
  return std::make_shared<const Dependencies>(*read);
}

}  // namespace ksweep
