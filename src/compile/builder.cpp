#include "compile/builder.hpp"

#include <fmt/format.h>

#include "compile/batching.hpp"
#include "support/digest.hpp"
#include "support/printable.hpp"
#include "support/signals.hpp"
#include "support/stopwatch.hpp"

namespace ksweep {
namespace {

// Tells sources apart within a run. It is asked for every variant at every shape, so it is not
// hashed.
std::string place_of(const Source& source) {
  std::string place = source.file.native() + '\0' + source.folder.native();
  for (const std::string& flag : source.flags) (place += '\0') += flag;
  for (const fs::path& folder : source.include_folders) (place += '\1') += folder.native();
  return place += static_cast<char>(source.kind);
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
      identity_(Digest().add(KSWEEP_VERSION).add(compiler.identity()).hex()),
      scanner_(compiler.system_headers()) {
  for (unsigned i = 0; i < jobs; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

const SourceScan& Builder::scan(const Source& source) {
  const std::lock_guard requests(requests_mutex_);
  const auto [known, is_new] = scans_.try_emplace(place_of(source));
  if (is_new) known->second = scanner_.scan(source);
  return known->second;
}

BuildTicket Builder::request(const Unit& unit, const Entry& entry) {
  const std::lock_guard requests(requests_mutex_);
  BuildTicket& ticket = requested_[place_of(unit.source) + '\0' + join(unit.macros, "\n") + '\0' +
                                   entry.name + '\0' + join(entry.argument_types)];
  if (!ticket.valid()) ticket = look_up_or_queue(unit, entry);
  return ticket;
}

BuildTicket Builder::look_up_or_queue(const Unit& unit, const Entry& entry) {
  const SourceScan& scanned = scan(unit.source);
  Digest digest;
  digest.add(identity_).add(compiler_->identity_for(unit.source.kind)).add(scanned.digest);
  if (!scanned.complete) digest.add(unit.source.file.native());
  for (const std::string& macro : unit.macros) digest.add(macro);
  const std::string unit_key = digest.hex();
  const std::string key = digest.add(entry.name).add(join(entry.argument_types)).hex();
  if (const auto known = tickets_.find(key); known != tickets_.end()) return known->second;

  auto promise = std::make_shared<std::promise<Build>>();
  BuildTicket ticket = tickets_[key] = promise->get_future().share();
  auto cached = scanned.complete ? cache_->find(key) : std::nullopt;
  const std::lock_guard lock(mutex_);
  if (cached) {
    promise->set_value(std::move(*cached));
    ++counts_.from_cache;
    return ticket;
  }
  const auto [place, is_new] = unstarted_by_unit_.try_emplace(unit_key, unstarted_.size());
  if (is_new) unstarted_.push_back({unit, &scanned});
  unstarted_[place->second].jobs.push_back({key, entry, std::move(promise)});
  ++counts_.queued;
  unawaited_.push_back(ticket);
  return ticket;
}

void Builder::start() {
  const std::lock_guard requests(requests_mutex_);
  std::map<const SourceScan*, std::size_t> jobs_by_source;
  for (const Batch& batch : unstarted_) jobs_by_source[batch.scan] += batch.jobs.size();
  for (const Batch& batch : unstarted_) {
    enqueue_in_parts(
        batch, batch_count(batch.jobs.size(), jobs_by_source[batch.scan], threads_.size()), false);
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
    Batch share{batch.unit, batch.scan, {}, batch.unit_compiles};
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
      compile(batch, stop);
    } catch (const std::exception&) {
      for (const Job& job : batch.jobs) job.promise->set_exception(std::current_exception());
    }
  }
}

CompileOutput Builder::run_compiler(const Unit& unit, const std::vector<Job>& jobs,
                                    const std::stop_token& stop) {
  std::vector<Entry> entries;
  entries.reserve(jobs.size());
  for (const Job& job : jobs) entries.push_back(job.entry);
  const Stopwatch compiling;
  const TemporaryFolder scratch;
  CompileOutput output = compiler_->compile(unit, entries, scratch.path(), stop);
  const std::lock_guard lock(mutex_);
  ++counts_.compiler_runs;
  counts_.compiler_seconds += compiling.seconds();
  return output;
}

void Builder::compile(Batch batch, const std::stop_token& stop) {
  CompileOutput output = run_compiler(batch.unit, batch.jobs, stop);
  if (output.error && batch.jobs.size() > 1 && !batch.unit_compiles) {
    // A fault in the file itself fails every entry: no need to look for it one by one.
    output = run_compiler(batch.unit, {}, stop);
    batch.unit_compiles = !output.error;
    output.builds.clear();
  }
  if (output.builds.empty() && batch.jobs.size() > 1 && batch.unit_compiles) {
    enqueue_in_parts(batch, 2, true);
  } else {
    finish(batch, output);
  }
}

void Builder::finish(const Batch& batch, const CompileOutput& output) {
  const bool is_current = batch.scan->is_current();
  const bool keep = batch.scan->complete && is_current && (!output.error || output.error_is_final);
  {
    const std::lock_guard lock(mutex_);
    const std::string file = batch.unit.source.file.filename().string();
    if (!is_current) {
      warnings_.insert(file + " or a header changed during the run; variants may mix versions");
    }
    if (!batch.scan->complete) {
      warnings_.insert(file + " reaches an #include of a macro, so its builds are not cached");
    }
    counts_.compiled += batch.jobs.size();
  }
  for (std::size_t i = 0; i < batch.jobs.size(); ++i) {
    const Build build = output.error ? Build{.error = *output.error} : output.builds[i];
    if (keep) cache_->store(batch.jobs[i].key, build);
    batch.jobs[i].promise->set_value(build);
  }
}

BuildCounts Builder::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

Strings Builder::warnings() const {
  const std::lock_guard lock(mutex_);
  Strings all(warnings_.begin(), warnings_.end());
  if (const auto failure = cache_->write_failure()) {
    all.push_back(fmt::format("the compile cache cannot be written; set KSWEEP_CACHE_DIR ({})",
                              without_absolute_paths(*failure)));
  }
  return all;
}

}  // namespace ksweep
