#include "tools/console.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <utility>

#include <poll.h>
#include <unistd.h>

#include "base/control_characters.hpp"
#include "base/error.hpp"

namespace trnkit {

namespace {

// Writes each control character as `escape` and two hex digits.
std::string escape_controls(std::string_view text, std::string_view escape, bool keeps_layout) {
  std::string safe;
  while (!text.empty()) {
    const bool is_layout = text[0] == '\n' || text[0] == '\t' || text.starts_with("\r\n");
    const size_t size = keeps_layout && is_layout ? 0 : control_size(text);
    if (size == 0) {
      safe += text[0];
    } else {
      safe += fmt::format("{}{:02x}", escape, static_cast<u8>(text[size - 1]));
    }
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return safe;
}

// Keeps line ends and tabs. The escapes are JSON's, so JSON keeps its meaning.
std::string for_terminal(std::string_view text) { return escape_controls(text, "\\u00", true); }

size_t shown_width(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

void write_output(ByteView text) {
  while (!text.empty()) {
    const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
    if (written >= 0) {
      text = text.from(written);
    } else if (errno == EAGAIN) {  // whoever shares the descriptor made it non-blocking
      pollfd output{STDOUT_FILENO, POLLOUT};
      poll(&output, 1, -1);
    } else if (errno != EINTR) {
      if (errno == EPIPE) {  // the signal is ignored for the sake of sockets
        console().clear_progress();
        std::signal(SIGPIPE, SIG_DFL);
        std::raise(SIGPIPE);
      }
      throw Error("cannot write the output: {}", errno_text());
    }
  }
}

}  // namespace

void print(ByteView text) {
  static const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  if (!on_terminal) {
    return write_output(text);
  }
  console().clear_progress();
  write_output(for_terminal(text.chars()));
}

std::string printable(std::string_view text) { return escape_controls(text, "\\x", false); }

std::string aligned_columns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], shown_width(printable(row[i])));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - shown_width(cell), ' ');
      text += i == 0 ? fmt::format("{}{}", cell, padding) : fmt::format("  {}{}", padding, cell);
    }
    text += '\n';
  }
  return text;
}

void Console::progress(std::string_view activity, u64 done, u64 total) {
  static const bool on_terminal = isatty(STDERR_FILENO) != 0;
  if (!on_terminal || total == 0) {
    return;
  }
  const std::lock_guard lock(mutex_);
  if (Clock::now() < next_bar_) {
    return;
  }
  next_bar_ = Clock::now() + std::chrono::milliseconds(100);
  constexpr size_t kWidth = 30;
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  const std::string filled(static_cast<size_t>(share * kWidth), '#');
  fmt::print(stderr, "\r[{:-<{}}] {:3.0f}% {:.40}\x1b[K", filled, kWidth, share * 100,
             printable(activity));
  bar_shown_ = true;
}

void Console::note(std::string_view message) {
  if (verbose_) {
    say("", message);
  }
}

void Console::say(std::string_view label, std::string_view message) {
  clear_progress();
  std::fputs(fmt::format("trnkit: {}{}\n", label, printable(message)).c_str(), stderr);
}

void Console::clear_progress() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(bar_shown_, false)) {
    std::fputs("\r\x1b[K", stderr);
  }
}

Console& console() {
  static Console instance;
  return instance;
}

}  // namespace trnkit
