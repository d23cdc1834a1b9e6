#include "logparse/pages/page_store.hpp"

#include "base/error.hpp"
#include "format/allocation.hpp"
#include "format/row.hpp"
#include "logparse/pages/fragments.hpp"
#include "logparse/pages/redo.hpp"

namespace trnkit {
namespace {

// A partial page has no header to say what it is.
PageType type_implied_by(Context context) {
  switch (context) {
    case Context::index_leaf:
    case Context::index_interior:
      return PageType::index;
    case Context::text_mix:
    case Context::text_tree:
      return PageType::text_mix;
    default:
      return PageType::data;
  }
}

}  // namespace

PageStore::PageStore(const Chain& chain, Lsn start, Lsn window_start)
    : chain_(chain), history_(chain, window_start), position_(start) {}

ShadowPage& PageStore::place_for(PageId id) {
  ShadowPage* kept = pages_.whole(id);
  recent_ = kept != nullptr ? kept : &pages_.add(id);
  recent_id_ = id;
  return *recent_;
}

std::string PageStore::explain(PageId id, PageFault fault) const {
  if (fault == PageFault::not_in_base || fault == PageFault::broken_chain ||
      fault == PageFault::contradicted) {
    return fmt::format("page {} of {} {}", id, history_.base_name(), describe(fault));
  }
  return fmt::format("page {} {}", id, describe(fault));
}

void PageStore::evict(PageId id) {
  pages_.remove(id);
  recent_ = nullptr;
}

void PageStore::load(PageId id, Lsn lsn, ShadowPage& out) const {
  history_.page_before(id, lsn, out);
  if (out.fault() == PageFault::none || id != allocation::pfs_page_of(id)) {
    return;
  }
  const Base::Facts& base = chain_.base->facts();
  const u32 size = id.file < base.file_pages.size() ? base.file_pages[id.file] : 0;
  // A backup holds every file, but a data file may just not have been given.
  if (out.fault() == PageFault::reused || (id.page >= size && (size != 0 || !base.is_data_file))) {
    format_empty_map(out, PageType::pfs);  // the file had not grown this far
  }
}

PageStore::Prepared PageStore::prepare_slowly(const Record& record) {
  const PageId id = record.page();
  const bool was_kept = recent_ != nullptr;
  ShadowPage& page = place_for(id);
  if (record.operation() == Operation::format_page) {
    return {page, PageFault::none};
  }
  if (!was_kept) {
    load(id, record.lsn, page);
  }
  if (changes_allocation(record) || page.type() == PageType::iam) {
    return {page, PageFault::none};
  }

  const Lsn expected = record[record::kPreviousPageLsn];
  const auto again = whole_again_at_.find(id);
  if (was_kept &&
      (page.lsn() != expected || again == whole_again_at_.end() || again->second == expected)) {
    ShadowPage other;
    whole_again_at_[id] = history_.read_base(id, other) ? other.lsn() : Lsn{};
    if (other.lsn() >= expected) {
      load(id, record.lsn, other);
      if (other.lsn() == expected && other.fault() == PageFault::none) {
        page.copy_from(other);
      }
    }
  }

  PageFault fault = PageFault::none;
  if (page.lsn() != expected) {
    const bool missing = page.fault() == PageFault::not_in_base && !history_.in_window(record.lsn);
    if (record.has_flag(record::kAfterUnloggedFill)) {
      page.forget(PageFault::unlogged);
    } else if (page.fault() == PageFault::none || missing) {
      fault = missing ? PageFault::not_in_base : PageFault::broken_chain;
      page.forget(fault);
    } else {
      page.forget(page.fault());
    }
  }
  if (page.fault() != PageFault::none && record.operation() != Operation::modify_header) {
    put(page.header(), page::kType, type_implied_by(record.context()));
  }
  return {page, fault};
}

PageFault PageStore::apply_with_care(const Record& record, ShadowPage& page) {
  const Operation operation = record.operation();
  if (operation == Operation::delete_split && !copies_.empty()) {
    move_expanded_rows(record, page);
  }
  const PageFault fault = redo(record, page);
  if (operation == Operation::insert_rows && record[record::row::kRowset] == RowsetId{}) {
    note_compressed_copy(record, page);
  } else if (operation == Operation::format_page) {
    unformatted_.erase(record.page());
  } else if (operation == Operation::set_bits) {
    check_iam_range(record, page);
  } else if (record.is_compensation()) [[unlikely]] {
    relearn_row(record, page);
  }
  return fault;
}

// Rewinding loses a row at a compensation that cancels a change from before the log. The base's
// copy of the page has the row as that compensation left it.
void PageStore::relearn_row(const Record& compensation, ShadowPage& page) const {
  const size_t slot = compensation.slot();
  if (page.fault() != PageFault::none || page.knows(slot) ||
      !history_.in_window(compensation.lsn)) {
    return;
  }
  ShadowPage later;
  load(compensation.page(), compensation.lsn.successor(), later);
  if (later.fault() == PageFault::none && later.lsn() == compensation.lsn && later.knows(slot)) {
    page.set(slot, later.row(slot));
  }
}

// Rows that move off a page-compressed page may be logged as stored, relative to a dictionary
// that we do not keep. So they are taken from our copy of the page that they leave.
void PageStore::note_compressed_copy(const Record& insert, ShadowPage& page) {
  if (page.row(insert.slot()).empty() || !is_compressed(page.row(insert.slot()))) {
    return;
  }
  Copy& copy = copies_[insert.transaction()];
  if (copy.page != insert.page() || copy.slot + copy.count != insert.slot()) {
    copy = {insert.page(), insert.slot(), 0};
  }
  const size_t count = inserted_row_count(insert.elements());
  copy.count += count;
  for (size_t slot = insert.slot(); slot < insert.slot() + count; ++slot) {
    if (page.has_compression_block() || uses_page_dictionary(page.row(slot))) {
      page.set_unknown(slot);
    }
  }
}

void PageStore::move_expanded_rows(const Record& split, const ShadowPage& source) {
  const auto node = copies_.extract(split.transaction());
  if (!node || !source.has_compression_block() || node.mapped().page == split.page()) {
    return;
  }
  const Copy& copy = node.mapped();
  ShadowPage* receiver = pages_.whole(copy.page);
  if (receiver == nullptr) {
    return;
  }
  const bool same_rows = copy.count == split[record::delete_split::kCount];
  for (size_t i = 0; i < copy.count; ++i) {
    receiver->set(copy.slot + i, source.row(split.slot() + i));
    if (!same_rows || !source.knows(split.slot() + i)) {
      receiver->set_unknown(copy.slot + i);
    }
  }
}

// Where FORMAT_PAGE keeps an IAM page's range is inferred from files with one range. An extent
// is taken from the GAM just before it enters an IAM page, which shows the range too.
void PageStore::check_iam_range(const Record& bits, ShadowPage& page) {
  const u16 bit = bits[record::set_bits::kFirstBit];
  if (bits.context() == Context::gam) {
    last_extent_ = {bits.transaction(), bits.page(), bit};
    return;
  }
  if (bits.context() != Context::iam || bits[record::set_bits::kValue] == 0 || !page.knows(0) ||
      bits.is_compensation() || last_extent_.transaction != bits.transaction() ||
      last_extent_.bit != bit) {
    return;
  }
  const PageId range = page.row(0)[allocation::kIamRangeStart];
  if (last_extent_.map !=
      PageId{range.file, allocation::gam_page(range.page / allocation::kPagesPerMap)}) {
    page.forget(PageFault::contradicted);
  }
}

void PageStore::expect_format(PageId id, AllocationUnitId unit, Lsn since) {
  // Some allocations are logged just after the FORMAT_PAGE.
  if (const ShadowPage* kept = pages_.whole(id); kept != nullptr && kept->lsn() > since &&
                                                 kept->fault() == PageFault::none &&
                                                 page::allocation_unit(kept->header()) == unit) {
    return;
  }
  ShadowPage& page = place_for(id);
  page.clear();
  page.forget(PageFault::unlogged);
  page.set_lsn(since);
  put(page.header(), page::kUnitTop, top_part(unit));
  put(page.header(), page::kUnitMiddle, middle_part(unit));
  whole_again_at_.erase(id);
  unformatted_.insert(id);
}

const ShadowPage& PageStore::read(PageId id, ShadowPage& scratch) const {
  const ShadowPage* kept = pages_.read(id, scratch);
  if (kept == nullptr) {
    load(id, position_, scratch);
    return scratch;
  }
  bool whole = kept->fault() == PageFault::none;
  for (size_t slot = 0; whole && slot < kept->slot_count(); ++slot) {
    whole = kept->knows(slot);
  }
  if (!whole && history_.read_base(id, scratch) && scratch.lsn() >= kept->lsn()) {
    load(id, position_, scratch);
    if (scratch.fault() == PageFault::none && scratch.lsn() >= kept->lsn()) {
      return scratch;
    }
  }
  return *kept;
}

}  // namespace trnkit
