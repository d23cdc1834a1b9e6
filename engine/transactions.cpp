#include "engine/transactions.hpp"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "engine/start_point.hpp"
#include "format/row.hpp"
#include "logparse/records/log_reader.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// Counts the changes that records seem to make to rows of user tables.
class RowEstimator {
 public:
  void count(OpCounts& counts, const Record& record) {
    const Operation operation = record.operation();
    const bool inserts = operation == Operation::insert_rows;
    const bool deletes = operation == Operation::delete_rows;
    const bool updates =
        operation == Operation::modify_row || operation == Operation::modify_columns;
    if (!(inserts || deletes || updates) || !concerns_user_row(record)) {
      return;
    }
    if (record.is_compensation()) {
      u64& undone = counts[inserts ? Op::remove : deletes ? Op::insert : Op::update];
      undone -= std::min<u64>(undone, 1);
    } else {
      ++counts[inserts ? Op::insert : deletes ? Op::remove : Op::update];
    }
  }

 private:
  // Rows and index entries are ghosted alike. Only a logged record's kind tells them apart, and a
  // rollback logs none, so it goes by what its rowset was seen to hold.
  bool concerns_user_row(const Record& record) {
    constexpr u16 kUserUnitTop = 0x0100;
    const RowsetId rowset = record[record::row::kRowset];
    const Context context = record.context();
    if (record[record::kUnitTop] != kUserUnitTop || rowset == RowsetId{}) {
      return false;
    }
    if (context == Context::heap || context == Context::clustered ||
        (context == Context::mark_as_ghost && logs_data_row(record))) {
      holding_rows_.insert(rowset);
      return true;
    }
    return context == Context::mark_as_ghost && holding_rows_.contains(rowset);
  }

  static bool logs_data_row(const Record& record) {
    Elements elements = record.elements();
    const ByteView row = elements.count() == 0 ? ByteView() : elements.next();
    return !row.empty() && record_kind(row) != RecordKind::index &&
           record_kind(row) != RecordKind::ghost_index;
  }

  absl::flat_hash_set<RowsetId> holding_rows_;
};

void note_beginning(TransactionSummary& transaction, const Record& record) {
  const BeginRecord begin(record);
  transaction = {.begin_time = begin.time,
                 .name = utf16_to_utf8(begin.name),
                 .login_sid = std::string(begin.login_sid.chars()),
                 .session = begin.session,
                 .is_system = begin.is_system};
}

// Hands out a stream's changes, a transaction at a time.
class ChangeCounter {
 public:
  explicit ChangeCounter(ChangeStream stream) : stream_(std::move(stream)) {}

  // Transactions must come in commit order.
  void count(TransactionSummary& transaction) {
    std::vector<TableCounts> tables;
    OpCounts total;
    while (const Change* change = next_up_to(transaction.commit.lsn)) {
      const Table& table = *change->table;
      auto counts = std::ranges::find_if(tables, [&](const TableCounts& listed) {
        return listed.table == table.name && listed.schema == table.schema;
      });
      if (counts == tables.end()) {
        counts = tables.insert(counts, {table.schema, table.name});
      }
      ++counts->changes[change->op];
      ++total[change->op];
    }
    transaction.tables = std::move(tables);
    transaction.changes = total;
    transaction.estimated = false;
  }

  // Lets the stream report what it can only know at its end.
  void finish() {
    while (next_up_to(Lsn::max()) != nullptr) {
    }
  }

 private:
  const Change* next_up_to(Lsn commit) {
    while (taken_ == batch_.changes.size()) {
      const bool is_past = batch_.ends_at_commit && batch_.resume_from > commit;
      std::optional<ChangeBatch> batch = is_past ? std::nullopt : stream_.next();
      if (!batch) {
        return nullptr;
      }
      batch_ = std::move(*batch);
      taken_ = 0;
    }
    const Change& change = batch_.changes[taken_];
    if (batch_.commits[change.commit].lsn > commit) {
      return nullptr;
    }
    ++taken_;
    return &change;
  }

  ChangeStream stream_;
  ChangeBatch batch_;
  size_t taken_ = 0;
};

// Gives transactions their exact counts, as far as the input allows.
class ExactCounts {
 public:
  // Given tables, it throws where it would otherwise leave the estimates.
  ExactCounts(Source& source, CommitRange range, const std::vector<std::string>& tables)
      : source_(source),
        range_(range),
        options_{.tables = tables, .lob_limit = 0, .partial = true} {
    std::optional<Chain> chain;
    try {
      chain = source.inventory().chain_for_changes(range.from, range.end, !is_needed());
    } catch (const InputError& error) {
      give_up(error);
      return;
    }
    // An .ldf holds what led up to its data file, and that is what people come to look for.
    const Base::Facts& base = chain->base->facts();
    if (!range.from && base.is_data_file && !chain->log.segments.empty()) {
      sure_from_ = base.end;
      range_.from = std::min(chain->log.first, base.end);
    }
    range_.from = range_.from.value_or(base.end);
    chain_ = std::move(chain);
  }

  bool is_needed() const { return !options_.tables.empty(); }
  CommitRange range() const { return range_; }

  void count(TransactionSummary& transaction) {
    if (!chain_ || transaction.commit.lsn < *range_.from) {
      return;
    }
    try {
      counter().count(transaction);
    } catch (const InputError& error) {
      counter_.reset();
      give_up(error);
      if (*range_.from < sure_from_) {
        range_.from = sure_from_;
        return count(transaction);
      }
      failure_ = std::current_exception();
      chain_.reset();
    }
  }

  void finish() {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    if (chain_ && *range_.from <= range_.end.value_or(Lsn::max())) {
      counter().finish();
    }
  }

 private:
  ChangeCounter& counter() {
    if (!counter_) {
      counter_.emplace(ChangeStream(*chain_, range_, options_, source_.services()));
    }
    return *counter_;
  }

  void give_up(const InputError& error) const {
    if (is_needed()) {
      throw error;
    }
    source_.services().observer.note(fmt::format("rows are estimated: {}", error.what()));
  }

  Source& source_;
  CommitRange range_;
  DecodeOptions options_;
  std::optional<Chain> chain_;
  Lsn sure_from_;  // a failure before it costs only the counts up to it
  std::optional<ChangeCounter> counter_;
  std::exception_ptr failure_;
};

}  // namespace

std::optional<double> TransactionSummary::seconds() const {
  if (!begin_time) {
    return std::nullopt;
  }
  return static_cast<double>(commit.time.local.ticks - begin_time->ticks) /
         LogTime::kTicksPerSecond;
}

void scan_transactions(Source& source, CommitRange range,
                       const std::function<void(TransactionSummary&)>& visit) {
  const Services services = source.services();
  const Lsn from = range.from.value_or(Lsn{});
  const Lsn start = range.from ? oldest_open_lsn(source, from) : from;
  const Log log = source.inventory().all_log(start, range.end);
  LogReader reader(log, start, range.end.value_or(Lsn::max()), services.workers, services.observer);
  absl::flat_hash_map<TransactionId, TransactionSummary> open;
  RowEstimator estimator;
  while (const std::optional<LogChunk> chunk = reader.next()) {
    chunk->for_each_record([&](const Record& record, const LogBlock& block) {
      const TransactionId id = record.transaction();
      if (id == TransactionId{}) {
        return;
      }
      TransactionSummary& transaction = open[id];
      const Operation operation = record.operation();
      if (operation == Operation::begin_xact) {
        note_beginning(transaction, record);
      }
      transaction.log_bytes += record.bytes.size();
      estimator.count(transaction.changes, record);
      if (operation == Operation::commit_xact && record.lsn >= from) {
        transaction.commit = {id, record[record::end_xact::kBeginLsn], record.lsn,
                              services.clock.read(record[record::end_xact::kTime],
                                                  block.closed_at_utc(), chunk->segment->zone)};
        transaction.mark = utf16_to_utf8(mark_of_commit(record));
        visit(transaction);
      }
      if (operation == Operation::commit_xact || operation == Operation::abort_xact) {
        open.erase(id);
      }
    });
  }
}

void list_transactions(Source& source, CommitRange range, const std::vector<std::string>& tables,
                       const std::function<void(TransactionSummary&)>& visit) {
  ExactCounts counts(source, range, tables);
  scan_transactions(source, counts.is_needed() ? counts.range() : range,
                    [&](TransactionSummary& transaction) {
                      counts.count(transaction);
                      visit(transaction);
                    });
  counts.finish();
}

}  // namespace trnkit
