#pragma once

#include <optional>
#include <string>

#include "device/devices.hpp"
#include "support/error.hpp"
#include "worker/probes.hpp"

// Messages between ksweep and its worker. The worker speaks first, with its device's facts, and
// then answers each request. In an interpreter it only answers, and leaves the device alone until
// `start`, so that one can be kept in reserve.
namespace ksweep {

inline constexpr const char* worker_command = "__worker";
inline constexpr int worker_socket = 3;
inline constexpr int worker_heartbeat_file = 4;
// An interpreter also gets its Pace as descriptor 5, the worker's library as 6, and this.
inline constexpr int worker_python_archive = 7;

/// One byte, in which Python says why a call may be slow.
enum class Pace : char { usual, first_call, compiling };

struct Request {
  enum class Kind {
    start,
    prepare,
    occupancy,
    verify,
    screen,
    sample,
    keep_busy,
    count,
    launch_once,
    readings,
    certify,
    probe
  };

  Kind kind = Kind::start;
  std::vector<Module> modules{};  ///< Those that the worker does not have yet.
  ShapePlan shape{};
  std::vector<ProgramPlan> programs{};
  std::vector<std::size_t> order{};
  Strings counters{};
  std::size_t slot = 0;  ///< For `prepare`, which drops that slot and those after it.
  Probe probe = Probe::overflow;
  Timer timer = Timer::clock;  ///< For `start`.
};

struct Reply {
  // After either kind of failure the worker exits.
  ExitCode error = ExitCode::done;
  std::string error_message;
  Outcome fault;
  std::size_t culprit = Beat::nobody;  ///< Where the heartbeat does not tell whose fault it is.

  DeviceInfo device;
  double tick_us = 0;
  std::string skipped;  ///< Why a shape was not prepared, or nothing was counted.
  Strings warnings;
  std::int64_t blocks_per_sm = 0;
  std::vector<Outcome> outcomes;
  std::vector<std::size_t> launches;  ///< By program: those that certification checked.
  std::vector<double> times_us;       ///< `void_sample` where there is no time.
  std::vector<Counters> counters;
  std::vector<GpuReading> readings;
  std::vector<std::int64_t> yields;  ///< In the order of their buffers.

  bool is_failure() const { return error != ExitCode::done || !fault.ok(); }
};

inline constexpr double void_sample = -1;

/// False when the other side is gone.
bool send_message(int socket, const Request& request);
bool send_message(int socket, const Reply& reply);

/// Nothing when the other side is gone.
std::optional<Request> receive_request(int socket);
std::optional<Reply> receive_reply(int socket);

using SharedHeartbeat = std::unique_ptr<Heartbeat, void (*)(Heartbeat*)>;
SharedHeartbeat map_heartbeat(int file);

}  // namespace ksweep
