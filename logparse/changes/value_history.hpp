// Which state of a large value goes with which of a committed transaction's row images.
//
// A row's first before image has the value as the transaction found it, and its last after image
// as the transaction left it. Images in between have it as of the row's own record.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "logparse/changes/database.hpp"

namespace trnkit {

class ValueHistory {
 public:
  // Call for each transaction that has changed fragments, before its events are put in order. It
  // gains an update for each row whose value changed with no record for the row itself, as by
  // .WRITE, UPDATETEXT or an update that kept the length.
  void add_unlogged_updates(Database& database, Transaction& transaction);

  // Call once they are in order, and then ask about the images of `held[index]`.
  void index(const Transaction& transaction);
  Lsn moment_of_before(ByteView pointer, size_t index) const;
  Lsn moment_of_after(ByteView pointer, size_t index) const;

 private:
  struct Mention {
    u64 pointer;  // hashed
    u64 image;    // twice the held change's index, and one more for its after image
    Lsn lsn;
    bool only_moves;  // a heap row's copy, which can be made after its value was freed
  };
  struct Rewritten {
    ObjectId table;
    Lsn lsn;
  };
  using Blobs = absl::flat_hash_map<u64, Rewritten>;

  // Where the rows with large values were last seen. Finding one the first time takes a scan.
  struct Whereabouts {
    absl::flat_hash_map<u64, PageId> pages;
    Lsn scanned_at;
    bool is_partial = false;  // memory ran out, so finding any other row takes a scan too
  };

  template <class Visit>
  void for_each_pointer(const Transaction& transaction, Visit visit);
  Blobs rewritten_blobs(const Database& database, const Transaction& transaction);
  void search(Database& database, Transaction& transaction, const TableVersion& version,
              const Rowset& rowset, Blobs& blobs);
  void search_page(Database& database, Transaction& transaction, Held update, PageId id,
                   Blobs& blobs);
  const Mention* find(ByteView pointer, u64 image) const;

  RowDecoder decoder_;
  BudgetedArray<Mention> mentions_;
  absl::flat_hash_map<RowsetId, Whereabouts> whereabouts_;
  size_t remembered_ = 0;
};

}  // namespace trnkit
