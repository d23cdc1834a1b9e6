// Accelerated database recovery rolls back without touching rows: aborted bytes stay on the page,
// and the next change is logged against them. Each such row is remembered here with what it
// stands for. Its version tag names the transaction, so its bytes identify it wherever it moves.
#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

#include "format/row.hpp"
#include "logparse/changes/transaction.hpp"

namespace trnkit {

inline bool is_live_row(ByteView record) {
  return !record.empty() && record_kind(record) <= RecordKind::forwarded;
}

class AbortedRows {
 public:
  explicit AbortedRows(bool assume_none_in_base) : assume_none_in_base_(assume_none_in_base) {}

  // The outcome of this transaction, and of all later ones, is in the log that is read.
  void note_begin(TransactionId id) { first_seen_ = std::min(first_seen_, id); }

  // The held changes from `first` on are rolled back.
  void add(const Transaction& transaction, size_t first);

  // A change that stands wrote these bytes again.
  void forget(ByteView record) {
    saw_adr_ = true;
    if (!committed_.empty()) {
      committed_.erase(std::string(record.chars()));
    }
  }
  bool saw_adr() const { return saw_adr_; }

  // The row that a record stands for, or empty if it stands for none. Throws InputError if that
  // cannot be told.
  ByteView row_for(ByteView record) const {
    if (!record.empty() && has_version_tag(record)) [[unlikely]] {
      return row_for_versioned(record);
    }
    return is_live_row(record) ? record : ByteView();
  }

 private:
  ByteView row_for_versioned(ByteView record) const;

  // Nothing where the committed row is unknown.
  absl::flat_hash_map<std::string, std::optional<std::string>> committed_;
  TransactionId first_seen_{~u64{0}};
  bool assume_none_in_base_;
  bool saw_adr_ = false;
};

}  // namespace trnkit
