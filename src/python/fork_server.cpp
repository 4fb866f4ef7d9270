#include "python/fork_server.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <mutex>
#include <nlohmann/json.hpp>

#include "python/interpreter.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/signals.hpp"

namespace ksweep {
namespace {

// While one lives, a process that loses its parent becomes our child.
struct Adoption {
  Adoption() { prctl(PR_SET_CHILD_SUBREAPER, 1); }
  Adoption(const Adoption&) = delete;
  Adoption& operator=(const Adoption&) = delete;
  ~Adoption() { prctl(PR_SET_CHILD_SUBREAPER, 0); }
};

void send_descriptors(int socket, const std::vector<int>& descriptors) {
  constexpr std::size_t most_descriptors = 6;
  const std::size_t bytes = descriptors.size() * sizeof(int);
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> control{};
  char byte = 0;
  iovec data = {&byte, 1};
  msghdr message = {};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = CMSG_SPACE(bytes);
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(bytes);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), descriptors.data(), bytes);
  sendmsg(socket, &message, MSG_NOSIGNAL);  // A dead server shows in the answer.
}

// The other end is python/ksweep/_runtime/fork_server.py.
class ForkServer {
 public:
  ForkServer() {
    constexpr int archive = 4;
    auto [near_end, far_end] = socket_pair();
    socket_ = std::move(near_end);
    child_.emplace(Command{python_command(archive, {"fork"})}, output_.get(),
                   std::vector{far_end.get(), memory_file(runtime_archive()).get()});
  }

  bool is_current() { return environment_ == inherited_environment() && !child_->poll(); }

  pid_t fork(const PythonStart& start, int output, const std::vector<int>& shared) {
    const Json request = {{"arguments", start.arguments},
                          {"environment", start.environment},
                          {"imports", start.imports},
                          {"parent", getpid()}};
    const Descriptor file =
        memory_file(request.dump(-1, ' ', false, Json::error_handler_t::replace));
    std::vector<int> descriptors = {file.get(), output};
    descriptors.insert(descriptors.end(), shared.begin(), shared.end());
    const Adoption adoption;
    send_descriptors(socket_.get(), descriptors);
    pollfd readable = {socket_.get(), POLLIN, 0};
    while (poll(&readable, 1, 20) <= 0) throw_if_interrupted();
    pid_t pid = 0;
    if (read(socket_.get(), &pid, sizeof pid) == sizeof pid) return pid;
    // It closes the socket a little before it ends.
    for (int looks = 0; looks < 1000 && !child_->poll(); ++looks) poll(nullptr, 0, 2);
    const std::string ending = child_->kill_and_wait().describe();
    throw MachineError(
        "Python programs need Python 3.10 or later; install it, or name it in KSWEEP_PYTHON. "
        "\"{}\" ended with {}",
        python_interpreter(), trim(ending + "\n" + last_words(output_.get())));
  }

 private:
  Strings environment_ = inherited_environment();
  Descriptor output_ = memory_file();
  Descriptor socket_;
  std::optional<Child> child_;
};

}  // namespace

std::unique_ptr<Child> fork_python(const PythonStart& start, int output,
                                   const std::vector<int>& shared) {
  static std::mutex mutex;
  static std::optional<ForkServer> server;
  const std::lock_guard lock(mutex);
  if (!server || !server->is_current()) server.emplace();
  try {
    return std::make_unique<Child>(server->fork(start, output, shared));
  } catch (...) {
    server.reset();  // Its answer may still come.
    throw;
  }
}

}  // namespace ksweep
