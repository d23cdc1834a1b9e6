#include "apply/encoders/schema_json.hpp"

#include <algorithm>

#include "apply/columns.hpp"
#include "apply/encoders/encoder.hpp"
#include "apply/encoders/json_row.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {
namespace {

std::string optional_member(std::string_view key, std::string_view text) {
  return text.empty() ? "" : fmt::format(R"(,"{}":{})", key, json_string(text));
}

std::string column_json(const Column& column) {
  const NeutralType neutral = neutral_type(column.type);
  std::string text =
      fmt::format(R"({{"name":{},"type":"{}","neutral_type":"{}","dms_type":"{}","nullable":{})",
                  json_string(column.name), to_string(column.type), to_string(neutral),
                  neutral.dms_name, column.nullable);
  text += optional_member("alias", column.alias);
  text += optional_member("default_expression", column.default_expression);
  for (const auto& [key, set] : {std::pair{"identity", column.identity},
                                 {"computed", column.computed},
                                 {"generated", column.generated},
                                 {"masked", column.masked},
                                 {"encrypted", column.encrypted}}) {
    text += set ? fmt::format(R"(,"{}":true)", key) : "";
  }
  return text + "}";
}

std::string column_change_json(const ColumnChange& change, SridChoice srid) {
  using enum ColumnChange::Action;
  static constexpr const char* kActions[] = {"add", "drop", "rename", "alter"};
  const Column& column = change.action == drop ? *change.before : *change.after;
  std::string text = fmt::format(R"({{"action":"{}","name":{},"type":"{}")",
                                 kActions[static_cast<size_t>(change.action)],
                                 json_string(column.name), to_string(column.type));
  if (change.action == add && column.stored_default) {
    text += R"(,"default":)" + native_json_value(column.type, *column.stored_default, srid);
  } else if (change.action == rename) {
    text += optional_member("previous_name", change.before->name);
  } else if (change.action == alter) {
    text += optional_member("previous_type", to_string(change.before->type));
  }
  return text + "}";
}

}  // namespace

std::string key_names_json(const Table& table) {
  return json_array(table.key,
                    [&](size_t column) { return json_string(table.columns[column].name); });
}

std::string table_json(const Table& table) {
  return fmt::format(R"({{"schema":{},"table":{},"key":{},"columns":{},"unstored":{}{}}})",
                     json_string(table.schema), json_string(table.name), key_names_json(table),
                     json_array(table.columns, column_json),
                     json_array(table.unstored, column_json),
                     optional_member("unsupported", table.unsupported));
}

std::vector<ColumnChange> column_changes(const SchemaChange& change) {
  using enum ColumnChange::Action;
  std::vector<ColumnChange> changes;
  if (change.before == nullptr || change.after == nullptr) {
    return changes;
  }
  for (const Column& before : change.before->columns) {
    if (column_with_id(*change.after, before.id) == nullptr) {
      changes.push_back({drop, &before, nullptr});
    }
  }
  for (const Column& after : change.after->columns) {
    const Column* before = column_with_id(*change.before, after.id);
    if (before == nullptr) {
      changes.push_back({add, nullptr, &after});
      continue;
    }
    if (before->name != after.name) {
      changes.push_back({rename, before, &after});
    }
    if (before->type != after.type || before->nullable != after.nullable) {
      changes.push_back({alter, before, &after});
    }
  }
  return changes;
}

bool renames_table(const SchemaChange& change) {
  return change.before != nullptr && change.after != nullptr &&
         (change.before->schema != change.after->schema ||
          change.before->name != change.after->name);
}

std::string ddl_json(const SchemaChange& change, SridChoice srid) {
  if (change.after == nullptr) {
    return R"({"action":"drop"})";
  }
  if (change.before == nullptr) {
    return fmt::format(R"({{"action":"create","definition":{}}})", table_json(*change.after));
  }
  std::string text = R"({"action":"alter")";
  if (renames_table(change)) {
    text = fmt::format(R"({{"action":"rename","previous_schema":{},"previous_table":{})",
                       json_string(change.before->schema), json_string(change.before->name));
  }
  const auto render = [srid](const ColumnChange& column) {
    return column_change_json(column, srid);
  };
  return fmt::format(R"({},"columns":{},"definition":{}}})", text,
                     json_array(column_changes(change), render), table_json(*change.after));
}

}  // namespace trnkit
