#include "worker/protocol.hpp"

#include <sys/mman.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>

namespace ksweep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Module, digest, image, may_pin_l2)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, rel, abs, per_element, nmse, row_nmse)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorMapPlan, buffer, type, size, stride_bytes, box, swizzle,
                                   l2_promotion)

// Both ends are one binary, and a request holds thousands of these numbers, so they go as bytes.
template <typename Plain>
nlohmann::json packed(std::span<const Plain> values) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  return std::string(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

template <typename Plain>
std::vector<Plain> unpacked(const nlohmann::json& json) {
  const auto& bytes = json.get_ref<const std::string&>();
  std::vector<Plain> values(bytes.size() / sizeof(Plain));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Plain));
  return values;
}

void to_json(nlohmann::json& json, const LaunchPlan& launch) {
  json = nlohmann::json::array(
      {launch.module, launch.symbol, packed<Geometry>({&launch.geometry, 1}),
       packed<ArgumentPlan>(launch.arguments), launch.tensor_maps, launch.is_launcher,
       launch.attributes.pdl, launch.attributes.cooperative});
}

void from_json(const nlohmann::json& json, LaunchPlan& launch) {
  launch = {json.at(0),
            json.at(1),
            unpacked<Geometry>(json.at(2)).at(0),
            unpacked<ArgumentPlan>(json.at(3)),
            json.at(4).get<std::vector<TensorMapPlan>>(),
            json.at(5),
            {json.at(6), json.at(7)}};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramPlan, launches, tolerances, slot, certify_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BufferPlan, name, type, role, elements, row_length, tolerance,
                                   reset, fill, fill_a, fill_b, contents, expected, generator, mask,
                                   is_yield, is_hot)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShapePlan, buffers, reference, seed, cache, prepare, neighbours,
                                   reuses_memory, checks_samples, trusts_reference, has_expected)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceFacts, sm_count, arch, max_smem, l2_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, name, driver, bus_id, facts, memory_bytes,
                                   visible_devices, most_threads_per_block,
                                   most_registers_per_block, most_block, most_grid, peak_gb_per_s,
                                   peak_fp32_tflop_per_s)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuReading, sm_mhz, top_sm_mhz, memory_mhz, throttle_reasons,
                                   other_processes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kind, modules, shape, programs, order, counters, slot,
                                   probe, timer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, error, error_message, fault, culprit, device, tick_us,
                                   skipped, warnings, blocks_per_sm, outcomes, times_us, counters,
                                   readings, yields, launches)

namespace {

// Each message is its length, then MessagePack.
bool send_packed(int socket, const nlohmann::json& message) {
  std::string body;
  nlohmann::json::to_msgpack(message, body);
  const std::uint64_t length = body.size();
  return write_all(socket, {reinterpret_cast<const char*>(&length), sizeof length}) &&
         write_all(socket, body);
}

bool receive_all(int socket, char* destination, std::size_t bytes) {
  while (bytes > 0) {
    const auto got = recv(socket, destination, bytes, MSG_WAITALL);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    destination += got;
    bytes -= static_cast<std::size_t>(got);
  }
  return true;
}

template <typename Message>
std::optional<Message> receive_packed(int socket) {
  constexpr std::uint64_t longest = 1ULL << 36;
  std::uint64_t length = 0;
  if (!receive_all(socket, reinterpret_cast<char*>(&length), sizeof length) || length > longest) {
    return std::nullopt;
  }
  std::string body(length, '\0');
  if (!receive_all(socket, body.data(), length)) return std::nullopt;
  return nlohmann::json::from_msgpack(body).get<Message>();
}

}  // namespace

bool send_message(int socket, const Request& request) { return send_packed(socket, request); }
bool send_message(int socket, const Reply& reply) { return send_packed(socket, reply); }
std::optional<Request> receive_request(int socket) { return receive_packed<Request>(socket); }
std::optional<Reply> receive_reply(int socket) { return receive_packed<Reply>(socket); }

SharedHeartbeat map_heartbeat(int file) {
  void* page = mmap(nullptr, sizeof(Heartbeat), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (page == MAP_FAILED) throw IoError("cannot share memory with the worker: {}", errno_text());
  return {static_cast<Heartbeat*>(page),
          [](Heartbeat* heartbeat) { munmap(heartbeat, sizeof(Heartbeat)); }};
}

}  // namespace ksweep
