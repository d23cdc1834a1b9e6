#include "apply/sql/schema.hpp"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "apply/sql/table_plan.hpp"

namespace trnkit {
namespace {

constexpr const char* kIntentEntry = "intent";

}  // namespace

SqlSchema::SqlSchema(SqlSession& session, const TargetOptions& options, const Ledger& ledger,
                     Observer& observer)
    : session_(session),
      database_(session.database()),
      dialect_(session.dialect()),
      options_(options),
      observer_(observer),
      placements_(dialect_, ledger) {
  if (ledger.contains(kIntentEntry)) {
    intent_.emplace(ledger.at(kIntentEntry));
  }
  for (const SqlRow& row : session_.entries_of_others(Placements::kKind)) {
    claimed_[folded_table(dialect_, Placements::parse(row[1]).name)] = row[0];
  }
}

SqlTable SqlSchema::plan(const Table& table, const TableName& name) {
  return plan_table(database_, table, name, options_.sql.values);
}

const SqlTable& SqlSchema::bound(const Table& table, SqlSession& session) {
  const std::scoped_lock lock(mutex_);
  if (!bound_.contains(table.id)) {
    SqlDatabase& database = session.database();
    SqlTable made = bind_table(database, table, placements_.of(table).name, options_.sql.values);
    database.prepare_to_write(made);
    bound_[table.id] = std::move(made);
  }
  return bound_[table.id];
}

bool SqlSchema::has_rows(const TableName& name) {
  return !database_.query(fmt::format("SELECT 1 FROM {} LIMIT 1", dialect_.quoted(name))).empty();
}

void SqlSchema::require_unclaimed(const TableName& name) {
  const auto other = claimed_.find(folded_table(dialect_, name));
  if (other != claimed_.end()) {
    throw UsageError("the target's table {} belongs to the task '{}'", name.text(), other->second);
  }
}

// A run that resumes a schema change may have renamed the table already.
void SqlSchema::require_free_to_rename(const TableName& from, const TableName& to) {
  if (!intent_ && folded_table(dialect_, from) != folded_table(dialect_, to) &&
      database_.inspect(to)) {
    throw UsageError(
        "{} is to be named {}, but the target has such a table that is not the task's; rename or "
        "drop that, and run the same command again",
        from.text(), to.text());
  }
}

void SqlSchema::require_no_kept_rows(const Placement& placement, const char* verb) {
  if (placement.shared && !intent_ && has_rows(placement.name)) {
    throw UsageError(
        "to {0} {1} would also take the rows that --prepare keep kept; empty it yourself and run "
        "the same command again, or add --on-{0} hold",
        verb, placement.name.text());
  }
}

void SqlSchema::check_load(const std::vector<const Table*>& tables) {
  const Prepare prepare = options_.sql.prepare;
  std::vector<std::string> existing;
  for (const Table* table : tables) {
    const TableName name = placements_.choose(*table).name;
    require_unclaimed(name);
    if (!database_.inspect(name)) {
      continue;
    }
    existing.push_back(dialect_.quoted(name));
    if (prepare == Prepare::refuse_rows && has_rows(name)) {
      throw UsageError(
          "the target's table {} already holds rows; choose --prepare drop, truncate or keep",
          name.text());
    }
    if (prepare != Prepare::drop) {
      database_.require_visible_triggers(name);
      SqlTable theirs = bind_table(database_, *table, name, options_.sql.values);
      database_.prepare_to_write(theirs);
    }
  }
  // PostgreSQL drops tables that refer to each other only together.
  if (prepare == Prepare::drop && !existing.empty() && dialect_.product == Product::postgresql) {
    session_.execute_ddl("DROP TABLE " + absl::StrJoin(existing, ", "));
  }
}

// Decides where a table goes and whether we make it, unless a run that crashed has done so.
Placement SqlSchema::place(const Table& table, Prepare prepare) {
  if (const Placement* known = placements_.find(table.id)) {
    return *known;
  }
  Placement placement = placements_.choose(table);
  require_unclaimed(placement.name);
  placement.made = prepare == Prepare::drop || !database_.inspect(placement.name);
  placement.shared = !placement.made && prepare != Prepare::truncate && has_rows(placement.name);
  if (placement.shared && prepare != Prepare::keep) {
    throw UsageError("{} is new, but the target's table {} already holds rows; rename or drop that",
                     table.qualified_name(), placement.name.text());
  }
  if (!placement.made) {
    database_.require_visible_triggers(placement.name);
  }
  if (placement.name != placement.wanted) {
    observer_.warn(fmt::format("{} is named {} in the target, where another table has its name",
                               table.qualified_name(), placement.name.text()));
  }
  remember(plan(table, placement.name), placement);
  return placement;
}

void SqlSchema::remember(const SqlTable& table, Placement placement) {
  const auto identity = std::ranges::find_if(table.columns, [&](const SqlColumn& column) {
    return table.source.columns[column.source].identity;
  });
  placement.identity = identity == table.columns.end() ? "" : identity->name;
  session_.store(placements_.set(table.source.id, std::move(placement)));
}

void SqlSchema::begin_load(const Table& table, bool again) {
  bound_.erase(table.id);
  const Placement* known = placements_.find(table.id);
  if (known != nullptr && known->wanted != placements_.choose(table).wanted) {
    observer_.warn(fmt::format("{} is no longer kept up to date", known->name.text()));
    release(table);
  }
  const bool may_exist =
      placements_.find(table.id) != nullptr || options_.sql.prepare == Prepare::drop;
  const Placement placement = place(table, options_.sql.prepare);
  if (again && placement.shared) {
    throw UsageError("{} must be loaded anew, but its table holds rows that --prepare keep kept",
                     table.qualified_name());
  }
  Steps steps;
  if (placement.made) {
    add_creation(steps, plan(table, placement.name));
  } else if (!placement.shared) {
    add_emptying(steps, placement);
  }
  for (const Step& step : steps) {
    if (may_exist || !step.needs_table) {
      run(step, table);
    }
  }
}

void SqlSchema::end_load(const Table& table) {
  const Placement& placement = placements_.of(table);
  if (!placement.made) {
    return;
  }
  const SqlTable planned = plan(table, placement.name);
  const std::vector<std::string> statements = late_index_sql(dialect_, planned);
  if (statements.empty() || has_late_indexes(planned)) {
    return;
  }
  for (const std::string& sql : statements) {
    session_.execute_ddl(sql);
  }
  if (const auto known = bound_.find(table.id); known != bound_.end()) {
    database_.prepare_to_write(known->second);
  }
}

// Where DDL commits, a run that crashed may have built them.
bool SqlSchema::has_late_indexes(const SqlTable& planned) {
  const std::string definition = database_.definition(planned.name);
  return std::ranges::any_of(planned.indexes, [&](const SqlIndex& index) {
    return !index.primary && definition.contains(dialect_.quoted(index.name));
  });
}

void SqlSchema::adopt(const Table& table) {
  Placement placement = place(table, Prepare::keep);
  if (placement.made) {
    begin_load(table, false);
    return end_load(table);
  }
  // Its rows are the source's, which someone else loaded.
  placement.shared = false;
  remember(bound(table, session_), placement);
}

void SqlSchema::release(const Table& table) {
  bound_.erase(table.id);
  session_.store(placements_.erase(table.id));
}

void SqlSchema::add_steps(Steps& steps, const TableName& table,
                          const std::vector<std::string>& statements) {
  for (const std::string& sql : statements) {
    steps.push_back({table, {sql}});
  }
}

void SqlSchema::add_creation(Steps& steps, const SqlTable& table) {
  add_steps(steps, table.name, database_.prerequisites(table));
  steps.push_back({table.name, {"DROP TABLE " + dialect_.quoted(table.name)}, true});
  add_steps(steps, table.name, {create_table_sql(dialect_, table)});
}

// TRUNCATE would refuse a table that the user's foreign keys refer to.
void SqlSchema::add_emptying(Steps& steps, const Placement& placement) {
  add_steps(steps, placement.name,
            {placement.made ? truncate_sql(dialect_, placement.name)
                            : "DELETE FROM " + dialect_.quoted(placement.name)});
}

// False if the steps take away rows.
bool SqlSchema::add_alteration(Steps& steps, const SchemaChange& change) {
  const Placement placement = placements_.of(*change.before);
  const SqlTable before = plan(*change.before, placement.name);
  const SqlTable after = plan(*change.after, placement.name);
  const bool in_place = alters_in_place(dialect_, before, after);
  const bool loses_rows =
      !in_place && (intent_ ? intent_->flag("loses_rows") : has_rows(after.name));
  if (loses_rows && placement.shared) {
    throw UsageError(
        "{} was altered in a way that needs a new load, but its table holds rows that --prepare "
        "keep kept",
        change.after->qualified_name());
  }
  if (!in_place && placement.made) {
    add_creation(steps, after);
    add_steps(steps, after.name, late_index_sql(dialect_, after));
    return !loses_rows;
  }
  if (!in_place) {
    add_emptying(steps, placement);
  }
  add_steps(steps, after.name, database_.prerequisites(after));
  for (AlterStep& step : alter_steps(dialect_, before, after, placement.made)) {
    steps.push_back({after.name, std::move(step)});
  }
  return !loses_rows;
}

void SqlSchema::add_rename(Steps& steps, const Table& table) {
  Placement placement = placements_.of(table);
  const Placement chosen = placements_.choose(table);
  if (chosen.wanted == placement.wanted) {
    return;
  }
  require_unclaimed(chosen.name);
  require_free_to_rename(placement.name, chosen.name);
  add_steps(steps, placement.name, database_.prerequisites(plan(table, chosen.name)));
  add_steps(steps, placement.name, rename_table_sql(dialect_, placement.name, chosen.name));
  placement.name = chosen.name;
  placement.wanted = chosen.wanted;
  placements_.set(table.id, placement);
}

// A table that found its name taken, as when two tables swap theirs, gets it once it is free.
void SqlSchema::add_renames_to_freed_names(Steps& steps, Ledger& updates) {
  std::vector<ObjectId> waiting;
  for (const auto& [id, placement] : placements_.all()) {
    if (placement.name != placement.wanted) {
      waiting.push_back(id);
    }
  }
  for (const ObjectId id : waiting) {
    Placement placement = *placements_.find(id);
    if (placements_.is_free(placement.wanted, id)) {
      add_steps(steps, placement.name,
                rename_table_sql(dialect_, placement.name, placement.wanted));
      placement.name = placement.wanted;
      update_ledger(updates, placements_.set(id, placement));
      bound_.erase(id);
    }
  }
}

bool SqlSchema::restructure(const Change& change) {
  const Table& table =
      change.op == Op::ddl && change.ddl->after ? *change.ddl->after : *change.table;
  bound_.erase(table.id);
  Steps steps;
  Ledger updates;
  bool keeps_rows = true;
  if (change.op == Op::truncate) {
    require_no_kept_rows(placements_.of(table), "truncate");
    add_emptying(steps, placements_.of(table));
  } else if (change.ddl->before == nullptr) {
    const bool keep = options_.sql.prepare == Prepare::keep;
    const Placement placement = place(table, keep ? Prepare::keep : Prepare::refuse_rows);
    if (placement.made) {
      const SqlTable planned = plan(table, placement.name);
      add_creation(steps, planned);
      add_steps(steps, placement.name, late_index_sql(dialect_, planned));
    }
  } else if (change.ddl->after == nullptr) {
    require_no_kept_rows(placements_.of(table), "drop");
    const TableName name = placements_.of(table).name;
    add_steps(steps, name, {"DROP TABLE IF EXISTS " + dialect_.quoted(name)});
    updates = placements_.erase(table.id);
  } else {
    keeps_rows = add_alteration(steps, *change.ddl);
    add_rename(steps, table);
  }
  add_renames_to_freed_names(steps, updates);
  if (!intent_) {
    intent_.emplace().set("loses_rows", !keeps_rows);
  }
  run_repeatably(steps, table);
  session_.store(updates);
  if (const Placement* placement = placements_.find(table.id)) {
    remember(plan(table, placement->name), *placement);
  }
  return keeps_rows;
}

void SqlSchema::run_repeatably(const Steps& steps, const Table& table) {
  size_t first = intent_->number("step");
  const std::string noted = intent_->get("definition");
  const auto definition = [&](size_t step) {
    return fingerprint(database_.definition(steps.at(step).table));
  };
  if (!noted.empty() && noted != definition(first)) {
    ++first;
  }
  for (size_t step = first; step < steps.size(); ++step) {
    if (dialect_.commits_at_ddl()) {
      intent_->set("step", step);
      intent_->set("definition", definition(step));
      session_.store({{kIntentEntry, intent_->text()}});
    }
    run(steps[step], table);
  }
  if (dialect_.commits_at_ddl()) {
    session_.store({{kIntentEntry, ""}});
  }
  intent_.reset();
}

void SqlSchema::run(const Step& step, const Table& table) {
  if (step.work.fill) {
    return fill(table, step.table, *step.work.fill);
  }
  // IF EXISTS would do, but MariaDB syncs its disk even then.
  if (step.needs_table && !database_.inspect(step.table)) {
    return;
  }
  const auto is_needed = [&](const FoundColumn& column) {
    return folded_column(dialect_, column.name) == folded_column(dialect_, step.work.needs_column);
  };
  if (!step.work.needs_column.empty()) {
    const std::optional<FoundTable> found = database_.inspect(step.table);
    if (found && std::ranges::none_of(found->columns, is_needed)) {
      return;
    }
  }
  session_.execute_ddl(step.work.sql);
}

void SqlSchema::fill(const Table& table, const TableName& name, size_t column) {
  SqlTable filled = bind_table(database_, table, name, options_.sql.values);
  filled.keep_columns([&](const SqlColumn& each) { return each.source == column; });
  filled.key.clear();
  std::vector<Cell> cells(table.columns.size());
  cells[column] = {*table.columns[column].stored_default, CellState::value};
  try {
    Buffer tuple;
    TupleEncoder(filled, Action::update, options_).append(tuple, cells);
    session_.begin();
    database_.write(filled, Action::update, 1, [&](const ChunkSink& sink) { sink(tuple.view()); });
  } catch (const RowRefused& refusal) {
    throw Error("{}: cannot fill the added column: {}", name.text(), refusal.what());
  }
}

}  // namespace trnkit
