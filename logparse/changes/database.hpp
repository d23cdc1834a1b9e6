#pragma once

#include "logparse/catalog/catalog.hpp"
#include "logparse/changes/aborted_rows.hpp"
#include "logparse/changes/transaction.hpp"
#include "logparse/pages/page_store.hpp"

namespace trnkit {

// The database as of one LSN, with the work of open transactions in it.
struct Database {
  Database(const Chain& chain, Lsn start, Lsn window_start, Selection selection,
           std::shared_ptr<SchemaArchive> archive,
           absl::flat_hash_set<AllocationUnitId> always_tracked, bool assume_no_aborted_rows)
      : pages(chain, start, window_start),
        catalog(pages, std::move(selection), std::move(archive), std::move(always_tracked)),
        aborted(assume_no_aborted_rows) {}

  // The pages of a rowset's in-row data.
  std::vector<PageId> pages_of(RowsetId rowset) const;

  // A page of those, if it holds rows; null for an index page. Throws InputError if it is unknown.
  const ShadowPage* read_data_page(PageId id, RowsetId rowset, ShadowPage& scratch) const;

  // Calls visit(slot, row) for each row of a page that no finished rollback took back.
  template <class Visit>
  void for_each_row(const ShadowPage& page, Visit&& visit) const {
    for (size_t slot = 0; slot < page.slot_count(); ++slot) {
      if (const ByteView row = aborted.row_for(page.row(slot)); !row.empty()) {
        visit(slot, row);
      }
    }
  }

  PageStore pages;
  Catalog catalog;
  AbortedRows aborted;
  OpenTransactions open;
};

// Why an unsupported table cannot be decoded, with the way on.
std::string refusal(const Table& table);

}  // namespace trnkit
