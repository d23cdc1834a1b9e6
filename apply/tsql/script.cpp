#include "apply/tsql/script.hpp"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "apply/encoders/json_text.hpp"
#include "apply/tsql/ddl.hpp"
#include "apply/tsql/literal.hpp"
#include "base/error.hpp"

namespace trnkit::tsql {
namespace {

// The server compiles a batch as a whole, so long scripts are divided.
constexpr size_t kStatementsPerBatch = 1000;

// Clients go on after a failed batch, and one that does not compile leaves the transaction open.
// So each batch signs off in CONTEXT_INFO, and a small one after it rolls back if it did not.
constexpr std::string_view kBatchBreak =
    "SET CONTEXT_INFO 0x01;\n"
    "GO\n"
    "IF @@TRANCOUNT > 0 AND SUBSTRING(CONTEXT_INFO(), 1, 1) <> 0x01 ROLLBACK TRANSACTION;\n"
    "SET CONTEXT_INFO 0x02;\n"
    "GO\n"
    "IF @@TRANCOUNT = 0 THROW 50000, N'An earlier batch failed; nothing was changed.', 1;\n";

bool is_set_by_server(const Column& column) {
  return column.computed || column.generated || column.type.id == SqlType::rowversion;
}

bool is_known(const Cell& cell) {
  return cell.state == CellState::value || cell.state == CellState::null;
}

// For the inside of THROW's message, where % would begin a format.
std::string message_text(std::string_view text) {
  return absl::StrReplaceAll(harmless(text), {{"'", "''"}, {"%", "%%"}});
}

bool same_cell(const Cell& a, const Cell& b) { return a.state == b.state && a.bytes == b.bytes; }

}  // namespace

std::string_view script_opening() {
  return "SET XACT_ABORT, NOCOUNT, QUOTED_IDENTIFIER, ANSI_NULLS ON;\n"
         "IF UNICODE(N'é') <> 233 THROW 50000, N'This script is UTF-8: use sqlcmd -f 65001.', 1;\n"
         "SET CONTEXT_INFO 0x02;\n"
         "BEGIN TRANSACTION;\n";
}

std::string_view script_closing() { return "COMMIT TRANSACTION;\n"; }

void ScriptWriter::comment(std::string_view text) {
  out_.append(fmt::format("-- {}\n", harmless(text)));
}

void ScriptWriter::introduce(const Commit& commit) {
  constexpr size_t kMostSize = 160;
  char* at = write_text(write_literal(out_.room(kMostSize), "-- Transaction "), commit.transaction);
  at = write_text(write_literal(at, ", committed "), commit.time);
  out_.advance_to(write_literal(write_text(write_literal(at, " at "), commit.lsn), "\n"));
}

void ScriptWriter::write(const Change& change) {
  if (++statements_in_batch_ > kStatementsPerBatch) {
    end_batch();
  }
  try {
    switch (change.op) {
      case Op::insert:
        return insert(change, after_.decode(*change.layout, change.after));
      case Op::update:
        return update(change, before_.decode(*change.layout, change.before),
                      after_.decode(*change.layout, change.after));
      case Op::remove:
        return remove(change, before_.decode(*change.layout, change.before));
      case Op::truncate:
        return out_.append(fmt::format("TRUNCATE TABLE {};\n", plan_of(*change.table).name));
      case Op::ddl:
        return restructure(*change.ddl);
    }
  } catch (InputError& error) {
    error.add_context(fmt::format("{} at {}", change.table->qualified_name(), change.lsn));
    throw;
  }
}

void ScriptWriter::forbid_losses(const Change& change) {
  const std::string query = query_for_losses(change.ddl->before, change.ddl->after);
  if (!query.empty()) {
    out_.append(fmt::format("IF EXISTS ({})", query));
    append_throw(change, "values that were stored since would be lost");
  }
}

const ScriptWriter::Plan& ScriptWriter::plan_of(const Table& table) {
  if (const auto known = plans_.find(&table); known != plans_.end()) {
    return known->second;
  }
  Plan plan{quote_name(table), message_text(table.qualified_name())};
  for (const size_t i : table.key) {
    plan.key.push_back(quote_name(table.columns[i].name));
  }
  for (const Column& column : table.columns) {
    plan.columns.push_back(is_set_by_server(column) ? "" : quote_name(column.name));
    plan.has_identity |= column.identity;
  }
  return plans_[&table] = std::move(plan);
}

void ScriptWriter::insert(const Change& change, Cells row) {
  const Plan& plan = plan_of(*change.table);
  if (plan.has_identity) {
    allow_identity(&plan);
  }
  const auto for_each_column = [&](std::string_view opening, auto append) {
    std::string_view separator = opening;
    for (size_t i = 0; i < row.size(); ++i) {
      if (!plan.columns[i].empty() && row[i].state != CellState::omitted) {
        out_.append(std::exchange(separator, ", "));
        append(i);
      }
    }
    return separator != opening;
  };
  out_.append("INSERT INTO ");
  out_.append(plan.name);
  const bool any = for_each_column(" (", [&](size_t i) { out_.append(plan.columns[i]); });
  for_each_column(") VALUES (", [&](size_t i) { append_value(*change.table, i, row[i]); });
  out_.append(any ? ");\n" : " DEFAULT VALUES;\n");
}

void ScriptWriter::update(const Change& change, Cells before, Cells after) {
  const Table& table = *change.table;
  const Plan& plan = plan_of(table);
  bool any = false;
  for (size_t i = 0; i < after.size(); ++i) {
    if (plan.columns[i].empty() || same_cell(before[i], after[i]) ||
        after[i].state == CellState::omitted) {
      continue;
    }
    if (std::exchange(any, true)) {
      out_.append(", ");
    } else {
      out_.append(table.key.empty() ? "UPDATE TOP (1) " : "UPDATE ");
      out_.append(plan.name);
      out_.append(" SET ");
    }
    out_.append(plan.columns[i]);
    out_.append(" = ");
    append_value(table, i, after[i]);
  }
  if (any) {
    append_where(change, before);
  }
}

void ScriptWriter::remove(const Change& change, Cells row) {
  for (const Reference& reference : references_) {
    if (reference.key.on_delete != ForeignKey::Action::none &&
        refers_to(reference.key, *change.table)) {
      forbid_cascade(change, row, reference);
    }
  }
  out_.append(change.table->key.empty() ? "DELETE TOP (1) FROM " : "DELETE FROM ");
  out_.append(plan_of(*change.table).name);
  append_where(change, row);
}

// Later statements may name the new columns, so they must be compiled after it.
void ScriptWriter::restructure(const SchemaChange& ddl) {
  allow_identity(nullptr);
  out_.append(tsql::restructure(ddl.before, ddl.after));
  end_batch();
}

void ScriptWriter::append_value(const Table& table, size_t column, const Cell& cell) {
  if (cell.state == CellState::unavailable) {
    throw InputError("the input does not hold the value of {}, and a script cannot leave it out",
                     table.columns[column].name);
  }
  if (cell.state == CellState::null) {
    out_.append("NULL");
  } else {
    append_literal(out_, table.columns[column].type, cell.bytes);
  }
}

void ScriptWriter::append_where(const Change& change, Cells row) {
  const Table& table = *change.table;
  const Plan& plan = plan_of(table);
  std::string_view separator = " WHERE ";
  const auto require = [&](size_t i, std::string_view name, Match match) {
    out_.append(std::exchange(separator, " AND "));
    if (row[i].state == CellState::null) {
      out_.append(name);
      out_.append(" IS NULL");
    } else {
      append_equality(out_, name, table.columns[i].type, row[i].bytes, match);
    }
  };
  for (size_t part = 0; part < table.key.size(); ++part) {
    const size_t i = table.key[part];
    if (!is_known(row[i])) {
      throw InputError("the input does not hold the key column {}", table.columns[i].name);
    }
    if (table.columns[i].type.id != SqlType::rowversion) {
      require(i, plan.key[part], Match::collated);
    }
  }
  for (size_t i = 0; i < row.size(); ++i) {
    const bool in_key = std::ranges::contains(table.key, i);
    if (table.key.empty() && row[i].state == CellState::unavailable) {
      throw InputError("with no key, the row cannot be told from others without the value of {}",
                       table.columns[i].name);
    }
    if (!in_key && !plan.columns[i].empty() && is_known(row[i])) {
      require(i, plan.columns[i], table.key.empty() ? Match::padded : Match::exact);
    }
  }
  out_.append(";\nIF @@ROWCOUNT <> 1");
  append_throw(change, "the row is not as the log shows it");
}

void ScriptWriter::forbid_cascade(const Change& change, Cells row, const Reference& reference) {
  const std::vector<Column>& columns = change.table->columns;
  Buffer condition;
  for (size_t part = 0; part < reference.key.columns.size(); ++part) {
    const size_t i =
        std::ranges::find(columns, reference.key.referenced_column_ids[part], &Column::id) -
        columns.begin();
    if (i == columns.size() || row[i].state != CellState::value) {
      return;
    }
    condition.append(part == 0 ? "" : " AND ");
    append_equality(condition, quote_name(reference.key.columns[part]), columns[i].type,
                    row[i].bytes, Match::collated);
  }
  out_.append(fmt::format("IF EXISTS (SELECT 1 FROM {} WHERE {})",
                          quote_name(reference.schema, reference.table), condition.chars()));
  append_throw(change, message_text(fmt::format("the row is still referred to by {}.{}",
                                                reference.schema, reference.table)));
}

// `problem` must be a message_text.
void ScriptWriter::append_throw(const Change& change, std::string_view problem) {
  out_.append(" THROW 50000, N'");
  out_.append(plan_of(*change.table).name_in_messages);
  out_.append(" at ");
  out_.advance_to(write_text(out_.room(Lsn::kTextSize), change.lsn));
  out_.append(": ");
  out_.append(problem);
  out_.append(".', 1;\n");
}

// A session can have it on for one table at a time.
void ScriptWriter::allow_identity(const Plan* plan) {
  if (plan == identity_allowed_) {
    return;
  }
  if (identity_allowed_ != nullptr) {
    out_.append(fmt::format("SET IDENTITY_INSERT {} OFF;\n", identity_allowed_->name));
  }
  if (plan != nullptr) {
    out_.append(fmt::format("SET IDENTITY_INSERT {} ON;\n", plan->name));
  }
  identity_allowed_ = plan;
}

void ScriptWriter::end_batch() {
  allow_identity(nullptr);
  out_.append(kBatchBreak);
  statements_in_batch_ = 0;
}

}  // namespace trnkit::tsql
