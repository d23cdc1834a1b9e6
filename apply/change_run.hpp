#pragma once

#include <memory>
#include <span>

#include "logparse/changes/change.hpp"

namespace trnkit {

// Consecutive changes of one batch, which a target may keep.
struct ChangeRun {
  std::shared_ptr<const ChangeBatch> batch;
  std::span<const Change> changes;
};

// Whether the transaction of a run's last change ends with it.
bool ends_transaction(const ChangeRun& run);

ChangeRun whole_run(ChangeBatch batch);

}  // namespace trnkit
