#include "apply/sql/dry_run.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "apply/sql/ddl.hpp"
#include "apply/sql/placements.hpp"
#include "apply/sql/session.hpp"
#include "apply/sql/table_plan.hpp"

namespace trnkit {
namespace {

const char* action_sql(ForeignKey::Action action) {
  constexpr const char* kWords[] = {"NO ACTION", "CASCADE", "SET NULL", "SET DEFAULT"};
  return kWords[static_cast<size_t>(action)];
}

// Whether a default's text means the same to the target as it did to SQL Server.
bool is_portable(const Column& column, const std::string& value, bool quoted) {
  const NeutralType type = neutral_type(column.type);
  if (type.kind == Neutral::string) {
    return !type.padded && !value.contains('\0');
  }
  const bool whole = !value.contains('.');
  return !quoted && (type.kind == Neutral::boolean
                         ? value == "0" || value == "1"
                         : type.kind <= Neutral::float64 && (whole || type.kind > Neutral::int64));
}

class PlanScript {
 public:
  PlanScript(const TargetOptions& options, const std::vector<const Table*>& tables)
      : session_(options, false), database_(session_.database()), dialect_(session_.dialect()) {
    Placements placements(dialect_, session_.read_ledger());
    for (const Table* table : tables) {
      if (placements.find(table->id) == nullptr) {
        placements.set(table->id, placements.choose(*table));
      }
      tables_.push_back(
          plan_table(database_, *table, placements.of(*table).name, options.sql.values));
    }
  }

  std::string text() && {
    for (const SqlTable& table : tables_) {
      add_definition(table);
      for (const Column& column : table.source.columns) {
        add_default(table, column);
      }
      for (const ForeignKey& key : table.source.foreign_keys) {
        add_foreign_key(table, key);
      }
    }
    return fmt::format(
        "-- Before the load\n{}\n-- After the load\n{}\n-- At cut-over, by you\n{}\n"
        "-- Not carried over\n-- Views, procedures, functions, triggers, check constraints, users, "
        "permissions and collations; included columns; spatial, XML and full-text indexes\n{}",
        before_, after_, cut_over_, omitted_);
  }

 private:
  void omit(const SqlTable& table, const std::string& what) {
    std::string line = fmt::format("-- {}: {}", table.source.qualified_name(), what);
    std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
    omitted_ += line + "\n";
  }

  void add_definition(const SqlTable& table) {
    for (const std::string& sql : database_.prerequisites(table)) {
      if (!before_.contains(sql + ";\n")) {
        before_ += sql + ";\n";
      }
    }
    before_ += create_table_sql(dialect_, table) + ";\n";
    for (const std::string& sql : late_index_sql(dialect_, table)) {
      after_ += sql + ";\n";
    }
    if (!table.source.unsupported.empty()) {
      omit(table, "its rows stop the run: " + table.source.unsupported);
    }
    for (const std::string& omission : table.omissions) {
      omit(table, omission);
    }
    for (const Column& column : table.source.unstored) {
      omit(table, fmt::format("column {} has no stored value", column.name));
    }
    for (const Column& column : table.source.columns) {
      if (column.computed) {
        omit(table, fmt::format("column {} keeps its values but not its formula", column.name));
      }
    }
  }

  // Empty if a mapping removed the column.
  std::string column_name(const SqlTable& table, const std::string& source_name) const {
    const auto found = std::ranges::find_if(table.columns, [&](const SqlColumn& column) {
      return table.source.columns[column.source].name == source_name;
    });
    return found == table.columns.end() ? "" : dialect_.quoted(found->name);
  }

  void add_default(const SqlTable& table, const Column& column) {
    const std::string& expression = column.default_expression;
    if (expression.empty()) {
      return;
    }
    const std::optional<std::string> value = plain_default(expression);
    if (!value || dialect_.product == Product::sqlite ||
        !is_portable(column, *value, expression.contains('\''))) {
      return omit(table, fmt::format("the default {} of column {}", expression, column.name));
    }
    const std::string literal = database_.literal(*value);
    cut_over_ += fmt::format("ALTER TABLE {} ALTER {} SET DEFAULT ({});\n",
                             dialect_.quoted(table.name), column_name(table, column.name), literal);
  }

  // As they are now, and empty for one that is left out.
  static std::vector<std::string> referenced_names(const ForeignKey& key, const Table& parent) {
    std::vector<std::string> names;
    for (const i32 id : key.referenced_column_ids) {
      const auto column = std::ranges::find(parent.columns, id, &Column::id);
      names.push_back(column == parent.columns.end() ? "" : column->name);
    }
    return names;
  }

  void add_foreign_key(const SqlTable& table, const ForeignKey& key) {
    const auto parent = std::ranges::find_if(
        tables_, [&](const SqlTable& other) { return other.source.id == key.referenced_id; });
    bool whole = parent != tables_.end() && dialect_.product != Product::sqlite;
    const auto names = [&](const SqlTable& owner, const std::vector<std::string>& columns) {
      return absl::StrJoin(columns, ", ", [&](std::string* out, const std::string& name) {
        whole &= !column_name(owner, name).empty();
        *out += column_name(owner, name);
      });
    };
    const std::string own = names(table, key.columns);
    const std::string theirs = whole ? names(*parent, referenced_names(key, parent->source)) : "";
    if (!whole) {
      return omit(table, fmt::format("the foreign key {} to {}.{}", key.name, key.referenced_schema,
                                     key.referenced_table));
    }
    cut_over_ += fmt::format(
        "ALTER TABLE {} ADD CONSTRAINT {} FOREIGN KEY ({}) REFERENCES {} ({}) ON DELETE {} "
        "ON UPDATE {};\n",
        dialect_.quoted(table.name),
        dialect_.quoted(salted_name(dialect_, key.name, table.name.text() + key.name)), own,
        dialect_.quoted(parent->name), theirs, action_sql(key.on_delete),
        action_sql(key.on_update));
  }

  SqlSession session_;
  SqlDatabase& database_;
  const Dialect& dialect_;
  std::vector<SqlTable> tables_;
  std::string before_;
  std::string after_;
  std::string cut_over_;
  std::string omitted_;
};

}  // namespace

std::optional<std::string> plain_default(std::string_view expression) {
  while (expression.starts_with('(') && expression.ends_with(')')) {
    expression = expression.substr(1, expression.size() - 2);
  }
  if (expression.starts_with("N'")) {
    expression.remove_prefix(1);
  }
  if (expression.size() >= 2 && expression.starts_with('\'') && expression.ends_with('\'')) {
    const std::string inner(expression.substr(1, expression.size() - 2));
    if (absl::StrReplaceAll(inner, {{"''", ""}}).contains('\'')) {
      return std::nullopt;
    }
    return absl::StrReplaceAll(inner, {{"''", "'"}});
  }
  const std::string_view digits = expression.substr(expression.starts_with('-') ? 1 : 0);
  if (digits.empty() || digits.find_first_not_of("0123456789.") != std::string_view::npos) {
    return std::nullopt;
  }
  return std::string(expression);
}

std::string plan_script(const TargetOptions& options, const std::vector<const Table*>& tables) {
  if (sql_connector(options.url) == nullptr) {
    throw UsageError("--dry-run needs a sqlite:, postgresql: or mysql: target");
  }
  return PlanScript(options, tables).text();
}

}  // namespace trnkit
