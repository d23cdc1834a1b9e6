#include "engine/undo_selection.hpp"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "apply/tsql/ddl.hpp"
#include "engine/row_identity.hpp"
#include "engine/transactions.hpp"

namespace trnkit {
namespace {

constexpr size_t kMostChangesListed = 200;

template <class T>
bool passes_filter(const std::vector<T>& filter, const T& value) {
  return filter.empty() || std::ranges::contains(filter, value);
}

void require_reversible(const Change& change) {
  const SchemaChange* ddl = change.ddl;
  if (change.op == Op::ddl && ddl->before != nullptr && ddl->after != nullptr &&
      !tsql::is_reversible(*ddl->before, *ddl->after)) {
    throw InputError(
        "the change to the columns of {} at {} cannot be scripted backwards; leave it out with "
        "--operation insert,update,delete, or get the earlier table with `rows --until`",
        change.table->qualified_name(), change.lsn);
  }
}

// The rows that the undone changes left behind or took away.
class TouchedRows {
 public:
  void add(const Change& change) {
    tables_.insert(change.table->id);
    if (empties_table(change)) {
      emptied_.insert(change.table->id);
    }
    for (const RowImage* image : {&change.before, &change.after}) {
      if (!image->empty()) {
        rows_.insert(identity_.of(change, *image));
      }
    }
  }

  bool affected_by(const Change& change) {
    const auto is_touched = [&](const RowImage& image) {
      return !image.empty() && rows_.contains(identity_.of(change, image));
    };
    return tables_.contains(change.table->id) &&
           (change.op >= Op::truncate || emptied_.contains(change.table->id) ||
            is_touched(change.before) || is_touched(change.after));
  }

  std::string describe(const Change& change, const Commit& commit) {
    const std::string key = change.op >= Op::truncate ? "" : identity_.describe(change);
    return fmt::format("{}{}: {} by {}, {}", change.table->qualified_name(),
                       key.empty() ? "" : " (" + key + ")", kOpNames[static_cast<u8>(change.op)],
                       commit.transaction, to_string(commit.time));
  }

 private:
  RowIdentity identity_;
  absl::flat_hash_set<u64> rows_;
  absl::flat_hash_set<ObjectId> tables_;
  absl::flat_hash_set<ObjectId> emptied_;
};

}  // namespace

UndoSelection::UndoSelection(Source& source, const UndoRequest& request)
    : source_(source), request_(request), range_(request.range) {
  if (!request.transactions.empty() || !request.logins.empty()) {
    choose_commits();
  }
  if (!chosen_commits_ || !chosen_commits_->empty()) {
    ChangeStream stream = source.changes(range_, {.tables = request.tables});
    while (std::optional<ChangeBatch> batch = stream.next()) {
      keep(std::move(*batch));
    }
  }
  if (changes_.empty()) {
    throw UsageError("there is nothing to undo: no change to a user table passes the filters");
  }
}

void UndoSelection::choose_commits() {
  std::set<Lsn>& chosen = chosen_commits_.emplace();
  std::set<TransactionId> missing(request_.transactions.begin(), request_.transactions.end());
  LoginNames logins(source_);
  scan_transactions(source_, range_, [&](const TransactionSummary& transaction) {
    missing.erase(transaction.commit.transaction);
    if (passes_filter(request_.transactions, transaction.commit.transaction) &&
        (request_.logins.empty() || logins.is_one_of(transaction.login_sid, request_.logins))) {
      chosen.insert(transaction.commit.lsn);
    }
  });
  if (!missing.empty()) {
    throw InputError(
        "transaction {} does not commit in this log: it was rolled back, is still open, or lies {}",
        *missing.begin(),
        range_.from || range_.end ? "outside --from and --until" : "in other backups");
  }
  if (!request_.transactions.empty() && !chosen.empty()) {
    range_ = {*chosen.begin(), chosen.rbegin()->successor()};
  }
}

bool UndoSelection::selects(const Change& change, const Commit& commit) const {
  return commit.lsn < range_.end.value_or(Lsn::max()) &&
         (!chosen_commits_ || chosen_commits_->contains(commit.lsn)) &&
         passes_filter(request_.operations, change.op);
}

void UndoSelection::keep(ChangeBatch batch) {
  const size_t kept_before = changes_.size();
  for (Change change : std::exchange(batch.changes, {})) {
    const Commit& commit = batch.commits[change.commit];
    if (!selects(change, commit)) {
      if (change.op != Op::ddl) {
        passed_over_[change.table->id] = commit.lsn;
      }
      if (change.op == Op::truncate) {
        emptying_passed_over_[change.table->id] = commit.lsn;
      }
      continue;
    }
    require_reversible(change);
    if ((empties_table(change) ? passed_over_ : emptying_passed_over_)[change.table->id] ==
        commit.lsn) {
      throw UsageError(
          "transaction {} both emptied {} and changed its rows, which can only be undone together; "
          "leave out --operation, or choose other tables with --table",
          commit.transaction, change.table->qualified_name());
    }
    if (commits_.empty() || commits_.back().lsn != commit.lsn) {
      commits_.push_back(commit);
    }
    change.commit = commits_.size() - 1;
    changes_.push_back(change);
    tables_[change.table->id] = change.table;
  }
  if (changes_.size() != kept_before) {
    batch.commits = std::vector<Commit>();
    owners_.push_back(std::move(batch));
  }
}

UndoSelection::Aftermath UndoSelection::aftermath() const {
  const auto refers_to_ours = [this](const ForeignKey& key) {
    return std::ranges::any_of(
        tables_, [&](const auto& entry) { return tsql::refers_to(key, *entry.second); });
  };
  const auto matters = [&](const Table& table) {
    return tables_.contains(table.id) || std::ranges::any_of(table.foreign_keys, refers_to_ours);
  };
  const std::vector<Log>& pieces = source_.log_pieces();
  const Log& log = *std::ranges::upper_bound(pieces, commits_.back().lsn, {}, &Log::end);
  Aftermath aftermath{.checked_until = commits_.front().lsn};
  if (&log != &pieces.back()) {
    aftermath.unchecked = "the log has a gap there";
  }
  ChangeStream stream = source_.changes(
      {commits_.front().lsn, log.end},
      {.tables = {kEveryTable}, .selects = matters, .lob_limit = 0, .partial = true});
  try {
    find_later_changes(stream, aftermath);
  } catch (const InputError& error) {
    aftermath.unchecked = error.what();
  }
  for (const Table* table : stream.tables()) {
    for (const ForeignKey& key : table->foreign_keys) {
      aftermath.references.push_back({table->schema, table->name, key});
    }
  }
  return aftermath;
}

void UndoSelection::find_later_changes(ChangeStream& stream, Aftermath& aftermath) const {
  TouchedRows touched;
  while (const std::optional<ChangeBatch> batch = stream.next()) {
    for (const Change& change : batch->changes) {
      const Commit& commit = batch->commits[change.commit];
      if (tables_.contains(change.table->id) && selects(change, commit)) {
        touched.add(change);
      } else if (touched.affected_by(change) && ++aftermath.changed_count <= kMostChangesListed) {
        aftermath.changed.push_back(touched.describe(change, commit));
      }
    }
    aftermath.checked_until = batch->resume_from;
  }
}

}  // namespace trnkit
