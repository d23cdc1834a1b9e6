// The records of transactions. Those of pages are in page_records.cpp.
#include "testdata/storage/journal.hpp"

#include "format/row.hpp"
#include "testdata/values/encode.hpp"

namespace trnkit::testdata {
namespace {

constexpr size_t kMostNameBytes = 64;

}  // namespace

Journal::Journal(const ServerOptions& server, const std::string& folder)
    : options(server), clock(server), log(server, folder, clock), pages(folder) {}

void Journal::begin(Xact& xact) {
  namespace layout = record::begin_xact;
  if (xact.parent != nullptr && xact.parent->begin.is_null()) {
    begin(*xact.parent);
  }
  xact.id = TransactionId{next_transaction_++};
  open_[xact.writer()] = &xact;
  const Bytes name = encode_utf16(xact.name).substr(0, kMostNameBytes);
  RecordDraft draft(Operation::begin_xact, Context::null, layout::kSize);
  draft.set(record::kTransaction, xact.id)
      .add_flags(record::kInTransaction)
      .set(layout::kSession, xact.parent != nullptr ? xact.parent->session : xact.session)
      .set(layout::kStatus, 1 | (xact.marked ? layout::kMarked : 0))
      .set(layout::kType, xact.type)
      .set(layout::kTime, clock.now().local)
      .set(layout::kOldestOpen, open_.begin()->second->id)
      .set(layout::kParent, xact.parent != nullptr ? xact.parent->id : TransactionId{})
      .add({name, xact.login_sid});
  xact.begin = xact.last = log.append(draft);
}

Lsn Journal::append(Xact* xact, RecordDraft& draft) {
  if (xact == nullptr) {
    return log.append(draft);
  }
  if (xact->begin.is_null()) {
    begin(*xact);
  }
  const bool accelerated = options.accelerated_recovery && xact->parent == nullptr;
  draft.set(record::kTransaction, xact->id)
      .set(record::kPreviousLsn, xact->cancelling.value_or(xact->last))
      .add_flags(record::kInTransaction | (xact->cancelling ? record::kCompensation : 0) |
                 (accelerated ? record::kAcceleratedRecovery : 0));
  xact->before_last = xact->last;
  return xact->last = log.append(draft);
}

void Journal::lock_table(Xact& xact, ObjectId table, bool for_ddl) {
  Bytes lock = from_hex(for_ddl ? "0501000c0000" : "0101000c0000") + bytes_of(table);
  lock.append(2, 0);
  RecordDraft draft(Operation::lock_xact, Context::null, record::kHeaderSize);
  append(&xact, draft.add({lock}));
}

void Journal::note_rowset(Xact& xact, RowsetId rowset, u32 action) {
  namespace layout = record::hobt_ddl;
  RecordDraft draft(Operation::hobt_ddl, Context::null, layout::kAction.end());
  draft.set(layout::kRowsetAbove16Bits, TransactionId{static_cast<u64>(rowset) >> 16})
      .set(layout::kAction, action);
  append(&xact, draft);
}

Lsn Journal::end(Xact& xact, Operation outcome) {
  namespace layout = record::end_xact;
  Lsn lsn;
  if (!xact.begin.is_null()) {
    const bool commits = outcome == Operation::commit_xact;
    RecordDraft draft(outcome, !commits && xact.leaves_rows ? Context::ctr_aborted : Context::null,
                      layout::kSize);
    draft.set(layout::kTime, clock.now().local).set(layout::kBeginLsn, xact.begin).add({});
    const bool replicated = commits && xact.replicated_records != 0;
    const Bytes begin_lsn = replicated ? bytes_of(xact.begin) : Bytes();
    const Bytes mark = xact.marked ? encode_utf16(xact.name).substr(0, kMostNameBytes) : Bytes();
    if (replicated) {
      draft.add_flags(record::kReplicated).set(layout::kReplicatedRecords, xact.replicated_records);
    }
    if (commits && xact.marked) {
      draft.add({begin_lsn, {}, {}, mark});
    } else if (replicated) {
      draft.add({begin_lsn});
    }
    xact.last = xact.begin;
    lsn = append(&xact, draft);
    open_.erase(xact.writer());
  }
  xact.undo.clear();
  for (const auto& run : std::exchange(xact.at_end, {})) {
    run();
  }
  return lsn;
}

void Journal::roll_back(Xact& xact, size_t undo_kept) {
  for (; xact.undo.size() > undo_kept; xact.undo.pop_back()) {
    const Xact::Undo& step = xact.undo.back();
    xact.cancelling = step.previous;
    if (!step.logs || !xact.leaves_rows) {
      step.run();
    }
  }
  xact.cancelling.reset();
}

Bytes version_tag_for(const ServerOptions& options, const Xact& xact, RowEvent event) {
  constexpr size_t kDifferenceSize = 21;
  Bytes tag(version_tag::kSize, '\0');
  set(tag, version_tag::kTransaction, xact.id);
  if (options.accelerated_recovery) {
    const size_t trailer = event == RowEvent::update ? kDifferenceSize : 0;
    const u16 kind = event == RowEvent::insert ? 3 : event == RowEvent::update ? 2 : 1;
    set(tag, version_tag::kKindAndLength, kind | trailer << version_tag::kLengthShift);
    set(tag, version_tag::kSlot, version_tag::kInRowSlot);
    tag.append(trailer, '\x5a');
  } else if (event != RowEvent::insert) {
    set(tag, Field<Rid>{0},
        {{1, 300 + xact.last.block % 1000}, static_cast<u16>(xact.last.slot % 64)});
  }
  return tag;
}

u16 database_version(const ServerOptions& options) {
  const int release = options.release;
  return release >= 2025 ? 998 : release >= 2022 ? 957 : release >= 2019 ? 904 : 852;
}

}  // namespace trnkit::testdata
