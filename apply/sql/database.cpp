#include "apply/sql/database.hpp"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace trnkit {

std::string Dialect::quoted(std::string_view name) const {
  const std::string mark(1, quote);
  return mark + absl::StrReplaceAll(std::string(name), {{mark, mark + mark}}) + mark;
}

std::string Dialect::quoted(const TableName& table) const {
  return (table.schema.empty() ? "" : quoted(table.schema) + ".") + quoted(table.name);
}

std::string Dialect::list(const SqlTable& table, std::span<const size_t> columns,
                          std::string_view pattern, std::string_view separator) const {
  std::string text;
  for (const size_t column : columns) {
    text += text.empty() ? "" : separator;
    text += absl::StrReplaceAll(std::string(pattern), {{"@", quoted(table.columns[column].name)}});
  }
  return text;
}

void RowTally::require(u64 expected) const {
  if (rows != expected || one_found_none) {
    throw RowRefused(RowRefused::Cause::missing, "a statement did not find its rows");
  }
}

Connect sql_connector(std::string_view url) {
  const std::string scheme = absl::AsciiStrToLower(std::string(url.substr(0, url.find(':') + 1)));
  if (scheme == "sqlite:") {
    return connect_sqlite;
  }
  if (scheme == "postgresql:" || scheme == "postgres:") {
    return connect_postgresql;
  }
  return scheme == "mysql:" || scheme == "mariadb:" ? connect_mysql : nullptr;
}

std::vector<size_t> updated_columns(const SqlTable& table) {
  std::vector<size_t> columns = table.all;
  std::erase_if(columns, [&](size_t column) { return table.in_key(column); });
  return columns.empty() ? table.all : columns;
}

std::string row_statement(const Dialect& dialect, const SqlTable& table, Action action,
                          const std::function<std::string(size_t)>& marker) {
  const std::span<const size_t> carried = table.columns_for(action);
  const auto pairs = [&](std::span<const size_t> columns, std::string_view separator) {
    std::string text;
    for (const size_t column : columns) {
      text += text.empty() ? "" : separator;
      text += action == Action::insert ? "" : dialect.quoted(table.columns[column].name) + " = ";
      text += marker(action == Action::remove ? std::ranges::find(carried, column) - carried.begin()
                                              : column);
    }
    return text;
  };
  const std::string name = dialect.quoted(table.name);
  if (action == Action::insert) {
    return fmt::format("INSERT INTO {} ({}) {}VALUES ({})", name, dialect.list(table, carried),
                       dialect.product == Product::postgresql ? "OVERRIDING SYSTEM VALUE " : "",
                       pairs(carried, ", "));
  }
  const std::string where = table.key.empty() ? "" : " WHERE " + pairs(table.key, " AND ");
  if (action == Action::update) {
    return fmt::format("UPDATE {} SET {}{}", name, pairs(updated_columns(table), ", "), where);
  }
  return fmt::format("DELETE FROM {}{}", name, where);
}

std::pair<u32, u32> type_arguments(std::string_view type) {
  std::pair<u32, u32> numbers;
  for (auto [opener, number] : {std::pair{'(', &numbers.first}, {',', &numbers.second}}) {
    if (const size_t at = type.find(opener); at != std::string_view::npos) {
      std::from_chars(type.data() + at + 1, type.data() + type.size(), *number);
    }
  }
  return numbers;
}

}  // namespace trnkit
