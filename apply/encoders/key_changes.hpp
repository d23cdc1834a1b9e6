// For consumers that keep the last row under each key.
//
// Where the primary key is not the clustered index, `SET id = id + 1` is logged as updates from
// 1 to 2 and then from 2 to 3. Taken one by one, the second would remove the row that the first
// has just put under key 2. So such updates are held until their transaction ends, or something
// else touches one of their keys, and then come out as all of the deletes and then all of the
// inserts. A row that was both put and removed meanwhile cancels out.
#pragma once

#include <memory>

#include "apply/change_run.hpp"

namespace trnkit {

class KeyChangeSplitter {
 public:
  KeyChangeSplitter();
  ~KeyChangeSplitter();

  // Runs must come in order. The result has no update that changes a row_key. Each half has
  // `half_of_update` and both images, and the LSN of what released it; positions still rise within
  // each table. The result's batch says whether it ends at a commit.
  ChangeRun split(const ChangeRun& run);

  // Releases what is held, for a caller that knows the transaction to have ended.
  ChangeRun finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace trnkit
