#include "logparse/catalog/bootstrap.hpp"

#include "base/error.hpp"
#include "format/boot_page.hpp"
#include "logparse/catalog/table_builder.hpp"
#include "logparse/pages/unit_pages.hpp"

namespace trnkit {
namespace {

// The two tables that describe storage have rowset ids that follow from their object ids.
RowsetId storage_rowset(ObjectId table) { return RowsetId{static_cast<u64>(table) << 16}; }

// sysallocunits' own row is among its first, and leads to the IAM chain that lists all its pages.
std::string own_allocation_row(const PageStore& store) {
  ShadowPage page;
  if (!store.read_base(boot::kPage, page) || page.type() != PageType::boot) {
    throw InputError("the boot page is missing");
  }
  if (store.read_base(page.row(0)[boot::kFirstAllocationUnitsPage], page)) {
    for (size_t slot = 0; slot < page.slot_count(); ++slot) {
      const ByteView row = page.row(slot);
      if (row[sys::allocunits::kOwner] == storage_rowset(sys::allocunits::kObject) &&
          record_kind(row) == RecordKind::row) {
        return std::string(row.chars());
      }
    }
  }
  throw InputError("the boot page does not lead to a catalog");
}

void read_unit(const PageStore& store, ObjectId table, const std::string& unit, SystemRows& rows,
               CatalogGaps& gaps) {
  ShadowPage scratch;
  for (const PageId id : pages_of_unit(store, ByteView(unit)[sys::allocunits::kFirstIam])) {
    const ShadowPage& page = store.read(id, scratch);
    const bool known = page.fault() == PageFault::none || page.fault() == PageFault::newer_than_log;
    if (!known && gaps.unknown_page.empty()) {
      gaps = {true, "catalog " + store.explain(id, page.fault())};
    }
    for (size_t slot = 0; slot < page.slot_count(); ++slot) {
      const ByteView row = page.row(slot);
      gaps.any = gaps.any || !page.knows(slot);
      if (!row.empty() && (!known || page.type() == PageType::data) &&
          record_kind(row) == RecordKind::row) {
        rows.insert(table, row);
      }
    }
  }
}

}  // namespace

CatalogGaps read_system_rows(const PageStore& store, SystemRows& rows) {
  rows.clear();
  CatalogGaps gaps;
  read_unit(store, sys::allocunits::kObject, own_allocation_row(store), rows, gaps);
  for (const ObjectId table : std::span(SystemRows::kTables).subspan(1)) {
    RowsetId rowset = storage_rowset(table);
    if (const std::vector<ByteView> active = active_rowsets(rows, table); !active.empty()) {
      rowset = active.front()[sys::rowsets::kId];
    }
    // Copies, since reading changes `rows`.
    std::vector<std::string> units;
    for (const ByteView unit : rows.about(sys::allocunits::kObject, rowset)) {
      if (unit[sys::allocunits::kType] == sys::allocunits::kInRow) {
        units.emplace_back(unit.chars());
      }
    }
    for (const std::string& unit : units) {
      read_unit(store, table, unit, rows, gaps);
    }
  }
  if (rows.all(sys::schobjs::kObject).empty()) {
    throw InputError(
        "{}", gaps.unknown_page.empty() ? "the catalog lists no objects" : gaps.unknown_page);
  }
  return gaps;
}

}  // namespace trnkit
