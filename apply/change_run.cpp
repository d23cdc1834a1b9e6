#include "apply/change_run.hpp"

namespace trnkit {

bool ends_transaction(const ChangeRun& run) {
  const std::span<const Change> all = run.batch->changes;
  const Change* next = run.changes.data() + run.changes.size();
  if (run.changes.empty() || next == all.data() + all.size()) {
    return run.batch->ends_at_commit && (all.empty() || !run.changes.empty());
  }
  return next->commit != run.changes.back().commit;
}

ChangeRun whole_run(ChangeBatch batch) {
  auto shared = std::make_shared<const ChangeBatch>(std::move(batch));
  return {shared, shared->changes};
}

}  // namespace trnkit
