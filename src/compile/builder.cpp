#include "compile/builder.hpp"

#include <fmt/format.h>

#include "compile/batching.hpp"
#include "support/digest.hpp"
#include "support/printable.hpp"
#include "support/signals.hpp"
#include "support/stopwatch.hpp"

namespace ksweep {
namespace {

std::string entry_text(const Entry& entry) {
  return entry.name + '\0' + join(entry.argument_types);
}

std::string build_key(const ScannedUnit& unit, const std::string& state, const Entry& entry) {
  return Digest().add(unit.key).add(state).add(entry_text(entry)).hex();
}

// Empty while it is not built, and where it cannot be.
std::string module_digest(const BuildTicket& ticket) {
  try {
    return is_ready(ticket) && ticket.get().module ? ticket.get().module->digest : "";
  } catch (const std::exception&) {
    return "";
  }
}

bool are_alike(const std::map<std::string, std::map<std::string, BuildTicket>>& groups) {
  bool has_compared = false;
  for (const auto& group : groups) {
    std::set<std::string> digests;
    for (const auto& member : group.second) digests.insert(module_digest(member.second));
    if (digests.size() > 1) return false;
    has_compared |= group.second.size() > 1 && !digests.contains("");
  }
  return has_compared;
}

}  // namespace

bool is_ready(const BuildTicket& ticket) {
  return ticket.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

const Build& wait_for(const BuildTicket& ticket) {
  while (ticket.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    throw_if_interrupted();
  }
  return ticket.get();
}

Builder::Builder(const Compiler& compiler, CompileCache& cache, unsigned jobs)
    : compiler_(&compiler),
      cache_(&cache),
      manifests_(cache),
      sources_(compiler, cache, manifests_) {
  for (unsigned i = 0; i < jobs; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

const SourceScan& Builder::scan(const Source& source) {
  const std::lock_guard requests(requests_mutex_);
  return sources_.scan(source);
}

std::vector<bool> Builder::pass(const std::vector<LooseParameter>& parameters, Unit& unit) {
  const std::lock_guard requests(requests_mutex_);
  return sources_.pass(parameters, unit);
}

BuildTicket Builder::request(const Unit& unit, const Entry& entry) {
  const std::lock_guard requests(requests_mutex_);
  const ScannedUnit& scanned = sources_.scanned(unit);
  BuildTicket& ticket = tickets_[scanned.key + entry_text(entry)];
  if (ticket.valid()) return ticket;

  std::optional<Build> cached;
  for (const Manifests::Match& match : manifests_.find(scanned)) {
    if (!cached) cached = cache_->find(build_key(scanned, match.state, entry));
  }
  auto promise = std::make_shared<std::promise<Build>>();
  ticket = promise->get_future().share();
  const std::lock_guard lock(mutex_);
  if (cached) {
    promise->set_value(std::move(*cached));
    ++counts_.from_cache;
    return ticket;
  }
  const auto [place, is_new] = unstarted_by_unit_.try_emplace(scanned.key, unstarted_.size());
  if (is_new) unstarted_.push_back({&scanned});
  unstarted_[place->second].jobs.push_back({entry, std::move(promise)});
  ++counts_.queued;
  unawaited_.push_back(ticket);
  return ticket;
}

BuildTicket Builder::request(const std::string& key, Task task) {
  const std::lock_guard requests(requests_mutex_);
  BuildTicket& ticket = tickets_[key];
  if (ticket.valid()) return ticket;
  auto promise = std::make_shared<std::promise<Build>>();
  ticket = unawaited_.emplace_back(promise->get_future().share());
  const std::lock_guard lock(mutex_);
  ++counts_.queued;
  queue_.push_back({.jobs = {{{}, std::move(promise)}}, .task = std::move(task)});
  has_work_.notify_one();
  return ticket;
}

void Builder::start() {
  const std::lock_guard requests(requests_mutex_);
  std::map<const SourceScan*, std::size_t> jobs_by_source;
  for (const Batch& batch : unstarted_) jobs_by_source[batch.unit->scan] += batch.jobs.size();
  for (const Batch& batch : unstarted_) {
    enqueue_in_parts(
        batch, batch_count(batch.jobs.size(), jobs_by_source[batch.unit->scan], threads_.size()),
        false);
  }
  unstarted_.clear();
  unstarted_by_unit_.clear();
}

void Builder::wait_until_idle() {
  const std::lock_guard requests(requests_mutex_);
  start();
  for (; !unawaited_.empty(); unawaited_.pop_back()) wait_for(unawaited_.back());
}

void Builder::enqueue_in_parts(const Batch& batch, std::size_t parts, bool urgent) {
  const std::lock_guard lock(mutex_);
  for (const auto& positions : deal(batch.jobs.size(), parts)) {
    Batch share{batch.unit, {}, batch.unit_compiles};
    for (const std::size_t position : positions) share.jobs.push_back(batch.jobs[position]);
    queue_.insert(urgent ? queue_.begin() : queue_.end(), std::move(share));
  }
  has_work_.notify_all();
}

void Builder::work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, stop, [&] { return !queue_.empty(); });
    if (stop.stop_requested()) return;
    const Batch batch = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    try {
      batch.task ? run_task(batch, stop) : compile(batch, stop);
    } catch (const std::exception&) {
      for (const Job& job : batch.jobs) job.promise->set_exception(std::current_exception());
    }
  }
}

void Builder::run_task(const Batch& batch, const std::stop_token& stop) {
  const Stopwatch compiling;
  bool was_cached = false;
  Build build = batch.task(stop, was_cached);
  const std::lock_guard lock(mutex_);
  if (was_cached) {
    --counts_.queued;
    ++counts_.from_cache;
  } else {
    ++counts_.compiled;
    ++counts_.compiler_runs;
    counts_.compiler_seconds += compiling.seconds();
  }
  batch.jobs[0].promise->set_value(std::move(build));
}

Builder::Compiled Builder::run_compiler(const ScannedUnit& unit, const std::vector<Job>& jobs,
                                        const std::stop_token& stop) {
  std::vector<Entry> entries;
  entries.reserve(jobs.size());
  for (const Job& job : jobs) entries.push_back(job.entry);
  const Stopwatch compiling;
  const TemporaryFolder scratch;
  const fs::path marker = mark_start(scratch.path());
  Compiled compiled{compiler_->compile(unit.unit, entries, scratch.path(), stop)};
  compiled.state = state_after(unit, compiled.output, marker);
  const std::lock_guard lock(mutex_);
  ++counts_.compiler_runs;
  counts_.compiler_seconds += compiling.seconds();
  return compiled;
}

std::optional<std::string> Builder::state_after(const ScannedUnit& unit,
                                                const CompileOutput& output,
                                                const fs::path& marker) {
  if (output.error && (!output.error_is_final || !output.dependencies)) return std::nullopt;
  const std::string file = unit.unit.source.file.filename().string();
  const Dependencies read =
      output.dependencies.value_or(Dependencies{.gap = "the compiler does not list what it reads"});
  if (const std::string& gap = read.gap.empty() ? unit.scan->gap : read.gap; !gap.empty()) {
    warn(fmt::format("the builds of {} are not cached: {}", file, gap));
    return std::nullopt;
  }
  const auto match = unit.scan->is_current() ? manifests_.record(unit, read, marker) : std::nullopt;
  if (match) return match->state;
  warn(file + " or a header changed during the run; variants may mix versions");
  return std::nullopt;
}

void Builder::compile(Batch batch, const std::stop_token& stop) {
  Compiled compiled = run_compiler(*batch.unit, batch.jobs, stop);
  if (compiled.output.error && batch.jobs.size() > 1 && !batch.unit_compiles) {
    // A fault in the file itself fails every entry: no need to look for it one by one.
    compiled = run_compiler(*batch.unit, {}, stop);
    batch.unit_compiles = !compiled.output.error;
    compiled.output.builds.clear();
  }
  if (compiled.output.builds.empty() && batch.jobs.size() > 1 && batch.unit_compiles) {
    enqueue_in_parts(batch, 2, true);
  } else {
    finish(batch, compiled);
  }
}

void Builder::finish(const Batch& batch, const Compiled& compiled) {
  const auto& [output, state] = compiled;
  {
    const std::lock_guard lock(mutex_);
    counts_.compiled += batch.jobs.size();
  }
  for (std::size_t i = 0; i < batch.jobs.size(); ++i) {
    const Build build = output.error ? Build{.error = *output.error} : output.builds[i];
    if (state) cache_->store(build_key(*batch.unit, *state, batch.jobs[i].entry), build);
    batch.jobs[i].promise->set_value(build);
  }
}

void Builder::warn(const std::string& warning) {
  const std::lock_guard lock(mutex_);
  warnings_.insert(warning);
}

void Builder::warn_if_alike(const std::string& warning, const std::string& group,
                            const std::string& member, const BuildTicket& build) {
  const std::lock_guard lock(mutex_);
  maybe_alike_[warning][group].try_emplace(member, build);
}

BuildCounts Builder::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

Strings Builder::warnings() const {
  const std::lock_guard lock(mutex_);
  Strings all(warnings_.begin(), warnings_.end());
  for (const auto& [warning, groups] : maybe_alike_) {
    if (!warnings_.contains(warning) && are_alike(groups)) all.push_back(warning);
  }
  if (const auto failure = cache_->write_failure()) {
    all.push_back(fmt::format("the compile cache cannot be written; set KSWEEP_CACHE_DIR ({})",
                              without_absolute_paths(*failure)));
  }
  return all;
}

}  // namespace ksweep
