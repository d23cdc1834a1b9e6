#include <algorithm>

#include "format/allocation.hpp"
#include "format/checksum.hpp"
#include "format/row.hpp"
#include "testdata/storage/journal.hpp"

namespace trnkit::testdata {
namespace {

constexpr u16 kWholePage = 0xffff;
constexpr Field<u16> kRevivalField{60};
constexpr u16 kRevivesGhost = 0x4000;

// An intent lock on the table, one on the page, and an exclusive one on the key or row.
class RowLocks {
 public:
  RowLocks(const Xact* xact, const RowSite& site) {
    if (xact == nullptr || xact->cancelling || site.object == ObjectId{}) {
      return;
    }
    put(bytes_, Field<ObjectId>{6}, site.object);
    if (site.context == Context::heap || site.context == Context::text_mix) {
      put(bytes_, Field<u32>{16}, 0x04000302);
      size_ = 20;
    } else {
      put(bytes_, Field<PageId>{20}, site.page->id());  // stands in for the key's hash
      size_ = bytes_.size();
    }
  }

  ByteView view() const { return {bytes_.data(), size_}; }

 private:
  std::array<u8, 26> bytes_{1, 1, 0, 12, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 0, 4, 2, 4, 0, 10};
  size_t size_ = 0;
};

struct Splice {
  size_t offset;
  size_t old_end;
  size_t new_end;
};
using Splices = absl::InlinedVector<Splice, 4>;

// Swapping the rows gives the same places, so a compensation mirrors what it cancels.
Splices find_splices(ByteView before, ByteView after, size_t from, size_t least_gap) {
  size_t old_end = before.size();
  size_t new_end = after.size();
  while (std::min(old_end, new_end) > from &&
         before.data()[old_end - 1] == after.data()[new_end - 1]) {
    --old_end;
    --new_end;
  }
  Splices splices;
  const auto cover = [&](const Splice& next) {
    if (splices.empty() || next.offset >= splices.back().old_end + least_gap) {
      splices.push_back(next);
    }
    splices.back() = {splices.back().offset, next.old_end, next.new_end};
  };
  const size_t shared = std::min(old_end, new_end);
  for (size_t at = from; at < shared; ++at) {
    if (before.data()[at] != after.data()[at]) {
      cover({at, at + 1, at + 1});
    }
  }
  if (old_end != new_end || splices.empty()) {
    cover({shared, old_end, new_end});
  }
  return splices;
}

Splices splices_in_style(ByteView before, ByteView after, UpdateStyle style) {
  if (style == UpdateStyle::whole_row) {
    return {{0, before.size(), after.size()}};
  }
  // A fragment's length word changes without being logged.
  return find_splices(before, after, style == UpdateStyle::large_value ? plain_row::kHeaderSize : 0,
                      style == UpdateStyle::fragments ? 16 : kPageSize);
}

}  // namespace

void Journal::mark_changed_extent(PageId id) {
  const u32 extent = id.page % allocation::kPagesPerMap / kPagesPerExtent;
  WorkingPage& map =
      pages[{id.file, allocation::differential_map_page(id.page / allocation::kPagesPerMap)}];
  if (map.is_formatted() && id != map.id() &&
      !allocation::extent_bit(map.entry(allocation::kBitmapSlot).record, extent)) {
    set_bits(nullptr, {&map, allocation::kBitmapSlot, Context::diff_map},
             8 * allocation::kMapOffset + extent, 1, true);
  }
}

Lsn Journal::log_change(Xact* xact, WorkingPage& page, u16 slot, RecordDraft& draft,
                        std::optional<AllocationUnitId> unit) {
  mark_changed_extent(page.id());
  draft.set(record::kPage, page.id())
      .set(record::kSlot, slot)
      .set(record::kUnitMiddle, unit ? middle_part(*unit) : page[page::kUnitMiddle])
      .set(record::kUnitTop, unit ? top_part(*unit) : page[page::kUnitTop])
      .set(record::kPreviousPageLsn, page[page::kLsn]);
  const Lsn lsn = append(xact, draft);
  page.set(page::kLsn, lsn);
  return lsn;
}

void Journal::log_format(Xact* xact, WorkingPage& page, Context context, bool with_image) {
  namespace layout = record::format_page;
  RecordDraft draft(Operation::format_page, context, layout::kSize);
  draft.set(layout::kType, page[page::kType])
      .set(layout::kLevel, page[page::kLevel])
      .set(layout::kPrevious, page[page::kPrevious])
      .set(layout::kFixedLength, page[page::kFixedLength])
      .set(layout::kNext, page[page::kNext])
      .add({});
  if (page[page::kType] == PageType::iam) {
    draft.set(layout::kIamRangeStart, page.entry(0).record[allocation::kIamRangeStart]);
  }
  PageBytes image;
  if (with_image) {
    const size_t end = page.copy_to(image);
    put(image, page::kFlags, 0);
    put(image, page::kChecksum, 0);
    draft.set(layout::kTypeFlags, ByteView(image)[page::kTypeFlags]);
    if (page.free_bytes() < kSectorSize) {
      draft.add({image});
    } else {
      draft.add({ByteView(image).first(end), ByteView(image).from(kPageSize - 2 * page.slots())});
    }
  }
  log_change(xact, page, kWholePage, draft);
}

void Journal::log_loaded_page(Xact& xact, WorkingPage& page, bool logged) {
  if (logged) {
    log_format(&xact, page, Context::heap, true);
  } else {
    mark_changed_extent(page.id());
    page.set(page::kLsn, xact.last);
  }
}

RecordDraft Journal::row_draft(Xact* xact, Operation operation, const RowSite& site) {
  RecordDraft draft(operation, site.context, record::row::kSize);
  draft.set(record::row::kRowset, site.rowset).set(record::row::kRowFlags, site.row_flags);
  if (site.replicated && !xact->cancelling) {
    draft.add_flags(record::kReplicated);
    ++xact->replicated_records;
  }
  return draft;
}

Lsn Journal::insert_row(Xact* xact, const RowSite& site, const PageEntry& entry, bool replaces) {
  RecordDraft draft = row_draft(xact, Operation::insert_rows, site);
  const ByteView ghost = replaces ? site.page->entry(site.slot).record : ByteView();
  ByteView old_tag;
  if (!ghost.empty()) {
    draft.set(record::row::kRowFlags, site.row_flags | record::row::kOverwritesGhost);
    old_tag = has_version_tag(ghost) ? ghost.from(ghost.size() - version_tag::kSize) : ByteView();
  }
  const RowLocks locks(xact, site);
  const Lsn lsn =
      log_change(xact, *site.page, site.slot, draft.add({entry.record, old_tag, locks.view()}));
  if (replaces) {
    site.page->replace(site.slot, entry);
  } else {
    site.page->insert(site.slot, entry);
  }
  return lsn;
}

Lsn Journal::delete_row(Xact* xact, const RowSite& site) {
  RecordDraft draft = row_draft(xact, Operation::delete_rows, site);
  const RowLocks locks(xact, site);
  const ByteView image = xact->cancelling ? ByteView() : site.page->entry(site.slot).record;
  return log_change(xact, *site.page, site.slot,
                    draft.set(record::row::kOffset, 1).add({image, locks.view()}));
}

Lsn Journal::ghost_row(Xact& xact, const RowSite& site) {
  PageEntry entry = site.page->entry(site.slot);
  const RowLocks locks(&xact, site);
  RowSite ghosting = site;
  ghosting.context = Context::mark_as_ghost;
  Bytes ghost(entry.record.chars());
  Bytes tag;
  if (has_version_tag(ghost) && !xact.cancelling) {
    tag = version_tag_for(options, xact, RowEvent::remove);
    ghost = ghost.substr(0, length_without_version(ghost, 0)) + tag;
    ghosting.row_flags |= record::row::kVersionsGhost;
  }
  RecordDraft draft = row_draft(&xact, Operation::delete_rows, ghosting);
  draft.set(record::row::kOffset, 1).add({xact.cancelling ? ByteView() : entry.record});
  if (options.accelerated_recovery && !tag.empty()) {
    draft.add({tag});
  }
  const Lsn lsn = log_change(&xact, *site.page, site.slot, draft.add({locks.view()}));
  set_ghost(writable(ghost), true);
  entry.record = ghost;
  entry.writer = xact.writer();
  site.page->replace(site.slot, entry);
  return lsn;
}

Lsn Journal::update_row(Xact& xact, const RowSite& site, ByteView after, UpdateStyle style) {
  PageEntry entry = site.page->entry(site.slot);
  const Splices splices = splices_in_style(entry.record, after, style);
  const auto old_bytes = [&](const Splice& splice) {
    return entry.record.sub(splice.offset, xact.cancelling ? 0 : splice.old_end - splice.offset);
  };
  const auto new_bytes = [&](const Splice& splice) {
    return after.sub(splice.offset, splice.new_end - splice.offset);
  };
  const ByteView key = xact.cancelling ? ByteView() : entry.label;
  const RowLocks locks(&xact, site);
  RecordDraft draft = row_draft(
      &xact, splices.size() == 1 ? Operation::modify_row : Operation::modify_columns, site);
  Bytes offsets;
  Bytes lengths;
  if (splices.size() == 1) {
    const Splice& only = splices[0];
    draft.set(record::row::kOffset, only.offset)
        .set(record::row::kReplacedLength, only.old_end - only.offset)
        .set(kRevivalField, record_kind(entry.record) == RecordKind::ghost_row ? kRevivesGhost : 0)
        .add({old_bytes(only), new_bytes(only), key, locks.view(), {}, {}});
  } else {
    for (const Splice& splice : splices) {
      offsets += bytes_of<u16>(splice.offset) + bytes_of<u16>(splice.offset);
      lengths += bytes_of<u16>(splice.old_end - splice.offset);
    }
    draft.set(record::row::kRowFlags, 0).add({offsets, lengths, key, locks.view()});
    for (const Splice& splice : splices) {
      draft.add({old_bytes(splice), new_bytes(splice)});
    }
  }
  const Lsn lsn = log_change(&xact, *site.page, site.slot, draft);
  entry.record = after;
  entry.writer = xact.writer();
  site.page->replace(site.slot, entry);
  return lsn;
}

void Journal::expunge_row(const RowSite& site) {
  RecordDraft draft(Operation::expunge_rows, site.context, record::row::kSize);
  log_change(nullptr, *site.page, site.slot, draft.add({}));
}

void Journal::set_link(Xact& xact, WorkingPage& page, Field<PageId> link, PageId target) {
  const Bytes before = bytes_of(page[link]);
  const Bytes after = bytes_of(target);
  RecordDraft draft(Operation::modify_header,
                    page[page::kType] == PageType::iam ? Context::iam : Context::heap,
                    record::row::kSize);
  log_change(&xact, page, 0, draft.set(record::row::kOffset, link.offset).add({before, after}));
  page.set(link, target);
}

void Journal::patch(Xact* xact, const RowSite& site, size_t offset, ByteView bytes,
                    std::optional<AllocationUnitId> unit) {
  const MutableBytes row = site.page->record(site.slot);
  const bool cancels = xact != nullptr && xact->cancelling;
  RecordDraft draft(Operation::modify_row, site.context, record::row::kSize);
  draft.set(record::row::kOffset, offset)
      .set(record::row::kReplacedLength, bytes.size())
      .add({ByteView(row).sub(offset, cancels ? 0 : bytes.size()), bytes, {}});
  log_change(xact, *site.page, site.slot, draft, unit);
  put(row, offset, bytes);
}

void Journal::set_bits(Xact* xact, const RowSite& site, size_t first, size_t count, bool value,
                       std::optional<AllocationUnitId> unit) {
  namespace layout = record::set_bits;
  RecordDraft draft(Operation::set_bits, site.context, layout::kSize);
  draft.set(layout::kFirstBit, first).set(layout::kCount, count).set(layout::kValue, value ? 1 : 0);
  log_change(xact, *site.page, site.slot, draft.add({}), unit);
  const MutableBytes row = site.page->record(site.slot);
  for (size_t bit = first; bit < first + count; ++bit) {
    row[bit / 8] = (row[bit / 8] & ~(1 << bit % 8)) | (value ? 1 << bit % 8 : 0);
  }
}

}  // namespace trnkit::testdata
