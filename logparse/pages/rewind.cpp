#include "logparse/pages/rewind.hpp"

#include <vector>

#include "base/error.hpp"
#include "format/row.hpp"
#include "logparse/pages/fragments.hpp"
#include "logparse/pages/redo.hpp"

namespace trnkit {
namespace {

// Empty bytes stand for a row that is unknown.
void put_row_back(ShadowPage& page, size_t slot, ByteView row, bool shifts) {
  if (shifts) {
    page.insert(slot, row);
  } else {
    page.set(slot, row);
  }
  if (row.empty()) {
    page.set_unknown(slot);
  }
}

// LOB pages lose fragments this way that an older row may still point to.
ByteView lost_ghost(const ShadowPage& page) {
  return page.type() == PageType::data ? ByteView(kBlankGhost) : ByteView();
}

void undo_insert(const Record& insert, ShadowPage& page) {
  const size_t count = inserted_row_count(insert.elements());
  const bool over_ghost = (insert[record::row::kRowFlags] & record::row::kOverwritesGhost) != 0;
  if (slots_shift(insert.context()) && !over_ghost) {
    page.remove(insert.slot(), count);
    return;
  }
  for (size_t slot = insert.slot(); slot < insert.slot() + count; ++slot) {
    page.set(slot, {});
    if (over_ghost) {
      put_row_back(page, slot, lost_ghost(page), false);
    }
  }
}

void undo_delete(const Record& removal, ShadowPage& page) {
  const ByteView image = removal.elements().next();
  const bool left_ghost = removal.context() == Context::mark_as_ghost;
  if (left_ghost && image.empty() && page.row(removal.slot()).size() > kBlankGhost.size()) {
    set_ghost(page.mutable_row(removal.slot()), false);
    return;
  }
  put_row_back(page, removal.slot(), image, slots_shift(removal.context()) && !left_ghost);
}

void apply_new_bytes(const Record& modify, size_t slot, ShadowPage& page) {
  for_each_fragment(modify, [&](const RowFragment& fragment) {
    page.splice(slot, fragment.offset, fragment.replaced, fragment.new_bytes);
  });
}

void undo_modify(const Record& modify, std::span<const Record> cancelled, ShadowPage& page) {
  const size_t slot = modify.slot();
  if (!page.knows(slot) || page.row(slot).size() == kBlankGhost.size()) {
    page.set_unknown(slot);
    return;
  }
  bool has_old_bytes = true;
  for_each_fragment(modify, [&](const RowFragment& fragment) {
    has_old_bytes = has_old_bytes && fragment.old_bytes.size() == fragment.replaced;
  });
  if (has_old_bytes) {
    for_each_fragment(modify, [&](const RowFragment& fragment) {
      page.splice(slot, fragment.old_offset, fragment.new_bytes.size(), fragment.old_bytes);
    });
  } else if (!cancelled.empty()) {
    apply_new_bytes(cancelled.front(), slot, page);
  } else {
    // A map keeps its length, and its records can be redone on any later copy.
    if (!changes_allocation(modify)) {
      page.set_unknown(slot);
    }
    return;
  }
  store_fragment_length(page, slot);
}

void undo_split(const Record& split, std::span<const Record> copies, const ShadowPage* receiver,
                ShadowPage& page) {
  std::vector<ByteView> rows;
  for (const Record& copy : copies) {
    Elements elements = copy.elements();
    for (size_t i = 0; i < inserted_row_count(elements); ++i) {
      const ByteView row = receiver != nullptr ? receiver->row(copy.slot() + i) : elements.next();
      rows.push_back(row.empty() || uses_page_dictionary(row) ? ByteView() : row);
    }
  }
  const size_t count = split[record::delete_split::kCount];
  for (size_t i = 0; i < count; ++i) {
    put_row_back(page, split.slot() + i, rows.size() == count ? rows[i] : ByteView(), true);
  }
}

}  // namespace

void undo(const Record& record, std::span<const Record> sources, const ShadowPage* receiver,
          ShadowPage& page) {
  switch (record.operation()) {
    case Operation::insert_rows:
      undo_insert(record, page);
      break;
    case Operation::delete_rows:
      undo_delete(record, page);
      break;
    case Operation::expunge_rows:
      put_row_back(page, record.slot(), lost_ghost(page), slots_shift(record.context()));
      break;
    case Operation::modify_row:
    case Operation::modify_columns:
      undo_modify(record, sources, page);
      break;
    case Operation::modify_header:
      put(page.header(), record[record::row::kOffset], record.elements().next());
      break;
    case Operation::delete_split:
      undo_split(record, sources, receiver, page);
      break;
    case Operation::set_bits:
      set_bits(record, page, record[record::set_bits::kValue] == 0);
      break;
    case Operation::root_change:
      if (page.knows(record.slot())) {
        put(page.mutable_row(record.slot()), Field<PageId>{record[record::root_change::kOffset]},
            record[record::root_change::kOld]);
      }
      break;
    case Operation::count_delta:  // counters and version tags are in no value that we report
    case Operation::reset_version_info:
    case Operation::compression_info:
    case Operation::insysxact:
      break;
    default:
      throw InputError("{} cannot be undone", operation_name(record.operation()));
  }
  page.set_lsn(record[record::kPreviousPageLsn]);
}

}  // namespace trnkit
