// What an open transaction has done so far, held until it commits.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "base/buffer.hpp"
#include "logparse/catalog/table_version.hpp"
#include "logparse/changes/change.hpp"
#include "logparse/changes/fragment_journal.hpp"

namespace trnkit {

// One change to the pages. Its images are records, as the pages held them.
struct Held {
  enum Flag : u8 {
    hidden = 0x01,  // a snapshot must take it back, but it is no event
    half_of_update = 0x02,
    unknown = 0x04,     // the row is unknown: `before` holds what the log says of its key
    copy = 0x08,        // rows that only moved
    is_fault = 0x10,    // no change, but why one is missing: `before` holds the message
    not_on_page = 0x20  // it stands for DDL, and the pages were not changed so
  };

  Lsn lsn;
  Op op = Op::insert;
  u8 flags = 0;
  u32 number = 0;  // its place before sorting
  u32 before_size = 0;
  u32 after_size = 0;                     // under ADR, a delete's is the ghost that it left
  u64 offset = 0;                         // of the images, in Transaction::bytes
  const TableVersion* version = nullptr;  // null for a fault that may concern any table
  union {
    const Rowset* rowset = nullptr;
    const TableVersion* old_version;  // of a ddl; `version` is null for DROP
  };

  bool has(u8 flag) const { return (flags & flag) != 0; }
  bool is_row() const { return op <= Op::remove && !has(is_fault); }
};

// A table whose catalog rows a transaction changed.
struct TouchedTable {
  Lsn first;
  Lsn last;
  bool settled = false;     // its last change is accounted for among the held ones
  bool switching = false;   // a partition switch is under way
  bool moved_rows = false;  // by TRUNCATE or SWITCH
  size_t last_ddl = 0;      // one past its latest ddl among the held changes, unless rolled back

  // Where ALTER TABLE began to rewrite its rows, since it was last settled.
  struct Rewrite {
    Lsn lsn;
    const TableVersion* version;
  };
  std::vector<Rewrite> rewrites;
};

// A partition that TRUNCATE emptied, before it is known whether all of the table's are.
struct EmptiedRowset {
  Lsn lsn;
  const TableVersion* version;
  const Rowset* rowset;
  std::vector<PageId> pages;
  bool unit_replaced;  // which is also how dropping the rowset starts
};

struct AllocatedPage {
  Lsn lsn;
  PageId page;
  AllocationUnitId unit;
  const TableVersion* version;
};

struct Transaction {
  TransactionId id{};
  Lsn begin_lsn;  // null if it began before the log that was read
  TransactionId parent{};
  u32 session = 0;
  bool is_system = false;
  bool uses_adr = false;
  bool needs_review = false;  // it holds more than rows in log order

  BudgetedArray<Held> held;
  Buffer bytes;
  FragmentJournal fragments;
  BudgetedArray<AllocatedPage> allocated;  // by its children too
  BudgetedArray<AllocatedPage> freed;

  // Where it first freed a data page of each table. TRUNCATE does so before it touches the catalog.
  absl::btree_map<ObjectId, Lsn> first_freed;

  absl::btree_map<ObjectId, TouchedTable> tables;
  std::vector<EmptiedRowset> emptied;
  absl::flat_hash_map<RowsetId, const Rowset*> switched;

  // The latest heap row to appear at a new place, in case its old copy is about to go.
  struct {
    Rid home;
    size_t held = 0;  // one past it
  } arrival;

  ByteView before(const Held& change) const {
    return {bytes.data() + change.offset, change.before_size};
  }
  ByteView after(const Held& change) const {
    return {bytes.data() + change.offset + change.before_size, change.after_size};
  }

  // The images must not lie in `bytes`.
  void hold(Held change, ByteView before_image = {}, ByteView after_image = {}) {
    change.offset = bytes.size();
    change.before_size = before_image.size();
    change.after_size = after_image.size();
    bytes.append(before_image);
    bytes.append(after_image);
    held.push_back(change);
  }

  // Stops the run if this commits and the table is selected.
  void hold_fault(Lsn lsn, const TableVersion* version, std::string_view message);

  // How many of the held changes a rollback to `last_kept` leaves, and that rollback.
  size_t held_until(Lsn last_kept) const;
  void roll_back_to(Lsn last_kept);
};

class OpenTransactions {
 public:
  Transaction* find(TransactionId id) {
    if (recent_ == nullptr || recent_->id != id) {
      const auto found = open_.find(id);
      if (found == open_.end()) {
        return nullptr;
      }
      recent_ = found->second.get();
    }
    return recent_;
  }

  Transaction& find_or_add(TransactionId id) {
    Transaction* found = find(id);
    return found != nullptr ? *found : add(id);
  }

  // The user's transaction on whose behalf a child works; itself if there is none.
  Transaction& root_of(Transaction& child);

  // It stays readable until the next one is closed.
  void close(TransactionId id);

  // Oldest first.
  std::vector<Transaction*> all() const;

 private:
  Transaction& add(TransactionId id);

  absl::flat_hash_map<TransactionId, std::unique_ptr<Transaction>> open_;
  std::unique_ptr<Transaction> closed_;
  std::vector<std::unique_ptr<Transaction>> spare_;
  Transaction* recent_ = nullptr;
};

}  // namespace trnkit
