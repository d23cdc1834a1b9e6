// Takes a row's images from its page, before and after a record is redone.
//
// What a record did is told from those images, not from its operation: a modify that revives a
// ghost is an insert, and one that leaves a forwarding stub is half of a move.
#pragma once

#include "logparse/changes/database.hpp"
#include "logparse/changes/schema_events.hpp"

namespace trnkit {

class RowCapture {
 public:
  // With `holds_moves`, rows that only move are held too. A snapshot can cut a split in half.
  RowCapture(Database& database, SchemaEvents& schemas, bool holds_moves)
      : database_(database), schemas_(schemas), holds_moves_(holds_moves) {}

  // These redo a record of a tracked unit, and return what it showed to be wrong with its page.
  PageFault user_record(const Record& record, const AllocationUnit& unit);
  PageFault catalog_record(const Record& record, const AllocationUnit& unit);
  PageFault fragment_record(const Record& record, const AllocationUnit& unit);

  // Redoes a change to a PFS page.
  void allocation_record(const Record& record);

  // Remembers where a transaction first takes pages from a table's allocation map.
  void note_release(const Record& record);

 private:
  PageFault change_row(const Record& record, const AllocationUnit& unit, ShadowPage& page);
  void hold_unknown_row(Transaction& transaction, u8 flags, const Record& record,
                        const AllocationUnit& unit, const ShadowPage& page) const;
  PageFault change_many_rows(const Record& record, const AllocationUnit& unit, ShadowPage& page);
  void hold_page_rows(Transaction& transaction, Held change, const ShadowPage& page, size_t first,
                      size_t end);
  void pair_heap_move(Transaction& transaction, Rid place);
  u8 flags_for(Transaction& transaction, const AllocationUnit& unit);

  Database& database_;
  SchemaEvents& schemas_;
  bool holds_moves_;
  Buffer old_row_;
};

}  // namespace trnkit
