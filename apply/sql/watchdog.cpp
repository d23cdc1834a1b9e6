#include "apply/sql/watchdog.hpp"

#include <condition_variable>
#include <mutex>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace trnkit {

Watchdog::Watchdog(int socket, unsigned seconds, std::function<bool()> is_working)
    : socket_(fcntl(socket, F_DUPFD_CLOEXEC, 0)),
      seconds_(seconds),
      is_working_(std::move(is_working)) {
  if (socket_ < 0) {
    throw Error("cannot watch the connection: {}", errno_text());
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

Watchdog::~Watchdog() {
  thread_ = {};
  close(socket_);
}

std::string Watchdog::explain(std::string message) const {
  return has_cut_ ? fmt::format("the server hangs: no answer for {} s (see --timeout)", seconds_)
                  : std::move(message);
}

// A server that turns the question down at once, as when it is full, is at least alive.
bool Watchdog::server_is_working() const {
  const auto asked = std::chrono::steady_clock::now();
  try {
    return is_working_();
  } catch (const Error&) {
    return std::chrono::steady_clock::now() - asked < std::chrono::milliseconds(500) * seconds_;
  }
}

void Watchdog::run(const std::stop_token& stop) {
  constexpr int kLooksPerTimeout = 4;
  const auto pause = std::chrono::milliseconds(1000 / kLooksPerTimeout) * seconds_;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  unsigned seen = 0;
  int looks = 0;
  while (!stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) {
    const unsigned edges = edges_;
    looks = edges % 2 == 1 && edges == seen ? looks + 1 : 0;
    seen = edges;
    // One more look passes before the cut, in which the answer of a server that just finished
    // comes.
    if (looks == kLooksPerTimeout && server_is_working()) {
      looks = 0;
    } else if (looks > kLooksPerTimeout) {
      has_cut_ = true;
      shutdown(socket_, SHUT_RDWR);
      return;
    }
  }
}

}  // namespace trnkit
