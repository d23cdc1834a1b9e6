#include "base/pipeline.hpp"

#include <algorithm>

#include <sched.h>

namespace trnkit {
namespace {

// Yielding instead would give a whole time slice away to any other busy process.
void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

// Lingering in vain mostly means that the thread waited for needs this very core. So each failure
// in a row doubles how many chances a thread then lets pass.
class Patience {
 public:
  bool passes() { return to_pass_ != 0 && to_pass_-- != 0; }

  bool note(bool succeeded) {
    constexpr unsigned kMostPassed = 64;
    to_pass_ = succeeded ? 0 : next_;
    next_ = succeeded ? 0 : std::clamp(2 * next_, 1U, kMostPassed);
    return succeeded;
  }

 private:
  unsigned to_pass_ = 0;
  unsigned next_ = 0;
};

// A container or taskset may leave the process few of the machine's cores.
unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                         : std::thread::hardware_concurrency();
}

}  // namespace

Workers::Workers(unsigned threads) {
  const unsigned wanted = threads != 0 ? threads : usable_cores();
  for (unsigned i = 1; i < wanted; ++i) {
    pool_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

void Workers::submit(Task task) {
  std::unique_lock lock(mutex_);
  queue_.push_back(std::move(task));
  waiting_ = queue_.size();
  const bool will_be_seen = queue_.size() == 1 && has_lingerer_;
  lock.unlock();
  if (!will_be_seen) {
    queued_.notify_one();
  }
}

bool Workers::help() {
  std::unique_lock lock(mutex_);
  if (queue_.empty()) {
    return false;
  }
  Task task = std::move(queue_.front());
  queue_.pop_front();
  waiting_ = queue_.size();
  lock.unlock();
  task();
  return true;
}

bool Workers::linger(const std::function<bool()>& done) const {
  constexpr auto kLongest = std::chrono::microseconds(200);
  static thread_local Patience patience;
  if (patience.passes()) {
    return false;
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongest;
  while (waiting_.load(std::memory_order_relaxed) == 0 && !done()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return patience.note(false);
    }
    relax();
  }
  return patience.note(true);
}

// One idle thread lingers for all, so that a run burns no more cores than it has work for.
void Workers::work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (help()) {
      continue;
    }
    if (!has_lingerer_.exchange(true)) {
      linger([&] { return stop.stop_requested(); });
      has_lingerer_ = false;
    }
    std::unique_lock lock(mutex_);
    queued_.wait(lock, stop, [this] { return !queue_.empty(); });
  }
}

}  // namespace trnkit
