// The state folder spares a restart the log that an earlier run has redone already.
//
// It holds the pages that the log changed, as they were before the oldest transaction that is
// still open, and the log from there on. So a restart only ever redoes forwards. Pages that never
// changed still come from a base: the first run's, or any later one that does not end after the
// saved position. It is only ever a short cut. Where it does not fit, it is not used, and the next
// save replaces it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "backupreader/inventory.hpp"
#include "logparse/changes/redo_state.hpp"

namespace trnkit {

class StateDatabase;

class StateFolder {
 public:
  // Throws Error if another run has the folder, or a later release wrote it.
  explicit StateFolder(const std::string& path);

  // A chain that starts from the saved state, if that is of this database and not after `point`.
  // `plain_chain` gives the chain to use without it.
  std::optional<Chain> chain_for(const Inventory& inventory, Lsn point,
                                 std::function<Chain()> plain_chain) const;

  bool is_at(const DatabaseIdentity& database, Lsn reached) const;

  // The state's chain must reach `reached`.
  void save(const DatabaseIdentity& database, const RedoState& state, Lsn reached);

  // The position of a reader that has no target to keep it in. Throws UsageError if it was noted
  // for another database, fork or selection of tables.
  std::optional<Lsn> delivered(const DatabaseIdentity& database, std::string_view selection) const;
  void note_delivered(const DatabaseIdentity& database, std::string_view selection, Lsn reached);

 private:
  std::shared_ptr<StateDatabase> database_;
};

}  // namespace trnkit
