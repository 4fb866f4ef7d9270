#include "worker/serve.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "worker/server.hpp"

namespace ksweep {
namespace {

// Each host module keeps a file open.
void raise_open_file_limit() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void serve(DeviceKind kind, std::optional<Timer> timer) {
  // A scheduler signals every process of a job. If the worker died first, the running variant would
  // be blamed for a crash.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
  raise_open_file_limit();
  const SharedHeartbeat heartbeat = map_heartbeat(worker_heartbeat_file);
  std::optional<Server> server;  // Outlives a failure: freeing memory on a broken GPU can block.
  Reply last;
  try {
    if (timer) {
      last.device = server.emplace(kind, *timer, *heartbeat).device().info();
      send_message(worker_socket, last);
      server->device().open();
    }
    while (auto request = receive_request(worker_socket)) {
      if (!server) server.emplace(kind, request->timer, *heartbeat).device().open();
      last = server->answer(std::move(*request));
      if (last.is_failure()) break;
      send_message(worker_socket, last);
    }
  } catch (const Error& error) {
    last.error = error.code();
    last.error_message = error.what();
  } catch (const std::exception& error) {
    last.fault = {Status::crash, error.what()};
  }
  std::fflush(nullptr);
  send_message(worker_socket, last);
  _exit(0);
}

}  // namespace ksweep
