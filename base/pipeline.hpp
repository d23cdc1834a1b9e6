// The ordered pipeline: tasks run on any thread, and their results come back in order.
//
// A thread that waits for a result runs queued tasks meanwhile. So one thread means no extra
// thread at all, and the thread with the serial stage helps whenever it is ahead.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "base/bytes.hpp"

namespace trnkit {

class Workers {
 public:
  // `threads` includes the caller's; 0 means one for each core that the process may use.
  explicit Workers(unsigned threads);

  unsigned threads() const { return static_cast<unsigned>(pool_.size()) + 1; }

  // A task must not throw. OrderedTasks carries exceptions back to the caller.
  using Task = std::move_only_function<void()>;
  void submit(Task task);

  // Runs one queued task on this thread. False if there was none.
  bool help();

  // Waits a moment for a task or for `done`, and says whether either came. Most waits are shorter
  // than it takes to put a thread to sleep and wake it.
  bool linger(const std::function<bool()>& done) const;

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<Task> queue_;
  std::atomic<size_t> waiting_ = 0;  // the queue's size
  std::atomic<bool> has_lingerer_ = false;
  std::vector<std::jthread> pool_;
};

// One producer's tasks. A task's exception comes out of pop(), in that task's turn.
template <class T>
class OrderedTasks {
 public:
  explicit OrderedTasks(Workers& workers) : workers_(workers) {}
  OrderedTasks(const OrderedTasks&) = delete;
  OrderedTasks& operator=(const OrderedTasks&) = delete;

  // Waits, since tasks may refer to their producer.
  ~OrderedTasks() {
    for (const std::future<T>& result : results_) {
      await(result);
    }
  }

  bool empty() const { return results_.empty(); }

  // True once enough is in flight to keep every thread busy: pop before pushing more.
  bool full() const { return results_.size() > kTasksPerThread * (workers_.threads() - 1); }

  template <class Function>
  void push(Function function) {
    std::packaged_task<T()> task(std::move(function));
    results_.push_back(task.get_future());
    workers_.submit(std::move(task));
  }

  T pop() {
    std::future<T> result = std::move(results_.front());
    results_.pop_front();
    await(result);
    return result.get();
  }

  // Whether pop() would return at once.
  bool has_result() const { return !empty() && is_ready(results_.front()); }

 private:
  static constexpr size_t kTasksPerThread = 4;

  static bool is_ready(const std::future<T>& result) {
    return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  void await(const std::future<T>& result) {
    const auto ready = [&] { return is_ready(result); };
    while (!ready()) {
      if (!workers_.help() && !workers_.linger(ready)) {
        result.wait();
      }
    }
  }

  Workers& workers_;
  std::deque<std::future<T>> results_;
};

// Takes items from `next` until it gives an empty optional, runs `work` on each in parallel, and
// hands the results to `deliver` in order. If `next` throws, earlier items are delivered first.
template <class Next, class Work, class Deliver>
void run_ordered(Workers& workers, Next next, Work work, Deliver deliver) {
  using Item = std::invoke_result_t<Next>::value_type;
  OrderedTasks<std::invoke_result_t<Work, Item&>> tasks(workers);
  std::exception_ptr failure;
  while (true) {
    std::invoke_result_t<Next> item;
    try {
      item = next();
    } catch (...) {
      failure = std::current_exception();
    }
    if (!item) {
      break;
    }
    tasks.push([&work, owned = std::move(*item)]() mutable {
      Item current = std::move(owned);
      return work(current);
    });
    if (tasks.full()) {
      deliver(tasks.pop());
    }
  }
  while (!tasks.empty()) {
    deliver(tasks.pop());
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace trnkit
