// The progress of a run and its estimated remaining time: a bar if standard error is a terminal, and otherwise lines.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

namespace invert {

// A failure only sets the error indicator of `stream`, so that work whose results go to files is not lost.
void print_line(const std::string& text, std::FILE* stream = stdout);

class Progress {
 public:
  explicit Progress(bool is_enabled) : is_enabled_(is_enabled) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void begin(std::int64_t task_count);
  // The current task is at `activity`, and `fraction` of it is done.
  void update(double fraction, const std::string& activity);
  // Unless `was_computed`, the task is excluded from the time estimate.
  void end_task(bool was_computed);
  // Erases the bar, before other output.
  void erase();

  std::int64_t get_remaining_count() const { return task_count_ - done_count_; }

 private:
  void show(double fraction, const std::string& activity);

  bool is_enabled_;
  bool on_terminal_ = false;
  bool drawn_ = false;
  std::int64_t task_count_ = 0;
  std::int64_t done_count_ = 0;
  std::int64_t start_ns_ = 0;
  std::int64_t shown_ns_ = 0;
};

}  // namespace invert
