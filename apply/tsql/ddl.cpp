#include "apply/tsql/ddl.hpp"

#include <algorithm>

#include "apply/columns.hpp"
#include "apply/tsql/literal.hpp"
#include "base/error.hpp"

namespace trnkit::tsql {
namespace {

std::string type_and_nullability(const Column& column) {
  const bool is_clr = column.type.id == SqlType::clr;
  return (is_clr ? quote_name(column.alias) : to_string(column.type)) +
         (column.nullable ? " NULL" : " NOT NULL");
}

std::string define_column(const Column& column) {
  std::string text = quote_name(column.name) + " " + type_and_nullability(column);
  if (column.identity) {
    return text + " IDENTITY";
  }
  const std::string& expression = column.default_expression;
  if (!expression.empty() && harmless(expression) == expression) {
    return text + " DEFAULT " + expression;
  }
  return text;
}

const Index* primary_key_of(const Table& table) {
  const auto found = std::ranges::find_if(table.indexes, &Index::primary);
  return found == table.indexes.end() ? nullptr : &*found;
}

std::string define_primary_key(const Table& table, const Index& key) {
  std::string columns;
  for (const Index::Part& part : key.parts) {
    columns += (columns.empty() ? "" : ", ") + quote_name(table.columns[part.column].name) +
               (part.descending ? " DESC" : "");
  }
  return fmt::format("CONSTRAINT {} PRIMARY KEY {} ({})", quote_name(key.name),
                     key.clustered ? "CLUSTERED" : "NONCLUSTERED", columns);
}

std::string create_table(const Table& table) {
  std::string parts;
  std::string left_out;
  for (const Column& column : table.columns) {
    if (column.computed) {
      left_out += " " + quote_name(column.name);
    } else {
      parts += (parts.empty() ? "" : ", ") + define_column(column);
    }
  }
  for (const Column& column : table.unstored) {
    left_out += " " + quote_name(column.name);
  }
  if (const Index* key = primary_key_of(table)) {
    parts += ", " + define_primary_key(table, *key);
  }
  return fmt::format(
      "-- Not scripted: collations, other indexes and constraints, triggers, permissions{}.\n"
      "CREATE TABLE {} ({});\n",
      left_out.empty() ? "" : ", computed columns" + left_out, quote_name(table), parts);
}

// sp_rename reports failure in a way that does not end the batch by itself.
std::string call_rename(std::string_view old_name, std::string_view new_name, const char* kind) {
  return fmt::format(
      "BEGIN TRY EXEC sp_rename {}, {}, N'{}'; END TRY BEGIN CATCH THROW; END CATCH;\n",
      unicode_literal(old_name), unicode_literal(new_name), kind);
}

std::string rename_table(const Table& before, const Table& after) {
  std::string text;
  if (before.schema != after.schema) {
    text +=
        fmt::format("ALTER SCHEMA {} TRANSFER {};\n", quote_name(after.schema), quote_name(before));
  }
  if (before.name != after.name) {
    text += call_rename(quote_name(after.schema, before.name), after.name, "OBJECT");
  }
  return text;
}

// The rows that exist get the stored value, whatever the default would give now.
std::string add_column(const std::string& table, const Column& column) {
  if (!column.stored_default) {
    return fmt::format("ALTER TABLE {} ADD {};\n", table, define_column(column));
  }
  Buffer value;
  append_literal(value, column.type, *column.stored_default);
  return fmt::format("ALTER TABLE {} ADD {} {} DEFAULT {} WITH VALUES;\n", table,
                     quote_name(column.name), type_and_nullability(column), value.chars());
}

std::string alter_columns(const Table& before, const Table& after) {
  const std::string table = quote_name(after);
  std::string text;
  for (const Column& old : before.columns) {
    const Column* column = column_with_id(after, old.id);
    if (column == nullptr) {
      text += fmt::format("ALTER TABLE {} DROP COLUMN {};\n", table, quote_name(old.name));
      continue;
    }
    if (column->name != old.name) {
      text += call_rename(table + "." + quote_name(old.name), column->name, "COLUMN");
    }
    if (type_and_nullability(*column) != type_and_nullability(old)) {
      text += fmt::format("ALTER TABLE {} ALTER COLUMN {} {};\n", table, quote_name(column->name),
                          type_and_nullability(*column));
    }
  }
  for (const Column& column : after.columns) {
    if (column_with_id(before, column.id) == nullptr && !column.computed) {
      text += add_column(table, column);
    }
  }
  return text;
}

}  // namespace

std::string restructure(const Table* before, const Table* after) {
  if (before == nullptr) {
    return create_table(*after);
  }
  if (after == nullptr) {
    return fmt::format("DROP TABLE {};\n", quote_name(*before));
  }
  const std::string table = quote_name(*after);
  const Index* old_key = primary_key_of(*before);
  const Index* new_key = primary_key_of(*after);
  std::string text = rename_table(*before, *after);
  if (old_key != nullptr && new_key == nullptr) {
    text += fmt::format("ALTER TABLE {} DROP CONSTRAINT {};\n", table, quote_name(old_key->name));
  }
  text += alter_columns(*before, *after);
  if (old_key == nullptr && new_key != nullptr) {
    text += fmt::format("ALTER TABLE {} ADD {};\n", table, define_primary_key(*after, *new_key));
  }
  if (text.empty()) {
    return fmt::format("-- Not scripted: a change to the indexes or constraints of {}.\n", table);
  }
  return text;
}

bool is_reversible(const Table& before, const Table& after) {
  const auto is_kept = [&](const Column& old) {
    const Column* column = column_with_id(after, old.id);
    return column != nullptr && column->type == old.type;
  };
  const auto is_old_or_null = [&](const Column& column) {
    return column_with_id(before, column.id) != nullptr ||
           (column.nullable && !column.stored_default && column.default_expression.empty());
  };
  return std::ranges::all_of(before.columns, is_kept) &&
         std::ranges::all_of(after.columns, is_old_or_null);
}

std::string query_for_losses(const Table* before, const Table* after) {
  if (before == nullptr) {
    return "";
  }
  std::string rows = "SELECT 1 FROM " + quote_name(*before);
  if (after == nullptr) {
    return rows;
  }
  std::string filled;
  for (const Column& column : before->columns) {
    if (column_with_id(*after, column.id) == nullptr) {
      filled += (filled.empty() ? " WHERE " : " OR ") + quote_name(column.name) + " IS NOT NULL";
    }
  }
  return filled.empty() ? "" : rows + filled;
}

}  // namespace trnkit::tsql
