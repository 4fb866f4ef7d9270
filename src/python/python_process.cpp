#include "python/python_process.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "support/error.hpp"
#include "support/signals.hpp"
#include "support/stopwatch.hpp"

namespace ksweep {

Json PythonProcess::ask(const Json& question, const std::stop_token& stop) {
  if (!child_) start(question);
  // A dead process shows in the answer.
  write_all(socket_.get(), question.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
  return Json::parse(read_line(stop));
}

void PythonProcess::start(const Json& question) {
  output_ = memory_file();
  auto [near_end, far_end] = socket_pair();
  socket_ = std::move(near_end);
  PythonStart own = start_;
  if (question.contains("file")) own.imports.push_back(question["file"]);
  child_ = fork_python(own, output_.get(), {far_end.get()});
}

std::string PythonProcess::read_line(const std::stop_token& stop) {
  constexpr double most_seconds = 600;
  const Stopwatch waiting;
  std::string line;
  while (!line.ends_with('\n')) {
    throw_if_interrupted();
    if (waiting.seconds() > most_seconds || stop.stop_requested())
      give_up(fmt::format("gave no answer in {:.0f} s", waiting.seconds()));
    pollfd readable = {socket_.get(), POLLIN, 0};
    const bool has_news = poll(&readable, 1, 20) > 0;
    if (!has_news && !child_->poll()) continue;
    std::array<char, 4096> part{};
    const auto got = has_news ? read(socket_.get(), part.data(), part.size()) : 0;
    if (got <= 0) {
      // It closes the socket a little before it ends.
      for (const Stopwatch ending; !child_->poll() && ending.seconds() < 2;) poll(nullptr, 0, 2);
      give_up("ended with " + child_->kill_and_wait().describe());
    }
    line.append(part.data(), got);
  }
  return line;
}

void PythonProcess::give_up(const std::string& how) {
  child_.reset();
  const std::string printed = last_words(output_.get());
  throw PythonLost(printed.empty() ? how : how + "\n" + printed);
}

}  // namespace ksweep
