#include "compare/snapshot.hpp"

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
  fs::path folder = fs::absolute(sweep).parent_path();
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
  root_ = folder_.emplace().path() / "tree";
  unpack(repository, *commit, root_);
}

// Through an index of our own. `git archive` would leave out files marked export-ignore.
void Snapshot::unpack(const fs::path& repository, const std::string& commit,
                      const fs::path& destination) {
  const fs::path index = folder_->path() / "index";
  fs::remove(index);
  const auto step = [&](const Strings& arguments) {
    const CommandResult result = git(repository, arguments, {"GIT_INDEX_FILE=" + index.string()});
    if (!result.ending.succeeded())
      throw IoError("git cannot unpack {}: {}", ref_, shorten(trim(result.output), 500));
    return result.output;
  };
  step({"read-tree", commit});
  step({"checkout-index", "--all", "--force", "--prefix=" + destination.string() + "/"});
  if (!fs::exists(destination / ".gitmodules")) return;
  const CommandResult listed = git(
      repository, {"config", "-z", "-f", destination / ".gitmodules", "--get-regexp", "[.]path$"});
  for (const std::string& entry : split(listed.output, '\0')) {
    const std::string path = entry.substr(entry.find('\n') + 1);
    if (path.empty()) continue;
    const Strings fields =
        split(git(repository, {"ls-tree", commit, "--", path}).output.substr(0, 100), ' ');
    if (fields[0] != "160000") continue;
    const std::string pinned = split(fields.at(2), '\t')[0];
    if (fs::exists(repository / path / ".git") && commit_of(repository / path, pinned)) {
      unpack(repository / path, pinned, destination / path);
    } else {
      warnings_.push_back(
          fmt::format("the submodule {} is empty at {}; if it is needed, fetch its commit {}", path,
                      ref_, pinned));
    }
  }
}

Sweep Snapshot::read(const fs::path& sweep, const Strings& shape_flags) const {
  const fs::path inside =
      (fs::weakly_canonical(fs::absolute(sweep).parent_path()) / sweep.filename())
          .lexically_relative(repository_);
  if (inside.empty() || *inside.begin() == "..") {
    throw InputError("{} is in another repository than the first sweep; compare it by itself",
                     sweep.string());
  }
  if (!fs::exists(root_ / inside)) {
    throw InputError("the sweep {} is missing in {}; both sides need it", inside.string(), label_);
  }
  return read_sweep(folder_ ? root_ / inside : sweep, target_types(), shape_flags);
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
