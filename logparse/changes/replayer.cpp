#include "logparse/changes/replayer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/changes/redo_start.hpp"
#include "logparse/pages/redo.hpp"
#include "logparse/pages/saved_base.hpp"

namespace trnkit {
namespace {

bool takes_back(const Record& compensation, const Held& change) {
  const Operation operation = compensation.operation();
  return operation >= Operation::insert_rows && operation <= Operation::modify_columns &&
         change.is_row() && compensation[record::row::kRowset] == change.rowset->id;
}

}  // namespace

void ReplayRequest::track_from_start(const UntrackedUnits& missed) {
  const size_t known = always_tracked.size();
  always_tracked.insert(missed.units.begin(), missed.units.end());
  if (const auto* saved = dynamic_cast<const SavedBase*>(chain.base.get())) {
    chain = saved->chain_without_saved_pages();
  } else if (always_tracked.size() == known) {
    throw InputError("the catalog is damaged: pages change before they belong to a table");
  }
}

Replayer::Replayer(ReplayRequest& request) : request_(request) {
  const Chain& chain = request.chain;
  const Base::Facts& base = chain.base->facts();
  const DecodeOptions& options = request.options;
  const Lsn start = find_redo_start(chain, request.from, request.services);
  const bool looks_back = base.is_data_file || request.from < base.end;
  base_is_detached_ = !chain.log.segments.empty() && chain.log.end < base.first;
  try {
    database_.emplace(chain, base_is_detached_ ? base.end : start,
                      looks_back ? chain.log.first : start,
                      Selection(options.tables, options.excluded_tables, options.selects),
                      request.archive, request.always_tracked, options.assume_no_aborted_rows);
    check_catalog();
  } catch (InputError& error) {
    error.add_context(fmt::format("reading the catalog of {}", base.name));
    throw;
  }
  database_->pages.set_position(start);
  if (database_->catalog.gaps().any) {
    reload_catalog_at_ = base.end;
  }
  schemas_.emplace(*database_, !request.is_snapshot(), options.self_contained);
  rows_.emplace(*database_, *schemas_, request.is_snapshot());
  lookahead_.emplace(*database_, !options.schemas_only, request.services.workers);
  resume();
}

void Replayer::resume() {
  reader_.emplace(request_.chain.log, database_->pages.position(), request_.end,
                  request_.services.workers, request_.services.observer, pick_records_to_replay);
}

void Replayer::check_catalog() {
  const std::string& why = database_->catalog.gaps().unknown_page;
  if (why.empty() || database_->pages.is_before_end_of_base()) {
    return;
  }
  if (!request_.options.on_loss) {
    throw InputError("{}", why);
  }
  request_.options.on_loss(nullptr, why + "; tables and columns may be missing");
}

void Replayer::reload_catalog() {
  reload_catalog_at_ = Lsn::max();
  database_->catalog.reload(database_->pages);
  check_catalog();
}

// Only a salvaged log has holes. Nothing says how the transactions that are open at one end.
void Replayer::note_segment(const LogSegment& segment) {
  const Lsn hole = std::exchange(segment_end_, segment.end);
  if (hole.is_null() || hole >= segment.first) {
    return;
  }
  for (Transaction* transaction : database_->open.all()) {
    report_incomplete(*transaction, fmt::format("was open at {}, where log is lost", hole));
    if (request_.is_snapshot()) {
      schemas_->abort(*transaction);  // which accepts the catalog as it stands
      database_->open.close(transaction->id);
    }
  }
}

void Replayer::report_incomplete(const Transaction& transaction, std::string_view how) {
  const TableVersion* reported = nullptr;
  for (const Held& change : transaction.held) {
    if (change.version != reported && change.version != nullptr && change.version->selected) {
      reported = change.version;
      request_.options.on_loss(reported->table,
                               fmt::format("transaction {} {}", transaction.id, how));
    }
  }
}

bool Replayer::next_group() {
  while (!chunk_ || next_record_ == chunk_->picked.size()) {
    next_record_ = group_end_ = commit_block_ = 0;
    chunk_.reset();
    chunk_ = reader_->next();
    if (!chunk_) {
      return false;
    }
    if (request_.options.on_loss) {
      note_segment(*chunk_->segment);
    }
    lookahead_->start(*chunk_, reader_->peek());
  }
  group_end_ = lookahead_->advance(next_record_);
  return true;
}

[[gnu::always_inline]] inline void Replayer::page_record(const Record& record) {
  const bool formats = record.operation() == Operation::format_page;
  if (record.context() == Context::pfs) {
    rows_->allocation_record(record);
    return;
  }
  if (changes_allocation(record)) {
    database_->pages.redo_record(record);
    rows_->note_release(record);
    return;
  }
  AllocationUnit* unit = database_->catalog.unit(record.allocation_unit());
  if (unit == nullptr && record.context() <= Context::clustered && !formats &&
      record.operation() <= Operation::modify_columns) {
    unit = database_->catalog.in_row_unit(record[record::row::kRowset]);
  }
  if (unit != nullptr && unit->role != AllocationUnit::Role::catalog &&
      request_.options.schemas_only) {
    if (formats && unit->tracked) {
      database_->pages.redo_record(record);  // which tells a logged load from a minimal one
    }
    return;
  }
  if (unit == nullptr || !unit->tracked ||
      (base_is_detached_ && unit->role == AllocationUnit::Role::catalog)) {
    pass_over(record, unit);
    return;
  }
  PageFault fault = PageFault::none;
  if (unit->role == AllocationUnit::Role::rows) {
    fault = rows_->user_record(record, *unit);
  } else if (unit->role == AllocationUnit::Role::catalog) {
    fault = rows_->catalog_record(record, *unit);
  } else if (unit->role == AllocationUnit::Role::large_values) {
    fault = rows_->fragment_record(record, *unit);
  } else {
    database_->pages.redo_record(record);  // of a table that the catalog has yet to name
  }
  if (fault != PageFault::none) [[unlikely]] {
    report_fault(record, *unit, fault);
  }
}

[[gnu::always_inline]] inline Transaction* Replayer::process(const Record& record) {
  const Operation operation = record.operation();
  if (record.is_compensation() && record.transaction() != TransactionId{}) [[unlikely]] {
    compensate(record);
  }
  if (needs_redo(record)) {
    page_record(record);
  } else if (operation == Operation::begin_xact) {
    begin(record);
  } else if (operation == Operation::commit_xact) {
    return end_with_commit(record);
  } else if (operation == Operation::abort_xact) {
    abort(record);
  }
  return nullptr;
}

Transaction* Replayer::next_commit() {
  PageStore& pages = database_->pages;
  while (next_record_ < group_end_ || next_group()) {
    const Record& record = chunk_->picked[next_record_++];
    pages.set_position(record.lsn);
    try {
      if (record.lsn >= reload_catalog_at_) [[unlikely]] {
        reload_catalog();
      }
      if (Transaction* committed = process(record)) {
        return committed;
      }
    } catch (InputError& error) {
      error.add_context(fmt::format("{} at {}", chunk_->segment->file, record.lsn));
      if (!request_.options.on_loss) {
        throw;
      }
      request_.options.on_loss(nullptr, error.what());
    }
  }
  const Lsn reached = std::max(request_.chain.log.end, request_.chain.base->facts().end);
  pages.set_position(std::max(pages.position(), std::min(request_.end, reached)));
  if (pages.position() >= reload_catalog_at_) {
    reload_catalog();
  }
  return nullptr;
}

void Replayer::pass_over(const Record& record, AllocationUnit* unit) {
  if (record.operation() == Operation::format_page) {
    database_->pages.evict(record.page());
  }
  if (unit != nullptr) {
    unit->passed_over = unit->role != AllocationUnit::Role::catalog;
    return;
  }
  constexpr u16 kFirstUserUnitTop = 256;
  const bool is_row =
      (record.context() == Context::heap || record.context() == Context::clustered) &&
      record.operation() >= Operation::insert_rows && record.operation() <= Operation::modify_row &&
      record[record::row::kRowset] != RowsetId{};
  if (is_row && record.transaction() != TransactionId{} && !record.is_compensation() &&
      top_part(record.allocation_unit()) >= kFirstUserUnitTop &&
      database_->catalog.selection().takes_all()) {
    const std::string& missing = database_->catalog.gaps().unknown_page;
    database_->open.find_or_add(record.transaction())
        .hold_fault(
            record.lsn, nullptr,
            "a row belongs to no table that the catalog has; " +
                (missing.empty() ? "give an older base, or name the tables wanted with --table"
                                 : missing));
  }
}

// The page is unknown from here on, which stops whoever needs it. But a record that does not fit
// also means that others are missing, so it stops a stream even if no later one needs the page.
void Replayer::report_fault(const Record& record, const AllocationUnit& unit, PageFault fault) {
  const std::string message = database_->pages.explain(record.page(), fault);
  if (unit.role == AllocationUnit::Role::catalog) {
    if (database_->pages.is_before_end_of_base()) {
      reload_catalog_at_ = request_.chain.base->facts().end;
      return;
    }
    throw InputError("catalog {}", message);
  }
  if (request_.is_snapshot() || !unit.version->selected) {
    return;
  }
  if (request_.options.on_loss) {
    request_.options.on_loss(
        unit.version->table,
        fmt::format(
            "at {}, page {} {}", record.lsn, record.page(),
            fault == PageFault::broken_chain ? "had changed in lost log" : describe(fault)));
  } else if (request_.options.partial) {
    request_.services.observer.warn(fmt::format(
        "table {} at {}: {}", unit.version->table->qualified_name(), record.lsn, message));
  } else if (record.lsn >= request_.from) {
    throw InputError("table {}: {}", unit.version->table->qualified_name(), message);
  } else if (record.transaction() != TransactionId{}) {
    database_->open.find_or_add(record.transaction()).hold_fault(record.lsn, unit.version, message);
  }
}

void Replayer::begin(const Record& record) {
  const BeginRecord fields(record);
  Transaction& transaction = database_->open.find_or_add(record.transaction());
  transaction.begin_lsn = record.lsn;
  transaction.parent = fields.parent;
  transaction.session = fields.session;
  transaction.is_system = fields.is_system;
  database_->aborted.note_begin(transaction.id);
}

// A compensation names the record before the one that it cancels. That one rule covers ABORT,
// ROLLBACK to a savepoint and a failed statement.
void Replayer::compensate(const Record& record) {
  Transaction* transaction = database_->open.find(record.transaction());
  if (transaction == nullptr || record.operation() == Operation::commit_xact ||
      record.operation() == Operation::abort_xact) {
    return;
  }
  const Lsn last_kept = record[record::kPreviousLsn];
  if (transaction->uses_adr) {
    // The change that this record itself takes back leaves nothing on the page.
    size_t first = transaction->held_until(last_kept);
    if (first < transaction->held.size() && takes_back(record, transaction->held[first])) {
      ++first;
    }
    database_->aborted.add(*transaction, first);
  }
  transaction->roll_back_to(last_kept);
}

void Replayer::abort(const Record& record) {
  if (Transaction* transaction = database_->open.find(record.transaction())) {
    if (transaction->uses_adr) {
      database_->aborted.add(*transaction, 0);
    }
    schemas_->abort(*transaction);
    database_->open.close(transaction->id);
  }
}

// A minimally logged load leaves no record of its rows, only pages that were never formatted.
void Replayer::check_logged_in_full(Transaction& transaction) {
  constexpr const char* kWhy =
      "rows were loaded with minimal logging, under SIMPLE or BULK_LOGGED recovery; start from a "
      "later full or differential backup";
  const TableVersion* reported = nullptr;
  for (const AllocatedPage& allocated : transaction.allocated) {
    if (allocated.version != reported && database_->pages.awaits_format(allocated.page)) {
      reported = allocated.version;
      transaction.hold_fault(allocated.lsn, reported, kWhy);
      if (request_.options.schemas_only && reported->selected) {
        request_.services.observer.warn(fmt::format(
            "table {} at {}: {}", reported->table->qualified_name(), allocated.lsn, kWhy));
      }
    }
  }
}

Transaction* Replayer::end_with_commit(const Record& record) {
  Transaction& transaction = database_->open.find_or_add(record.transaction());
  if (!transaction.allocated.empty()) {
    check_logged_in_full(transaction);
  }
  if (!transaction.tables.empty()) {
    schemas_->commit(transaction);
  }
  database_->open.close(transaction.id);
  if (request_.is_snapshot()) {
    note_commit_for_snapshot(transaction, record.lsn);
  }
  if (record.lsn < request_.from) {
    return nullptr;
  }
  const Lsn begin_lsn = record[record::end_xact::kBeginLsn];
  if (transaction.begin_lsn.is_null()) [[unlikely]] {
    const std::string message = fmt::format(
        "transaction {} began at {}, before the log that is given", transaction.id, begin_lsn);
    if (request_.options.on_loss) {
      report_incomplete(transaction, fmt::format("began at {}, in lost log", begin_lsn));
    } else if (request_.options.partial) {
      request_.services.observer.warn(message + "; its earlier changes are missing");
    } else {
      transaction.hold_fault(record.lsn, nullptr,
                             message + "; add earlier log backups, or start later");
    }
  }
  if (transaction.held.empty() && (transaction.fragments.empty() || transaction.is_system)) {
    return nullptr;
  }
  while (chunk_->blocks[commit_block_].number != record.lsn.block) {
    ++commit_block_;
  }
  commit_.transaction = transaction.id;
  commit_.begin_lsn = begin_lsn;
  commit_.lsn = record.lsn;
  commit_.time = request_.services.clock.read(record[record::end_xact::kTime],
                                              chunk_->blocks[commit_block_].closed_at_utc(),
                                              chunk_->segment->zone);
  return &transaction;
}

void Replayer::note_commit_for_snapshot(const Transaction& transaction, Lsn lsn) {
  const TableVersion* noted = nullptr;
  for (const Held& change : transaction.held) {
    if (change.is_row() && !change.has(Held::hidden) && change.version != noted) {
      noted = change.version;
      last_commits_[noted->table->id] = lsn;
    }
  }
}

Lsn Replayer::last_commit_on(ObjectId table) const {
  const auto found = last_commits_.find(table);
  return found == last_commits_.end() ? Lsn{} : found->second;
}

}  // namespace trnkit
