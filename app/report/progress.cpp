#include "app/report/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "app/options/values.hpp"
#include "runtime/clock.hpp"

namespace invert {
namespace {

constexpr double kRedrawSeconds = 0.2;
constexpr double kLineSeconds = 10;
constexpr int kBarWidth = 20;

}  // namespace

void print_line(const std::string& text, std::FILE* stream) {
  std::fputs((text + '\n').c_str(), stream);
  std::fflush(stream);
}

void Progress::begin(std::int64_t task_count) {
  on_terminal_ = isatty(STDERR_FILENO) != 0;
  task_count_ = task_count;
  start_ns_ = shown_ns_ = get_host_time_ns();
}

// The interval between lines grows with the elapsed time.
void Progress::update(double fraction, const std::string& activity) {
  const double interval = on_terminal_ ? kRedrawSeconds : std::max(kLineSeconds, get_seconds_since(start_ns_) / 20);
  if (get_seconds_since(shown_ns_) >= interval) show(fraction, activity);
}

void Progress::end_task(bool was_computed) {
  if (!was_computed) return void(--task_count_);
  ++done_count_;
  if (task_count_ > 1) show(0, "");
}

void Progress::show(double fraction, const std::string& activity) {
  if (!is_enabled_ || task_count_ == 0) return;
  shown_ns_ = get_host_time_ns();
  const double total_fraction =
      std::min(1.0, (static_cast<double>(done_count_) + fraction) / static_cast<double>(task_count_));
  const double elapsed = get_seconds_since(start_ns_);
  std::string text = fmt::format("{:.0f}%, {} of {} tasks in {}", 100 * total_fraction, done_count_, task_count_,
                                 format_duration(elapsed));
  if (total_fraction > 0) text += fmt::format(", about {} left", format_duration(elapsed / total_fraction - elapsed));
  if (!activity.empty()) text += "; " + activity;
  if (on_terminal_) {
    const std::string bar(static_cast<std::size_t>(total_fraction * kBarWidth), '#');
    fmt::print(stderr, "\r\33[K[{:<{}}] {:.56}", bar, kBarWidth, text);
    drawn_ = true;
  } else {
    print_line("progress   " + text);
  }
}

void Progress::erase() {
  if (std::exchange(drawn_, false)) fmt::print(stderr, "\r\33[K");
}

}  // namespace invert
