// What the program says to people. Results go to standard output, all else to standard error.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/observer.hpp"

namespace trnkit {

// Writes to standard output, unbuffered, and for a terminal with control characters spelled out.
// A closed pipe ends the process quietly by SIGPIPE; other failures throw Error.
void print(ByteView text);

// Spells out control characters, so that text from the input cannot command a terminal.
std::string printable(std::string_view text);

// A table for people: the first column to the left, the others to the right.
std::string aligned_columns(const std::vector<std::vector<std::string>>& rows);

// Shows warnings, notes if verbose, and on a terminal a progress bar for long work.
class Console : public Observer {
 public:
  ~Console() override { clear_progress(); }

  void set_verbose(bool verbose) { verbose_ = verbose; }
  void progress(std::string_view activity, u64 done, u64 total) override;
  void warn(std::string_view message) override { say("warning: ", message); }
  void note(std::string_view message) override;
  void say(std::string_view label, std::string_view message);
  void clear_progress();

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  bool verbose_ = false;
  bool bar_shown_ = false;
  Clock::time_point next_bar_ = Clock::now() + std::chrono::milliseconds(500);
};

Console& console();

}  // namespace trnkit
