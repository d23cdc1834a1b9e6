#include "logparse/changes/snapshot.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "logparse/changes/committed_scan.hpp"
#include "logparse/changes/replayer.hpp"

namespace trnkit {
namespace {

// The log, run up to a cut.
class StateAtCut {
 public:
  StateAtCut(ReplayRequest request, Lsn cut) : request_(std::move(request)) {
    request_.from = request_.end = cut;
    while (true) {
      try {
        replayer_.emplace(request_);
        replayer_->next_commit();
        break;
      } catch (const UntrackedUnits& missed) {
        replayer_.reset();
        request_.track_from_start(missed);
      }
    }
    for (Transaction* transaction : database().open.all()) {
      transaction->fragments.sort();
    }
  }

  const ReplayRequest& request() const { return request_; }
  Database& database() { return replayer_->database(); }

  // If an open transaction has altered or emptied a table, where it first touched it.
  std::optional<Lsn> start_of_open_ddl(ObjectId table) {
    const TableVersion* committed = database().catalog.committed(table);
    const TableVersion* current = database().catalog.current(table);
    const bool altered =
        !same_schema(committed, current) ||
        !std::ranges::equal(committed->rowsets, current->rowsets, &Rowset::same_storage);
    for (const Transaction* transaction : database().open.all()) {
      const auto touched = transaction->tables.find(table);
      const auto freed = transaction->first_freed.find(table);
      const bool has_touched = touched != transaction->tables.end();
      if (freed != transaction->first_freed.end() &&
          freed->second > replayer_->last_commit_on(table)) {
        return has_touched && touched->second.first > replayer_->last_commit_on(table)
                   ? std::min(freed->second, touched->second.first)
                   : freed->second;
      }
      if (!has_touched || !(altered || touched->second.moved_rows)) {
        continue;
      }
      if (replayer_->last_commit_on(table) > touched->second.first) {
        throw InputError("transaction {} is changing its storage online; choose another point",
                         transaction->id);
      }
      return touched->second.first;
    }
    return std::nullopt;
  }

 private:
  ReplayRequest request_;
  std::optional<Replayer> replayer_;
};

}  // namespace

class Snapshot::State {
 public:
  State(ReplayRequest request, Lsn cut) : at_cut_(std::move(request), cut) {
    Catalog& catalog = at_cut_.database().catalog;
    catalog.selection().warn_of_idle_exclusions(at_cut_.request().services.observer);
    if (!at_cut_.request().options.tables_may_be_gone) {
      catalog.selection().require_matches();
    }
    for (const TableVersion* version : catalog.committed_tables()) {
      tables_.push_back(version->table);
    }
  }

  Lsn cut() { return at_cut_.database().pages.position(); }
  const std::vector<const Table*>& tables() const { return tables_; }
  const SystemRows& system_rows() { return at_cut_.database().catalog.rows(); }

  std::unique_ptr<TableScan> scan(const Table& table) {
    if (!table.unsupported.empty()) {
      throw InputError("{}", refusal(table));
    }
    // DDL locks its table, whose committed rows are therefore still those of just before it.
    StateAtCut* state = &at_cut_;
    if (const std::optional<Lsn> earlier = at_cut_.start_of_open_ddl(table.id)) {
      state = &before_ddl_.try_emplace(*earlier, at_cut_.request(), *earlier).first->second;
    }
    const TableVersion* version = state->database().catalog.committed(table.id);
    if (version == nullptr || version->table->columns.size() != table.columns.size()) {
      throw InputError("its schema before the open transaction is unknown");
    }
    const ReplayRequest& request = state->request();
    return std::make_unique<CommittedScan>(state->database(), *version, table, request.options,
                                           cut(), request.archive);
  }

 private:
  StateAtCut at_cut_;
  std::map<Lsn, StateAtCut> before_ddl_;
  std::vector<const Table*> tables_;
};

Snapshot::Snapshot(Chain chain, Lsn cut, DecodeOptions options, Services services)
    : state_(std::make_unique<State>(
          ReplayRequest{std::move(chain), std::move(options), std::move(services)}, cut)) {}

Snapshot::Snapshot(Snapshot&&) noexcept = default;
Snapshot& Snapshot::operator=(Snapshot&&) noexcept = default;
Snapshot::~Snapshot() = default;

Lsn Snapshot::cut() const { return state_->cut(); }

const std::vector<const Table*>& Snapshot::tables() const { return state_->tables(); }

std::unique_ptr<TableScan> Snapshot::scan(const Table& table) {
  try {
    return state_->scan(table);
  } catch (InputError& error) {
    error.add_context(fmt::format("table {} at {}", table.qualified_name(), cut()));
    throw;
  }
}

std::string Snapshot::user_name(ByteView sid) const {
  for (const ByteView user : state_->system_rows().all(sys::owners::kObject)) {
    if (variable_column(user, 2) == sid) {
      return name_in(user);
    }
  }
  return {};
}

}  // namespace trnkit
