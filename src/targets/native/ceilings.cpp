#include "targets/native/ceilings.hpp"

#include "device/cuda/cuda_device.hpp"
#include "results/json_values.hpp"
#include "support/digest.hpp"

namespace ksweep {
namespace {

// As in probe_kernels.cu.
constexpr std::int64_t probe_threads = 256;
constexpr std::int64_t bytes_per_update_block = 16 * probe_threads;
constexpr std::int64_t bytes_per_read_block = 4 * bytes_per_update_block;
constexpr double fp32_flops_per_block_round = 512.0 * probe_threads;
constexpr double matrix_flops_per_block_round = 4 * 2.0 * 16 * 16 * 128 * probe_threads / 32;

constexpr std::size_t samples_per_probe = 9;

// The probe uses wgmma on sm_90 and mma.sync elsewhere. sm_100 to sm_110 reach their peak only
// through tcgen05, and nothing is known of later ones.
bool probe_reaches_matrix_peak(std::int64_t arch) {
  return (arch >= 80 && arch <= 90) || arch / 10 == 12;
}

}  // namespace

CeilingProbes::CeilingProbes(Builder& builder, Session& session)
    : session_(&session), ticket_(request(builder)) {
  builder.start();
}

BuildTicket CeilingProbes::request(Builder& builder) {
  return builder.request({cuda_probe_source()}, {"probe_empty"});
}

ProgramPlan CeilingProbes::plan(const std::string& probe, std::int64_t blocks, std::int64_t count) {
  const Build& build = wait_for(ticket_);
  if (!build.module) throw MachineError("the probes do not compile:\n{}", build.error);
  session_->add_module(build.module);
  const Geometry geometry{.grid = {blocks, 1, 1}, .block = {probe_threads, 1, 1}};
  const ArgumentPlan scalar{.bits = static_cast<std::uint64_t>(count), .bytes = 4};
  return {.launches = {{build.module->digest, probe, geometry, {{.buffer = 0}, scalar}}}};
}

void CeilingProbes::make_room(std::uint64_t bytes) {
  BufferPlan words;
  words.type = ElementType::u32;
  words.elements = bytes / 4;
  words.fill = FillKind::uniform;
  words.fill_b = UINT32_MAX;
  const Reply reply = session_->prepare(0, {.buffers = {words}});
  if (!reply.skipped.empty()) throw MachineError("the probes do not fit: {}", reply.skipped);
}

Ceilings CeilingProbes::measure() {
  const DeviceInfo& device = session_->device();
  // So large that neither the launch nor what stays in L2 shows in the rate.
  const auto bytes = static_cast<std::int64_t>(
      std::min<std::uint64_t>(2ULL << 30, std::bit_floor(device.memory_bytes / 8)));
  const std::int64_t blocks = 4 * device.facts.sm_count;
  constexpr std::int64_t rounds = 400;
  Request request{Request::Kind::sample};
  request.programs = {plan("probe_read", bytes / bytes_per_read_block, 1),
                      plan("probe_update", bytes / bytes_per_update_block, 0),
                      plan("probe_fp32", blocks, rounds),
                      plan("probe_matrix", blocks, rounds),
                      plan("probe_empty", 1, 0),
                      plan("probe_copy", bytes / 2 / bytes_per_update_block, 0)};
  std::vector<std::vector<double>> times(request.programs.size());
  for (std::size_t turn = 0; turn < samples_per_probe * times.size(); ++turn)
    request.order.push_back(turn % times.size());
  try {
    make_room(bytes);
    session_->call({Request::Kind::keep_busy});
    const Reply reply = session_->call(request);
    for (std::size_t turn = 0; turn < reply.times_us.size(); ++turn) {
      if (reply.times_us[turn] > 0) times[turn % times.size()].push_back(reply.times_us[turn]);
    }
  } catch (const WorkerLost& lost) {
    throw MachineError("a probe failed: {}", lost.outcome.detail);
  }
  const auto us = [&](std::size_t probe) {
    if (times[probe].empty()) throw MachineError("the timer gave no sound record of a probe");
    return typical_time(times[probe], session_->tick_us());
  };
  const double work = static_cast<double>(blocks * rounds) / 1e6;
  const double matrix = probe_reaches_matrix_peak(device.facts.arch)
                            ? work * matrix_flops_per_block_round / us(3)
                            : 0;
  const Ceilings found = {bytes / us(0) / 1e3, std::max(2 * bytes / us(1), bytes / us(5)) / 1e3,
                          work * fp32_flops_per_block_round / us(2), matrix, us(4)};
  // Rounded through JSON, so that this run and later ones that load the file agree.
  return read_ceilings(json_of(found));
}

std::string CeilingProbes::try_counters() {
  session_->use_for_counting(true);
  try {
    make_room(1 << 20);
    return session_
        ->call({.kind = Request::Kind::count,
                .programs = {plan("probe_empty", 1, 0)},
                .counters = {"occupancy"}})
        .skipped;
  } catch (const WorkerLost& lost) {
    return "the profiler failed: " + lost.outcome.detail;
  }
}

fs::path ceilings_file(const fs::path& cache_folder, const DeviceInfo& device, Timer timer) {
  Digest digest;
  digest.add(device.name).add(device.bus_id).add(device.driver).add(name_of(timer));
  digest.add(describe(device.facts.bindings())).add(cuda_probe_source().text);
  digest.add(probe_reaches_matrix_peak(device.facts.arch) ? "with matrix" : "without matrix");
  return cache_folder / "ceilings" / (digest.hex() + ".json");
}

std::optional<Ceilings> load_ceilings(const fs::path& file) {
  try {
    const Ceilings stored = read_ceilings(Json::parse(try_read_file(file).value_or("")));
    if (std::min({stored.read_gb_per_s, stored.read_write_gb_per_s, stored.fp32_tflop_per_s}) > 0)
      return stored;
  } catch (const Json::exception&) {
  }
  return std::nullopt;
}

void store_ceilings(const fs::path& file, const Ceilings& ceilings) {
  try {
    ensure_writable(file);
    write_atomically(file, one_line(json_of(ceilings)) + "\n", Durability::unsynced);
  } catch (const Error&) {
  }
}

}  // namespace ksweep
