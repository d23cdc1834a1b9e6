// Reads what damaged input still holds, and keeps account of what it does not.
//
// The log is run with holes where it is missing or damaged. A page that changed in a hole no longer
// has the LSN that its next record expects, so its rows become unknown rather than stale. After a
// hole, the next base makes all of them known again.
#pragma once

#include <map>
#include <mutex>

#include "base/error.hpp"
#include "engine/source.hpp"

namespace trnkit {

struct Losses {
  std::vector<LostRange> ranges;
  std::map<std::string, std::string> tables;  // by name, with the first sign that each lacks data
  std::vector<std::string> others;            // files, pages and catalog rows; the first few

  bool empty() const { return ranges.empty() && tables.empty() && others.empty(); }
};

// For one request: either changes or a snapshot. It must outlive what it returns.
class Salvage {
 public:
  // Reads all of the log once. Throws InputError if there is no base.
  Salvage(Source& source, DecodeOptions options);

  // Returns a function that works as ChangeStream::next does.
  std::function<std::optional<ChangeBatch>()> changes(CommitRange range);

  // A transaction whose end lies in a hole counts as committed.
  Snapshot snapshot(std::optional<Lsn> cut);
  std::unique_ptr<TableScan> scan(Snapshot& snapshot, const Table& table);

  // Complete once everything has been read.
  const Losses& losses() const { return losses_; }

 private:
  class Legs;
  class Scan;

  Chain chain_from(size_t base);
  void note_holes(Lsn from, Lsn end);
  void note(const Table* table, std::string_view why);
  void note_unless_nothing_is_lost(const UsageError& error);
  void drop_undecodable(ChangeBatch& batch);

  Services services_;
  DecodeOptions options_;
  Remains remains_;
  Log log_;
  std::vector<LostRange> holes_;
  std::mutex mutex_;
  Losses losses_;
};

}  // namespace trnkit
