#include "logparse/pages/redo.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "format/allocation.hpp"
#include "format/row.hpp"
#include "logparse/pages/fragments.hpp"

namespace trnkit {
namespace {

bool is_ghost(ByteView row) { return record_kind(row) >= RecordKind::ghost_index; }

// Version tags, padding and a LOB fragment's length change without being logged.
bool matches_but_for_unlogged(const ShadowPage& page, ByteView row, size_t offset, ByteView old) {
  if (page.type() == PageType::pfs || is_ghost(row)) {
    return true;
  }
  const size_t logged = length_without_version(row, page.fixed_length());
  const size_t start = record_kind(row) == RecordKind::fragment ? plain_row::kHeaderSize : 0;
  for (size_t at = std::max(offset, start); at < std::min(offset + old.size(), logged); ++at) {
    if (row[at] != old[at - offset]) {
      return false;
    }
  }
  return true;
}

void check_old_bytes(const ShadowPage& page, size_t slot, size_t offset, ByteView old) {
  const ByteView row = page.row(slot);
  const bool same = offset + old.size() <= row.size() && row.sub(offset, old.size()) == old;
  if (!same && !matches_but_for_unlogged(page, row, offset, old)) {
    throw InputError("the old bytes differ");
  }
}

void load_logged_image(Elements& elements, ShadowPage& page) {
  PageBytes image{};
  put(image, 0, elements.next());
  if (elements.count() > 1) {
    const ByteView slot_array = elements.next();
    put(image, kPageSize - std::min(slot_array.size(), kPageSize), slot_array);
  }
  page.load(image);
}

void redo_format(const Record& format, ShadowPage& page) {
  namespace layout = record::format_page;
  if (Elements elements = format.elements(); elements.count() != 0) {
    load_logged_image(elements, page);
    return;
  }
  const PageType type = format[layout::kType];
  format_empty_map(page, type);
  const MutableBytes header = page.header();
  put(header, page::kTypeFlags, format[layout::kTypeFlags]);
  put(header, page::kLevel, format[layout::kLevel]);
  put(header, page::kPrevious, format[layout::kPrevious]);
  put(header, page::kFixedLength, format[layout::kFixedLength]);
  put(header, page::kNext, format[layout::kNext]);
  put(header, page::kUnitTop, format[record::kUnitTop]);
  put(header, page::kUnitMiddle, format[record::kUnitMiddle]);
  if (type == PageType::iam) {
    put(page.mutable_row(0), allocation::kIamRangeStart, format[layout::kIamRangeStart]);
  }
}

void redo_insert(const Record& insert, ShadowPage& page) {
  Elements elements = insert.elements();
  const bool over_ghost = (insert[record::row::kRowFlags] & record::row::kOverwritesGhost) != 0;
  const bool shifts = slots_shift(insert.context()) && !over_ghost;
  const size_t end = insert.slot() + inserted_row_count(elements);
  for (size_t slot = insert.slot(); slot < end; ++slot) {
    const ByteView row = elements.next();
    if (shifts) {
      page.insert(slot, row);
    } else if (page.row(slot).empty() || is_ghost(page.row(slot))) {
      page.set(slot, row);
    } else {
      throw InputError("the slot is taken");
    }
  }
}

// Under ADR the record brings the ghost's new tag, which replaces the old one and its trailer.
void make_ghost(ShadowPage& page, size_t slot, ByteView new_tag) {
  set_ghost(page.mutable_row(slot), true);
  if (const ByteView row = page.row(slot); !new_tag.empty() && has_version_tag(row)) {
    const size_t length = length_without_version(row, page.fixed_length());
    page.splice(slot, length, row.size() - length, new_tag);
  }
}

// What a delete leaves in a heap whose rows are versioned: a status byte and a tag.
void leave_version_ghost(ShadowPage& page, size_t slot, ByteView new_tag) {
  constexpr u8 kStatus = plain_row::kHasVersionTag | plain_row::kKindMask;
  std::array<u8, 1 + version_tag::kSize> ghost{kStatus};
  put(ghost, 1, new_tag.first(std::min(new_tag.size(), version_tag::kSize)));
  page.set(slot, ghost);
}

void redo_delete(const Record& removal, ShadowPage& page) {
  const size_t slot = removal.slot();
  Elements elements = removal.elements();
  const ByteView image = elements.next();
  const ByteView new_tag = elements.count() > 2 ? elements.next() : ByteView();
  if (page.knows(slot)) {
    check_old_bytes(page, slot, 0, image);
  }
  if (removal.context() == Context::mark_as_ghost) {
    if (page.knows(slot)) {
      make_ghost(page, slot, new_tag);
    }
  } else if (slots_shift(removal.context())) {
    page.remove(slot);
  } else if (removal.context() == Context::heap &&
             (removal[record::row::kRowFlags] & record::row::kVersionsGhost) != 0) {
    leave_version_ghost(page, slot, new_tag);
  } else {
    page.set(slot, {});
  }
}

void redo_expunge(const Record& expunge, ShadowPage& page) {
  const ByteView row = page.row(expunge.slot());
  if (!row.empty() && page.type() <= PageType::index && !is_ghost(row)) {
    throw InputError("the row is no ghost");
  }
  if (slots_shift(expunge.context())) {
    page.remove(expunge.slot());
  } else {
    page.set(expunge.slot(), {});
  }
}

void redo_modify(const Record& modify, ShadowPage& page) {
  const size_t slot = modify.slot();
  if (!page.knows(slot)) {
    return;
  }
  if (page.row(slot).size() == kBlankGhost.size()) [[unlikely]] {
    page.set_unknown(slot);
    learn_row(modify, page);
    if (!page.knows(slot)) {
      return;
    }
  }
  // Before anything moves: a row that is half changed cannot be parsed.
  for_each_fragment(modify, [&](const RowFragment& fragment) {
    check_old_bytes(page, slot, fragment.old_offset, fragment.old_bytes);
  });
  for_each_fragment(modify, [&](const RowFragment& fragment) {
    page.splice(slot, fragment.offset, fragment.replaced, fragment.new_bytes);
  });
  store_fragment_length(page, slot);

  // That offsets refer to the expanded row is inferred, and a fragment can be a single byte.
  const ByteView row = page.row(slot);
  if (page.has_compression_block() && row.size() > plain_row::kLeastSpace &&
      (uses_page_dictionary(row) || record_length(row, page.fixed_length()) != row.size())) {
    throw InputError("the result is no row");
  }
}

void redo_count_delta(const Record& delta, ShadowPage& page) {
  namespace layout = record::count_delta;
  const ByteView fixed = delta.bytes.first(delta[record::kFixedLength]);
  size_t at =
      delta[layout::kKind] == layout::kColumnKind ? layout::kColumnEntries : layout::kEntries;
  for (; at + layout::kEntrySize <= fixed.size(); at += layout::kEntrySize) {
    const ByteView entry = fixed.from(at);
    if (entry[layout::kEntryOffset] == 0 || !page.knows(delta.slot())) {
      return;
    }
    put(page.mutable_row(delta.slot()), Field<i64>{entry[layout::kEntryOffset]},
        entry[layout::kEntryValue]);
  }
}

void reset_version_tags(ShadowPage& page) {
  for (size_t slot = 0; slot < page.slot_count(); ++slot) {
    if (const ByteView row = page.row(slot); !row.empty() && has_version_tag(row)) {
      const size_t length = length_without_version(row, page.fixed_length());
      page.splice(slot, length, row.size() - length, std::array<u8, version_tag::kSize>{});
    }
  }
}

// False for an unknown operation.
bool apply_operation(const Record& change, ShadowPage& page) {
  switch (change.operation()) {
    case Operation::format_page:
      redo_format(change, page);
      return true;
    case Operation::insert_rows:
      redo_insert(change, page);
      return true;
    case Operation::delete_rows:
      redo_delete(change, page);
      return true;
    case Operation::expunge_rows:
      redo_expunge(change, page);
      return true;
    case Operation::modify_row:
    case Operation::modify_columns:
      redo_modify(change, page);
      return true;
    case Operation::modify_header:
      put(page.header(), change[record::row::kOffset], change.elements().skip(1).next());
      return true;
    case Operation::delete_split:
      page.remove(change.slot(), change[record::delete_split::kCount]);
      return true;
    case Operation::set_bits:
      set_bits(change, page, change[record::set_bits::kValue] != 0);
      return true;
    case Operation::count_delta:
      redo_count_delta(change, page);
      return true;
    case Operation::root_change:
      if (page.knows(change.slot())) {
        put(page.mutable_row(change.slot()), Field<PageId>{change[record::root_change::kOffset]},
            change[record::root_change::kNew]);
      }
      return true;
    case Operation::reset_version_info:
      reset_version_tags(page);
      return true;
    case Operation::compression_info:  // changes how rows are stored, not what they hold
      page.header()[page::kTypeFlags.offset] |= page::kHasCompressionBlock;
      return true;
    case Operation::insysxact:
      return true;
    default:
      return false;
  }
}

// The row that an update replaces whole, as under CDC; else empty.
ByteView whole_old_row(const Record& modify, const ShadowPage& page) {
  const ByteView old = modify.elements().next();
  try {
    const bool whole = modify[record::row::kOffset] == 0 && !old.empty() &&
                       record_length(old, page.fixed_length()) == old.size();
    return whole ? old : ByteView();
  } catch (const InputError&) {
    return {};  // only the start of a row
  }
}

}  // namespace

PageFault redo(const Record& record, ShadowPage& page) {
  PageFault fault = PageFault::none;
  try {
    if (!apply_operation(record, page)) {
      fault = PageFault::unknown_operation;
    }
  } catch (const InputError&) {
    fault = PageFault::contradicted;
  }
  if (fault != PageFault::none) {
    page.forget(fault);
  }
  page.set_lsn(record.lsn);
  return fault;
}

void learn_row(const Record& record, ShadowPage& page) {
  ByteView row;
  if (record.operation() == Operation::delete_rows) {
    row = record.elements().next();
  } else if (record.operation() == Operation::modify_row && page.type() == PageType::data) {
    row = whole_old_row(record, page);
  }
  if (!row.empty()) {
    page.set(record.slot(), row);
  }
}

void format_empty_map(ShadowPage& page, PageType type) {
  static constexpr PageBytes kZeros{};
  const auto add_record = [&](size_t length) {
    const size_t slot = page.slot_count();
    page.set(slot, ByteView(kZeros).first(length));
    put(page.mutable_row(slot), plain_row::kFixedEnd, length);
  };
  page.clear();
  put(page.header(), page::kType, type);
  if (type == PageType::pfs) {
    add_record(allocation::kMapOffset + allocation::kPagesPerPfs);
  } else if (type >= PageType::gam && type <= PageType::iam) {
    add_record(allocation::iam_single_page(allocation::kIamSinglePages).offset);
    add_record(allocation::kMapOffset + allocation::kExtentsPerMap / 8);
  }
}

void set_bits(const Record& record, ShadowPage& page, bool value) {
  if (!page.knows(record.slot())) {
    return;
  }
  const MutableBytes bits = page.mutable_row(record.slot());
  const size_t first = record[record::set_bits::kFirstBit];
  for (size_t bit = first; bit < first + record[record::set_bits::kCount]; ++bit) {
    const u8 old = ByteView(bits)[bit / 8];
    bits[bit / 8] = value ? old | 1U << bit % 8 : old & ~(1U << bit % 8);
  }
}

void store_fragment_length(ShadowPage& page, size_t slot) {
  if (record_kind(page.row(slot)) == RecordKind::fragment) {
    const MutableBytes row = page.mutable_row(slot);
    put(row, plain_row::kFixedEnd, row.size() - (has_version_tag(row) ? version_tag::kSize : 0));
  }
}

}  // namespace trnkit
