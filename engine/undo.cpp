#include "engine/undo.hpp"

#include <algorithm>

#include "apply/tsql/unique_order.hpp"
#include "engine/transactions.hpp"
#include "engine/undo_order.hpp"
#include "engine/undo_selection.hpp"

namespace trnkit {
namespace {

Change inverse_of_row_change(Change change) {
  change.op = change.op == Op::insert   ? Op::remove
              : change.op == Op::remove ? Op::insert
                                        : Op::update;
  std::swap(change.before, change.after);
  return change;
}

bool creates(std::span<const Change> changes, ObjectId table) {
  return std::ranges::any_of(changes, [&](const Change& change) {
    return change.op == Op::ddl && change.ddl->before == nullptr && change.table->id == table;
  });
}

class UndoScript {
 public:
  UndoScript(Source& source, const UndoSelection::Aftermath& aftermath,
             const std::function<void(ByteView)>& write)
      : source_(source),
        aftermath_(aftermath),
        write_(write),
        writer_(text_, aftermath.references) {}

  void open(const UndoSelection& selection) {
    const size_t count = selection.commits().size();
    writer_.comment(fmt::format("Undoes {} transaction{} of the database {}.", count,
                                count == 1 ? "" : "s", source_.inventory().database().name));
    report_aftermath();
    text_.append(tsql::script_opening());
  }

  // A table that was emptied gets the rows that it had when the transaction began. That undoes the
  // transaction's earlier changes to it as well.
  void undo(const Commit& commit, std::span<const Change> changes) {
    writer_.introduce(commit);
    std::set<ObjectId> refilled;
    for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
      if (change->op == Op::ddl) {
        undo_ddl(*change);
      }
      if (refilled.contains(change->table->id)) {
        continue;
      }
      if (empties_table(*change)) {
        if (!creates(changes, change->table->id)) {
          refill(*change, commit);
        }
        refilled.insert(change->table->id);
      } else if (change->op != Op::ddl) {
        steps_.push_back(inverse_of_row_change(*change));
      }
    }
    write_steps();
  }

  void close() {
    writer_.finish();
    text_.append(tsql::script_closing());
    write_(text_.view());
  }

 private:
  static constexpr size_t kWrittenAtOnce = 1 << 20;

  void report_aftermath() {
    Observer& observer = source_.services().observer;
    const u64 count = aftermath_.changed_count;
    if (count == 0) {
      writer_.comment(fmt::format("The log shows no later change to these rows up to {}.",
                                  aftermath_.checked_until));
    } else {
      writer_.comment("Changed since, which can make the script stop and roll back:");
      observer.warn(
          fmt::format("{} later change(s) concern these rows; the script lists them", count));
    }
    for (const std::string& line : aftermath_.changed) {
      writer_.comment("  " + line);
    }
    if (count > aftermath_.changed.size()) {
      writer_.comment(fmt::format("  and {} more", count - aftermath_.changed.size()));
    }
    if (!aftermath_.unchecked.empty()) {
      const std::string limit = fmt::format("changes after {} were not looked at: {}",
                                            aftermath_.checked_until, aftermath_.unchecked);
      writer_.comment("Warning: " + limit);
      observer.warn(limit);
    }
  }

  void undo_ddl(Change change) {
    write_steps();
    const SchemaChange inverse{change.ddl->after, change.ddl->before};
    change.ddl = &inverse;
    writer_.forbid_losses(change);
    writer_.write(change);
  }

  void refill(const Change& emptying, const Commit& commit) {
    const ObjectId id = emptying.table->id;
    const auto is_ours = [id](const Table& table) { return table.id == id; };
    Snapshot snapshot = source_.snapshot(commit.lsn, {.tables = {kEveryTable}, .selects = is_ours});
    const Table* table = snapshot.tables().empty() ? nullptr : snapshot.tables().front();
    if (table == nullptr || !std::ranges::equal(table->columns, emptying.table->columns, {},
                                                &Column::id, &Column::id)) {
      throw InputError(
          "transaction {} both altered and emptied {}; get the earlier table with `rows --until`",
          commit.transaction, emptying.table->qualified_name());
    }
    const std::unique_ptr<TableScan> scan = snapshot.scan(*table);
    for (size_t part = 0; part < scan->parts(); ++part) {
      ChangeBatch& batch = refills_.emplace_back(scan->read(part));
      for (Change row : std::exchange(batch.changes, {})) {
        row.table = emptying.table;
        row.lsn = emptying.lsn;
        steps_.push_back(row);
      }
    }
  }

  void write_steps() {
    steps_.shrink_to(join_halves({steps_.begin(), steps_.end()}, aftermath_.references));
    BudgetedArray<Change> steps;
    tsql::order_by_unique_keys({steps_.begin(), steps_.end()},
                               [&](const Change& step) { steps.push_back(step); });
    for (const u32 place : order_by_foreign_keys({steps.begin(), steps.end()})) {
      writer_.write(steps[place]);
      if (text_.size() > kWrittenAtOnce) {
        write_(text_.view());
        text_.clear();
      }
    }
    steps_.clear();
    refills_.clear();
  }

  Source& source_;
  const UndoSelection::Aftermath& aftermath_;
  const std::function<void(ByteView)>& write_;
  Buffer text_;
  tsql::ScriptWriter writer_;
  BudgetedArray<Change> steps_;
  std::vector<ChangeBatch> refills_;  // they own the rows of some steps
};

}  // namespace

void write_undo_script(Source& source, const UndoRequest& request,
                       const std::function<void(ByteView)>& write) {
  const UndoSelection selection(source, request);
  const UndoSelection::Aftermath aftermath = selection.aftermath();
  UndoScript script(source, aftermath, write);
  script.open(selection);
  for (std::span<const Change> left = selection.changes(); !left.empty();) {
    const u32 commit = left.back().commit;
    const size_t first = std::ranges::lower_bound(left, commit, {}, &Change::commit) - left.begin();
    script.undo(selection.commits()[commit], left.subspan(first));
    left = left.first(first);
  }
  script.close();
}

}  // namespace trnkit
