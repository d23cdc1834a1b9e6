#include "base/pipeline.hpp"

namespace trnkit {
namespace {

// Yielding instead would give a whole time slice away to any other busy process.
void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace

Workers::Workers(unsigned threads) {
  const unsigned wanted = threads != 0 ? threads : std::thread::hardware_concurrency();
  for (unsigned i = 1; i < wanted; ++i) {
    pool_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

void Workers::submit(std::packaged_task<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(task));
    waiting_ = queue_.size();
  }
  queued_.notify_one();
}

bool Workers::help() {
  std::unique_lock lock(mutex_);
  if (queue_.empty()) {
    return false;
  }
  std::packaged_task<void()> task = std::move(queue_.front());
  queue_.pop_front();
  waiting_ = queue_.size();
  lock.unlock();
  task();
  return true;
}

bool Workers::linger(const std::function<bool()>& done) const {
  constexpr auto kLongest = std::chrono::microseconds(200);
  const auto deadline = std::chrono::steady_clock::now() + kLongest;
  while (waiting_.load(std::memory_order_relaxed) == 0 && !done()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    relax();
  }
  return true;
}

void Workers::work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (!help() && !linger([&] { return stop.stop_requested(); })) {
      std::unique_lock lock(mutex_);
      queued_.wait(lock, stop, [this] { return !queue_.empty(); });
    }
  }
}

}  // namespace trnkit
