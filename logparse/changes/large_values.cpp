#include "logparse/changes/large_values.hpp"

#include "base/error.hpp"
#include "logparse/rows/large_value.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// Ends an attachment whose value, from `start` on, is longer than the limit.
void close_limited(Buffer& out, size_t opened, size_t start, const ColumnType& type, size_t limit) {
  const std::optional<size_t> kept =
      limit == 0 ? std::nullopt : cut_length(type, out.view().from(start), limit);
  out.shrink_to(start + kept.value_or(0));
  close_attachment(out, opened, kept ? CellState::cut : CellState::omitted);
}

}  // namespace

ByteView LargeValueReader::fragment(Rid rid, Lsn lsn, u64 blob) {
  const auto is_part = [&](ByteView record) {
    return !record.empty() && blob_id_of_fragment(record) == blob;
  };
  for (const FragmentJournal* journal : journals_) {
    if (const FragmentJournal::Entry* change = journal->first_change_after(rid, lsn)) {
      if (!change->known) {
        throw InputError("page {} {}", rid.page, describe(PageFault::none));
      }
      if (is_part(journal->old_bytes(*change))) {
        return journal->old_bytes(*change);
      }
    }
  }
  if (page_ == nullptr || page_id_ != rid.page) {
    page_ = nullptr;
    page_ = &pages_.read(rid.page, scratch_);
    page_id_ = rid.page;
  }
  if (!page_->knows(rid.slot) || page_->fault() == PageFault::newer_than_log) {
    throw InputError("{}", pages_.explain(rid.page, page_->fault()));
  }
  if (!is_part(page_->row(rid.slot))) {
    throw InputError("slot {} of page {} is no part of the value", rid.slot, rid.page);
  }
  return page_->row(rid.slot);
}

void LargeValueReader::attach_value(const StoredColumn& column, const OffRowPointer& off_row,
                                    Lsn lsn, Buffer& out) {
  const size_t limit = is_large(column.type) ? options_.lob_limit.value_or(~size_t{0}) : ~size_t{0};
  const size_t opened = open_attachment(out, off_row.column);
  const size_t start = out.size();
  if (limit == 0) {
    close_attachment(out, opened, CellState::omitted);
    return;
  }
  try {
    const u64 blob = blob_id_of_pointer(off_row.pointer);
    const bool has_value = read_large_value(
        off_row.pointer, [&](Rid rid) { return fragment(rid, lsn, blob); }, out,
        limit == ~size_t{0} ? limit : limit + 1);
    if (out.size() - start > limit) {
      close_limited(out, opened, start, column.type, limit);
    } else {
      close_attachment(out, opened, has_value ? CellState::value : CellState::null);
    }
  } catch (InputError& error) {
    if (!options_.partial) {
      error.add_context("a large value cannot be read");
      throw;
    }
    out.shrink_to(start);
    close_attachment(out, opened, CellState::unavailable);
  }
}

void LargeValueReader::limit_in_row_values(const Rowset& rowset, ByteView record, size_t start,
                                           Buffer& out) {
  const size_t limit = *options_.lob_limit;
  const std::span<const Cell> cells =
      decoder_.decode(*rowset.layout, {record, out.view().from(start)});
  limited_.clear();
  for (size_t i = 0; i < cells.size(); ++i) {
    const ColumnType& type = rowset.columns[i].type;
    const bool too_long = cells[i].state == CellState::value && cells[i].bytes.size() > limit;
    if (is_large(type) && cells[i].state != CellState::omitted && (too_long || limit == 0)) {
      const size_t opened = open_attachment(limited_, i);
      const size_t value_start = limited_.size();
      limited_.append(too_long ? cells[i].bytes : ByteView());
      close_limited(limited_, opened, value_start, type, limit);
    }
  }
  out.append(limited_.view());
}

void LargeValueReader::attach(const Rowset& rowset, ByteView record, const Moment& moment,
                              Buffer& out) {
  const size_t start = out.size();
  for (const OffRowPointer& off_row : decoder_.off_row_pointers(*rowset.layout, record)) {
    attach_value(rowset.columns[off_row.column], off_row, moment(off_row.pointer), out);
  }
  if (options_.lob_limit) {
    limit_in_row_values(rowset, record, start, out);
  }
}

}  // namespace trnkit
