#include "compare/snapshot.hpp"

#include "compare/own_tree.hpp"
#include "config/json_file.hpp"
#include "support/pipes.hpp"
#include "support/process.hpp"
#include "support/signals.hpp"
#include "targets/registry.hpp"

namespace ksweep {
namespace {

constexpr double git_limit_seconds = 600;

// With these off, no command here writes to the repository or runs its hooks. A git hook that calls
// ksweep has set variables that would hide submodules and sub-folders.
CommandResult git(const fs::path& folder, const Strings& arguments,
                  const Strings& environment = {}) {
  Command command{{"env", "-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "git", "--no-optional-locks"},
                  folder,
                  environment};
  for (const char* setting :
       {"hooksPath=/dev/null", "splitIndex=false", "sparseCheckout=false", "fsmonitor=false"}) {
    command.arguments.insert(command.arguments.end(), {"-c", std::string("core.") + setting});
  }
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  CommandResult result = run_command(command, git_limit_seconds);
  throw_if_interrupted();
  if (result.ending.exit_code == 127) throw MachineError("--refs needs git; install it");
  return result;
}

// Warnings, such as of an ambiguous name, come first.
std::string last_line(const CommandResult& result) {
  return split(trim(result.output), '\n').back();
}

std::optional<std::string> commit_of(const fs::path& repository, const std::string& ref) {
  const CommandResult named =
      git(repository, {"rev-parse", "--verify", "--quiet", "--end-of-options", ref});
  if (!named.ending.succeeded()) return std::nullopt;
  const CommandResult peeled =
      git(repository, {"rev-parse", "--verify", "--quiet", last_line(named) + "^{commit}"});
  return peeled.ending.succeeded() ? std::optional(last_line(peeled)) : std::nullopt;
}

}  // namespace

fs::path repository_of(const fs::path& sweep) {
  fs::path folder = fs::current_path() / folder_of(sweep);
  while (!fs::is_directory(folder)) folder = folder.parent_path();
  const CommandResult result = git(folder, {"rev-parse", "--show-toplevel"});
  if (!result.ending.succeeded()) {
    throw InputError("{}: --refs needs it to be in a git repository: {}", sweep.string(),
                     trim(result.output));
  }
  return fs::canonical(last_line(result));
}

Snapshot::Snapshot(const fs::path& repository, const std::string& ref)
    : repository_(repository), ref_(ref), root_(repository) {
  if (ref == ".") return;
  const auto commit = commit_of(repository, ref);
  if (!commit) {
    throw InputError(
        "--refs: unknown ref \"{}\"; give a branch, tag or commit, or . for the working tree. "
        "A shallow clone may need `git fetch` first",
        ref);
  }
  label_ = commit->starts_with(ref) ? commit->substr(0, 8)
                                    : fmt::format("{} ({})", ref, commit->substr(0, 8));
  root_ = fs::canonical(folder_.emplace().path()) / "tree";
  fs::create_directory(root_);
  unpack(repository, *commit, "");
  Relocation(repository_, root_).rewrite_links();
}

// Through an index of our own. `git archive` would leave out files marked export-ignore.
void Snapshot::unpack(const fs::path& store, const std::string& commit, const fs::path& place) {
  const fs::path destination = root_ / place;
  const fs::path index = folder_->path() / "index";
  fs::remove(index);
  const auto step = [&](const Strings& arguments) {
    const CommandResult result = git(store, arguments, {"GIT_INDEX_FILE=" + index.string()});
    if (!result.ending.succeeded())
      throw IoError("git cannot unpack {}: {}", ref_, shorten(trim(result.output), 500));
    return result.output;
  };
  step({"read-tree", commit});
  step({"checkout-index", "--all", "--force", "--prefix=" + (destination / "").string()});
  if (!fs::exists(destination / ".gitmodules")) return;
  const CommandResult listed =
      git(store, {"config", "-z", "-f", destination / ".gitmodules", "--get-regexp", "[.]path$"});
  for (const std::string& entry : split(listed.output, '\0')) {
    const std::string path = entry.substr(entry.find('\n') + 1);
    if (path.empty()) continue;
    const Strings fields =
        split(git(store, {"ls-tree", commit, "--", path}).output.substr(0, 100), ' ');
    if (fields[0] != "160000") continue;
    const std::string pinned = split(fields.at(2), '\t')[0];
    const fs::path checkout = repository_ / place / path;
    if (fs::exists(checkout / ".git") && commit_of(checkout, pinned)) {
      unpack(checkout, pinned, place / path);
    } else if (commit_of(repository_, pinned)) {
      // A submodule that has no checkout any more can be fetched into the repository itself.
      unpack(repository_, pinned, place / path);
    } else {
      warnings_.push_back(
          fmt::format("the submodule {} is empty at {}; if it is needed, fetch its commit {}",
                      (place / path).string(), ref_, pinned));
    }
  }
}

Sweep Snapshot::read(const fs::path& sweep, const Strings& shape_flags) const {
  const auto folder =
      path_inside(repository_, fs::weakly_canonical(fs::current_path() / folder_of(sweep)));
  if (!folder) {
    throw InputError("{} is in another repository than the first sweep; compare it by itself",
                     sweep.string());
  }
  const fs::path inside = *folder / sweep.filename();
  const fs::path file = folder_ ? root_ / inside : sweep;
  if (folder_ && (is_descriptor_path(sweep) || is_stream(sweep))) {
    ensure_writable(file);
    fs::remove(file);
    write_atomically(file, read_input_file(sweep, most_config_bytes), Durability::unsynced);
  }
  if (!fs::exists(file)) {
    throw InputError("the sweep {} is missing in {}; both sides need it", inside.string(), label_);
  }
  const Relocation relocation(repository_, root_);
  relocation.rewrite_config(file);
  Sweep own = read_sweep(file, target_types(), shape_flags);
  keep_to_own_tree(own, relocation);
  return own;
}

std::string Snapshot::relabel(std::string text) const {
  const std::string place = root_.string() + "/";
  for (std::size_t at = 0; folder_ && (at = text.find(place, at)) != std::string::npos;
       at += ref_.size()) {
    text.replace(at, place.size(), ref_ + ":");
  }
  return text;
}

}  // namespace ksweep
