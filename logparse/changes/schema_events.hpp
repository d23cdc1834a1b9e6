// From changes to catalog rows to events: ddl, truncate, and rows that DDL moves between tables.
//
// One statement changes many catalog rows, and leaves the schema in pieces between them. So a
// table is "settled", which compares it with its last known version, only when its transaction
// renames it, next changes one of its rows, or commits.
#pragma once

#include "logparse/changes/database.hpp"
#include "logparse/records/record.hpp"

namespace trnkit {

class SchemaEvents {
 public:
  // Without `reports`, only what a snapshot needs is kept.
  SchemaEvents(Database& database, bool reports, bool self_contained)
      : database_(database), reports_(reports), self_contained_(self_contained) {}

  // A row of a system table changed. The transaction is null for work outside any.
  void catalog_row(Transaction* transaction, const Record& record, ObjectId system_table,
                   ByteView before, ByteView after);

  // Call before a transaction that has touched the catalog changes a row. True if that change is
  // only part of ALTER TABLE's rewriting.
  bool before_row_change(Transaction& transaction, const AllocationUnit& unit);

  void commit(Transaction& transaction);
  void abort(Transaction& transaction);

 private:
  const TableVersion* settled_version(const Transaction& transaction, ObjectId table) const;
  void settle(Transaction& transaction, ObjectId table);
  void hold_ddl(Transaction& transaction, Lsn lsn, const TableVersion* before,
                const TableVersion* after);
  void hold_rows(Transaction& transaction, Held change, const std::vector<PageId>* pages = nullptr);
  void hold_all_rows(Transaction& transaction, Lsn lsn, const TableVersion& version);
  bool hand_to_older(const Transaction& transaction, ObjectId table);

  // In unlogged_rows.cpp.
  void note_emptied(Transaction& transaction, Lsn lsn, ByteView before, ByteView after);
  void settle_emptied(Transaction& transaction, ObjectId table);
  void note_switch(Transaction& transaction, Lsn lsn, ByteView before, ByteView after);

  Database& database_;
  bool reports_;
  bool self_contained_;
};

}  // namespace trnkit
