#include "tools/console.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include <unistd.h>

#include "base/error.hpp"

namespace trnkit {

void print(ByteView text) {
  static const bool shares_terminal = isatty(STDOUT_FILENO) != 0;
  if (shares_terminal) {
    console().clear_progress();
  }
  while (!text.empty()) {
    const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
    if (written < 0 && errno != EINTR) {
      throw Error("cannot write the output: {}", errno_text());
    }
    text = text.from(std::max<ssize_t>(written, 0));
  }
}

std::string printable(std::string_view text) {
  std::string safe;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<u8>(text[i]);
    const u8 next = i + 1 < text.size() ? text[i + 1] : 0;
    if (byte < 0x20 || byte == 0x7f) {
      safe += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // the C1 controls in UTF-8
      safe += fmt::format("\\x{:02x}", next);
      ++i;
    } else {
      safe += text[i];
    }
  }
  return safe;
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
