// The changes that an undo concerns, and what happened to their rows afterwards.
#pragma once

#include <set>

#include "apply/tsql/script.hpp"
#include "engine/undo.hpp"

namespace trnkit {

class UndoSelection {
 public:
  // Reads the changes that pass the request's filters.
  UndoSelection(Source& source, const UndoRequest& request);

  // In commit order. Change::commit is a place in commits().
  std::span<const Change> changes() const { return {changes_.begin(), changes_.end()}; }
  const std::vector<Commit>& commits() const { return commits_; }

  struct Aftermath {
    std::vector<std::string> changed;  // a line for each of the first changes to the same rows
    u64 changed_count = 0;
    Lsn checked_until;
    std::string unchecked;                    // why that is not the end of the input, if it is not
    std::vector<tsql::Reference> references;  // the foreign keys that refer to the tables by then
  };

  // Reads on to the end of the log.
  Aftermath aftermath() const;

 private:
  void choose_commits();
  bool selects(const Change& change, const Commit& commit) const;
  void keep(ChangeBatch batch);
  void find_later_changes(ChangeStream& stream, Aftermath& aftermath) const;

  Source& source_;
  const UndoRequest& request_;
  CommitRange range_;
  std::optional<std::set<Lsn>> chosen_commits_;
  BudgetedArray<Change> changes_;
  std::vector<Commit> commits_;
  std::vector<ChangeBatch> owners_;
  std::map<ObjectId, const Table*> tables_;

  // For each table, the last commits whose change to its rows, or emptying of it, was left out.
  std::map<ObjectId, Lsn> passed_over_;
  std::map<ObjectId, Lsn> emptying_passed_over_;
};

// TRUNCATE and DROP.
inline bool empties_table(const Change& change) {
  return change.op == Op::truncate || (change.op == Op::ddl && change.ddl->after == nullptr);
}

}  // namespace trnkit
