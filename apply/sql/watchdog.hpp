// Ends a call to a server that hangs.
//
// Silence alone says nothing: building an index can take hours. So after each timeout the server
// is asked, on another connection, whether it is still at work. If it is not, or does not answer
// that either, the socket is shut down, which makes the waiting call fail.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "base/error.hpp"

namespace trnkit {

class Watchdog {
 public:
  // `is_working` runs on another thread, and must itself give up after about `seconds`.
  Watchdog(int socket, unsigned seconds, std::function<bool()> is_working);
  ~Watchdog();

  // Runs a library's call that waits for the server.
  template <class Call>
  auto watch(Call call) {
    ++edges_;
    const auto result = call();
    ++edges_;
    return result;
  }

  // What to say of a lost connection: the library's words, unless it was ended here.
  std::string explain(std::string message) const;

 private:
  void run(const std::stop_token& stop);
  bool server_is_working() const;

  int socket_;  // a duplicate, since the library may close its own at any time
  unsigned seconds_;
  std::function<bool()> is_working_;
  std::atomic<unsigned> edges_ = 0;  // odd during a call
  std::atomic<bool> has_cut_ = false;
  std::jthread thread_;
};

}  // namespace trnkit
