#include "cli/progress_display.hpp"

#include "cli/terminal.hpp"
#include "support/printable.hpp"

namespace ksweep {
namespace {

constexpr double quiet_seconds = 5;
constexpr std::size_t most_shapes_with_a_line_each = 50;

bool is_building(const BuildCounts& builds) { return builds.compiled < builds.queued; }

std::string left_text(std::optional<double> seconds) {
  if (!seconds) return "";
  if (*seconds < 90) return fmt::format(", about {:.0f} s left", std::max(1.0, *seconds));
  return fmt::format(", about {:.0f} min left", *seconds / 60);
}

}  // namespace

ProgressDisplay::ProgressDisplay(std::function<BuildCounts()> build_counts, bool searches)
    : build_counts_(std::move(build_counts)),
      searches_(searches),
      is_terminal_(is_terminal(stderr)) {}

ProgressDisplay::~ProgressDisplay() {
  ticker_ = {};
  if (is_terminal_) std::fputs("\r\033[K", stderr);
}

void ProgressDisplay::begin(const std::vector<double>& sizes, std::size_t done) {
  const std::lock_guard lock(mutex_);
  time_left_ = TimeLeft(sizes);
  shapes_ = sizes.size() + done;
  position_ = resumed_ = done;
  afterwork_.clear();
  if (ticker_.joinable()) return;
  if (done > 0)
    print_line(fmt::format("resuming: {} of {} done", done, count_of(shapes_, "shape")));
  ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
}

void ProgressDisplay::begin_shape(const Bindings& shape) {
  const std::lock_guard lock(mutex_);
  shape_ = describe(shape);
  since_shape_.lap();
}

void ProgressDisplay::show_afterwork(const std::string& text) {
  const std::lock_guard lock(mutex_);
  afterwork_ = text;
}

void ProgressDisplay::begin_certifying(const Bindings& shape) {
  show_afterwork("certifying at " + describe(shape));
}

void ProgressDisplay::begin_sanitizing() { show_afterwork("running compute-sanitizer"); }

void ProgressDisplay::begin_chosen_shape(std::string_view stage, std::size_t done,
                                         double seconds_left) {
  if (done > 0)
    show_afterwork(
        fmt::format("{}: {} done{}", stage, count_of(done, "shape"), left_text(seconds_left)));
}

void ProgressDisplay::revisit_shape(const Bindings& shape) {
  show_afterwork("trying other shapes' winners at " + describe(shape));
}

void ProgressDisplay::begin_counting() { show_afterwork("reading counters"); }

void ProgressDisplay::end_step(const Bindings& shape, const std::string& found) {
  const std::lock_guard lock(mutex_);
  time_left_.record(position_ - resumed_, since_shape_.lap());
  const bool is_last = ++position_ == shapes_;
  if (is_terminal_ || (shapes_ > most_shapes_with_a_line_each && !is_last)) return;
  print_line(fmt::format("[{}/{}] {}: {}{}", position_, shapes_, describe(shape), found,
                         is_last ? "" : left_text(time_left_.seconds())));
}

void ProgressDisplay::print_line(const std::string& text) {
  print_note(text);
  since_line_.lap();
}

bool ProgressDisplay::awaits_first_builds(const BuildCounts& builds) const {
  return is_building(builds) && position_ == resumed_ && !searches_;
}

void ProgressDisplay::tick(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, stop, std::chrono::milliseconds(100),
                         [&] { return stop.stop_requested(); })) {
    const BuildCounts builds = build_counts_();
    if (awaits_first_builds(builds)) since_shape_.lap();
    if (is_terminal_) {
      draw_bar(builds);
    } else if (since_line_.seconds() > quiet_seconds) {
      print_line(activity(builds));
    }
  }
}

std::optional<double> ProgressDisplay::seconds_left(const BuildCounts& builds) const {
  if (const auto shapes_left = time_left_.seconds()) return *shapes_left - since_shape_.seconds();
  // The first few include the compilers' start.
  if (!awaits_first_builds(builds) || 20 * builds.compiled < builds.queued) return std::nullopt;
  return since_start_.seconds() * static_cast<double>(builds.queued - builds.compiled) /
         static_cast<double>(builds.compiled);
}

std::string ProgressDisplay::activity(const BuildCounts& builds) const {
  if (!afterwork_.empty()) return afterwork_;
  const std::string left = left_text(seconds_left(builds));
  if (awaits_first_builds(builds)) {
    return fmt::format("compiling {}/{}{}", builds.compiled, builds.queued, left);
  }
  return fmt::format("shape {}/{}{}: {}", std::min(position_ + 1, shapes_), shapes_, left, shape_);
}

void ProgressDisplay::draw_bar(const BuildCounts& builds) const {
  constexpr std::size_t width = 20;
  const std::size_t filled = awaits_first_builds(builds) ? width * builds.compiled / builds.queued
                                                         : width * position_ / shapes_;
  const std::string line =
      fmt::format("[{:<{}}] {}", std::string(filled, '#'), width, single_line(activity(builds)));
  const std::string shown = shorten(line, std::max<std::size_t>(terminal_width(stderr), 8) - 4);
  std::fputs(fmt::format("\r{}\033[K", shown).c_str(), stderr);
}

}  // namespace ksweep
