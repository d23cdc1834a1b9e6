#include "testdata/storage/heap.hpp"

#include "format/row.hpp"
#include "logparse/catalog/system_tables.hpp"

namespace trnkit::testdata {
namespace {

Bytes stub_for(ByteView record, Rid target) {
  constexpr u8 kCompressedStub =
      compressed_row::kFormat | static_cast<u8>(compressed_row::Kind::stub)
                                    << compressed_row::kKindShift;
  constexpr u8 kPlainStub = static_cast<u8>(RecordKind::stub) << plain_row::kKindShift;
  return bytes_of(is_compressed(record) ? kCompressedStub : kPlainStub) + bytes_of(target);
}

// Adds the pointer back to the stub, which in a plain record is one more variable column.
Bytes as_forwarded(const Bytes& record, Rid home) {
  using namespace plain_row;
  if (record_kind(record) == RecordKind::forwarded) {
    return record;
  }
  const size_t end = length_without_version(record, 0);
  const Bytes version = has_version_tag(record) ? record.substr(end) : Bytes();
  Bytes out = record.substr(0, end);
  const ByteView old(record);
  if (is_compressed(record)) {
    const auto kind = static_cast<u8>(compressed_row::Kind::forwarded);
    set(out, kStatusA, old[0] | kind << compressed_row::kKindShift);
    return out + bytes_of(home) + version;
  }
  const size_t count_at = old[kFixedEnd] + 2 + (old.get<u16>(old[kFixedEnd]) + 7) / 8;
  const size_t count = (old[0] & kHasVariablePart) != 0 ? old.get<u16>(count_at) : 0;
  out.resize(std::max(out.size(), count_at + 2));
  set(out, kStatusA,
      old[0] | kHasVariablePart | static_cast<u8>(RecordKind::forwarded) << kKindShift);
  set(out, Field<u16>{count_at}, count + 1);
  for (size_t i = 1; i <= count; ++i) {
    set(out, Field<u16>{count_at + 2 * i}, old.get<u16>(count_at + 2 * i) + 2);
  }
  out.insert(count_at + 2 + 2 * count,
             bytes_of<u16>(kComplex | (out.size() + 2 + kBackPointerSize)));
  return out + bytes_of(kBackPointerId) + bytes_of(home) + version;
}

i64 rows_in_record(ByteView record) {
  return record_kind(record) == RecordKind::row || record_kind(record) == RecordKind::stub ? 1 : 0;
}

}  // namespace

RowSite Heap::site_at(Rid rid, const Logging& logging) const {
  return {&space_->journal.pages[rid.page],
          rid.slot,
          unit_->context,
          unit_->rowset,
          unit_->object,
          logging.row_flags,
          logging.replicated};
}

Bytes Heap::record_at(Rid rid) const {
  return Bytes(space_->journal.pages[rid.page].entry(rid.slot).record.chars());
}

WorkingPage& Heap::new_page(Xact& xact) const {
  const PageType type = unit_->context == Context::heap ? PageType::data : PageType::text_mix;
  WorkingPage& page = space_->allocate(xact, *unit_, type, unit_->fixed_length);
  if (unit_->pages.first.is_null()) {
    space_->set_pointer(xact, *unit_, sys::allocunits::kFirstPage, page.id());
  }
  return page;
}

WorkingPage& Heap::page_with_room(Xact& xact, size_t bytes) const {
  Journal& journal = space_->journal;
  std::vector<PageId>& roomy = unit_->pages.roomy;
  for (; !roomy.empty(); roomy.pop_back()) {
    WorkingPage& page = journal.pages[roomy.back()];
    if (page.has_room(bytes + 2 + page.reserved)) {
      return page;
    }
  }
  journal.in_system_transaction(&xact, "AllocHeapPageSimpleXactDML", [&](Xact& system) {
    WorkingPage& page = new_page(system);
    journal.log_format(&system, page, unit_->context);
    roomy.push_back(page.id());
  });
  return journal.pages[roomy.back()];
}

Rid Heap::insert(Xact& xact, const Bytes& record, const Logging& logging, size_t room) const {
  WorkingPage& page = page_with_room(xact, std::max(room, record.size()));
  const auto is_free = [&](const PageEntry& entry) {
    return entry.record.empty() && !space_->journal.is_open(entry.writer);
  };
  Rid rid{page.id(), 0};
  while (rid.slot < page.slots() && !is_free(page.entry(rid.slot))) {
    ++rid.slot;
  }
  put_row(xact, rid, record, logging);
  return rid;
}

void Heap::put_row(Xact& xact, Rid rid, const Bytes& record, const Logging& logging) const {
  const RowSite site = site_at(rid, logging);
  space_->journal.insert_row(&xact, site, {.record = record, .writer = xact.writer()},
                             rid.slot < site.page->slots());
  unit_->pages.rows += rows_in_record(record);
  xact.on_rollback([heap = *this, &xact, rid] { heap.remove_row(xact, rid, {}); });
  space_->note_fullness(*site.page);
}

void Heap::reserve(Xact& xact, WorkingPage& page, size_t bytes) const {
  if (bytes == 0 || xact.cancelling) {
    return;
  }
  const u16 held = std::min<size_t>(bytes, kPageSize * 4 - page.reserved);
  page.reserved += held;
  xact.at_end.emplace_back([heap = *this, &page, held] {
    page.reserved -= held;
    if (heap.space_->is_allocated(page.id())) {
      heap.unit_->pages.roomy.push_back(page.id());
    }
  });
}

Lsn Heap::replace_row(Xact& xact, Rid rid, const Bytes& record, const Logging& logging) const {
  const RowSite site = site_at(rid, logging);
  Bytes before = record_at(rid);
  const Lsn lsn = space_->journal.update_row(xact, site, record, logging.style);
  reserve(xact, *site.page, before.size() - std::min(before.size(), record.size()));
  xact.on_rollback([heap = *this, &xact, rid, before = std::move(before), style = logging.style] {
    heap.replace_row(xact, rid, before, {.style = style});
  });
  space_->note_fullness(*site.page);
  return lsn;
}

Lsn Heap::remove_row(Xact& xact, Rid rid, const Logging& logging) const {
  const RowSite site = site_at(rid, logging);
  Bytes before = record_at(rid);
  const Lsn lsn = space_->journal.delete_row(&xact, site);
  site.page->replace(rid.slot, {.writer = xact.writer()});
  unit_->pages.rows -= rows_in_record(before);
  reserve(xact, *site.page, before.size());
  xact.on_rollback([heap = *this, &xact, rid, before = std::move(before)] {
    heap.put_row(xact, rid, before, {});
  });
  return lsn;
}

Lsn Heap::update(Xact& xact, Rid home, const Bytes& record, const Logging& logging) const {
  const Bytes at_home = record_at(home);
  const bool moved = record_kind(at_home) == RecordKind::stub;
  const Rid place = moved ? ByteView(at_home)[plain_row::kStubTarget] : home;
  const Bytes before = moved ? record_at(place) : at_home;
  const Bytes after = moved ? as_forwarded(record, home) : record;
  const WorkingPage& page = space_->journal.pages[place.page];
  if (after.size() <= before.size() ||
      page.has_room(after.size() - before.size() + page.reserved)) {
    return replace_row(xact, place, after, logging);
  }
  const Bytes grown = as_forwarded(record, home);
  const Rid target = insert(xact, as_forwarded(before, home), {}, grown.size());
  const Lsn lsn = replace_row(xact, target, grown, logging);
  replace_row(xact, home, stub_for(record, target), {.style = UpdateStyle::whole_row});
  if (moved) {
    remove_row(xact, place, {});
  }
  return lsn;
}

Lsn Heap::remove(Xact& xact, Rid home, const Logging& logging) const {
  const Bytes at_home = record_at(home);
  if (record_kind(at_home) != RecordKind::stub) {
    return remove_row(xact, home, logging);
  }
  const Lsn lsn = remove_row(xact, ByteView(at_home)[plain_row::kStubTarget], logging);
  remove_row(xact, home, {});
  return lsn;
}

std::vector<Rid> Heap::load(Xact& xact, const std::vector<KeyedRecord>& rows, bool logged) const {
  std::vector<Rid> homes;
  std::vector<WorkingPage*> filled;
  for (const KeyedRecord& row : rows) {
    if (filled.empty() || !filled.back()->has_room(row.record.size() + 2)) {
      filled.push_back(&new_page(xact));
      filled.back()->page_compressed = unit_->page_compressed;
    }
    homes.push_back({filled.back()->id(), filled.back()->slots()});
    filled.back()->insert(homes.back().slot, {.record = row.record, .writer = xact.writer()});
  }
  for (WorkingPage* page : filled) {
    space_->journal.log_loaded_page(xact, *page, logged);
  }
  unit_->pages.rows += static_cast<i64>(rows.size());
  return homes;
}

}  // namespace trnkit::testdata
