#pragma once

#include "base/pipeline.hpp"

namespace trnkit {

// Runs steps one after another, each while the caller prepares the next. A step's exception comes
// out of the next call. Declare it after the members that steps use: its destructor waits.
class Background {
 public:
  explicit Background(Workers& workers) : tasks_(workers) {}

  template <class Step>
  void run(Step step) {
    wait();
    tasks_.push(std::move(step));
  }

  void wait() {
    if (!tasks_.empty()) {
      tasks_.pop();
    }
  }

 private:
  OrderedTasks<void> tasks_;
};

}  // namespace trnkit
