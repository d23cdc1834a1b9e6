#include "apply/sql/table_plan.hpp"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <unicode/unistr.h>

#include "apply/ledger.hpp"

namespace trnkit {
namespace {

// MySQL's names hold nothing beyond the basic plane and cannot end in a space.
std::string legal_name(const Dialect& dialect, std::string name) {
  const bool mysql = dialect.product == Product::mysql;
  std::ranges::replace(name, '\0', '_');
  for (size_t at = 0; mysql && at < name.size(); ++at) {
    if (static_cast<u8>(name[at]) >= 0xf0) {
      name.replace(at, 4, "_");
    }
  }
  if (name.empty() || (mysql && absl::ascii_isspace(name.back()))) {
    name += '_';
  }
  return name;
}

std::string fitted_name(const Dialect& dialect, const std::string& name) {
  const std::string legal = legal_name(dialect, name);
  const bool counts_characters = dialect.product == Product::mysql;
  const size_t length = std::ranges::count_if(
      legal, [&](char byte) { return !counts_characters || (byte & 0xc0) != 0x80; });
  return legal == name && length <= dialect.longest_name ? name : salted_name(dialect, name, name);
}

bool is_kept_for_sqlite(const Dialect& dialect, const std::string& name) {
  return dialect.product == Product::sqlite && absl::AsciiStrToLower(name).starts_with("sqlite_");
}

// In the name of a table's file, MySQL spells a Latin, Greek, Cyrillic or Armenian letter beyond
// ASCII in three bytes, and any other sign in five.
bool fits_mysql_file_name(const std::string& name) {
  constexpr size_t kLongestStem = 255 - std::string_view(".ibd").size();
  size_t length = 0;
  for (const u8 byte : ByteView(name)) {
    if (absl::ascii_isalnum(byte) || byte == '_') {
      ++length;
    } else if ((byte & 0xc0) != 0x80) {
      length += byte >= 0xc3 && byte <= 0xd5 ? 3 : 5;
    }
  }
  return length <= kLongestStem;
}

std::string without_case(const Dialect& dialect, const std::string& name) {
  std::string folded;
  if (dialect.product == Product::sqlite) {
    return absl::AsciiStrToLower(name);
  }
  return icu::UnicodeString::fromUTF8(name).foldCase().toUTF8String(folded);
}

void add_columns(SqlDatabase& database, SqlTable& table, size_t place, const ValueOptions& values) {
  const Column& source = table.source.columns[place];
  const NeutralType neutral = neutral_type(source.type);
  const MappedType mapped = database.map_type(neutral);
  const Product product = database.dialect().product;
  const bool shape = mapped.form == Form::ewkb || mapped.form == Form::mysql_shape;
  const SqlColumn main = {.name = source.name,
                          .type = mapped.type,
                          .form = mapped.form,
                          .source = place,
                          .source_id = source.id,
                          .source_type = source.type,
                          .nullable = source.nullable || shape || product == Product::sqlite,
                          .identity = source.identity && neutral.kind >= Neutral::uint8 &&
                                      neutral.kind <= Neutral::int64,
                          .refuses_nul = product == Product::postgresql};
  table.columns.push_back(main);

  const auto add_companion = [&](const char* suffix, Form form, const NeutralType& type) {
    const MappedType its = database.map_type(type);
    SqlColumn& column = table.columns.emplace_back(main);
    column.name += suffix;
    column.type = its.type;
    column.form = form;
    column.inner = shape ? mapped.form : its.form;
    column.companion = true;
  };
  const bool cuts_times = !values.round_times && mapped.form != Form::iso_time;
  if (cuts_times && neutral.kind != Neutral::decimal && neutral.scale == 7) {
    add_companion("_100ns", Form::seventh_digit, {.kind = Neutral::int16});
  }
  if (cuts_times && neutral.kind == Neutral::timestamp_offset) {
    add_companion("_offset", Form::zone_offset, {.kind = Neutral::int16});
  }
  if (shape) {
    add_companion("_ewkt", Form::spare_shape, {.kind = Neutral::string});
  }
  if (neutral.kind == Neutral::variant) {
    add_companion("_type", Form::variant_type, {.kind = Neutral::string, .length = 32});
  }
}

// The source's own columns choose before companions, and older ones before newer.
void name_columns(const Dialect& dialect, SqlTable& table) {
  std::vector<size_t> order = table.all;
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return std::pair(table.columns[i].companion, table.columns[i].source_id);
  });
  std::set<std::string> taken(dialect.reserved_columns.begin(), dialect.reserved_columns.end());
  for (const size_t i : order) {
    std::string& name = table.columns[i].name;
    const std::string wanted = name;
    name = fitted_name(dialect, wanted);
    while (!taken.insert(folded_column(dialect, name)).second) {
      name = salted_name(dialect, wanted, name);
    }
    if (name != wanted) {
      table.omissions.push_back(fmt::format("column {} is named {}", wanted, name));
    }
  }
}

void add_index(const Dialect& dialect, SqlTable& table, const Index& source) {
  SqlIndex& index = table.indexes.emplace_back();
  // Index names are private to a table in SQL Server, and shared in most targets.
  index.name = salted_name(dialect, source.name, entry_name(source.name, table.source.id));
  index.primary = source.primary;
  index.unique = source.primary || (source.unique && !source.filtered);
  for (const Index::Part& part : source.parts) {
    for (const size_t i : table.all) {
      if (table.columns[i].source == part.column && table.columns[i].form != Form::zone_offset) {
        index.parts.push_back({.column = i, .descending = part.descending && !source.primary});
      }
    }
  }
  if (source.filtered) {
    table.omissions.push_back(fmt::format("index {} loses its filter{}", source.name,
                                          source.unique ? ", and is not unique" : ""));
  }
}

Index index_on(std::string name, const std::vector<size_t>& columns, bool primary) {
  Index index = {.name = std::move(name), .primary = primary};
  for (const size_t column : columns) {
    index.parts.push_back({.column = column});
  }
  return index;
}

// Without a key, each delete would scan the table. PostgreSQL takes a whole batch in one scan.
std::vector<size_t> lookup_columns(const Table& table) {
  constexpr size_t kMostColumns = 4;
  std::vector<size_t> columns;
  for (size_t i = 0; i < table.columns.size() && columns.size() < kMostColumns; ++i) {
    const ColumnType& type = table.columns[i].type;
    if (!is_large(type) && type.id != SqlType::bit && type.id != SqlType::sql_variant) {
      columns.push_back(i);
    }
  }
  return columns;
}

void add_indexes(const Dialect& dialect, SqlTable& table) {
  const Table& source = table.source;
  if (!source.key.empty()) {
    add_index(dialect, table, index_on("pk", source.key, true));
  }
  for (const Index& index : source.indexes) {
    if (!index.primary && !index.parts.empty()) {
      add_index(dialect, table, index);
    }
  }
  const std::vector<size_t> lookup = lookup_columns(source);
  if (table.key.empty() && !lookup.empty() && dialect.product != Product::postgresql) {
    add_index(dialect, table, index_on("trnkit_lookup", lookup, false));
  }
}

}  // namespace

std::string salted_name(const Dialect& dialect, const std::string& name, std::string_view salt) {
  const std::string suffix = "_" + fingerprint(salt).substr(8);
  const std::string legal = legal_name(dialect, name);
  size_t keep = std::min(legal.size(), dialect.longest_name - suffix.size());
  while (keep < legal.size() && (legal[keep] & 0xc0) == 0x80) {
    --keep;
  }
  return (is_kept_for_sqlite(dialect, name) ? "_" : "") + legal.substr(0, keep) + suffix;
}

TableName wanted_name(const Dialect& dialect, const std::string& schema, const std::string& name) {
  if (dialect.has_schemas()) {
    return {fitted_name(dialect, schema.starts_with("pg_") ? "_" + schema : schema),
            fitted_name(dialect, name)};
  }
  const std::string full =
      schema == "dbo" || schema == dialect.database ? name : schema + "." + name;
  const bool unusable = is_kept_for_sqlite(dialect, full) ||
                        (dialect.product == Product::mysql && !fits_mysql_file_name(full));
  return {"", unusable ? salted_name(dialect, full, full) : fitted_name(dialect, full)};
}

std::string folded_column(const Dialect& dialect, const std::string& name) {
  return dialect.product == Product::postgresql ? name : without_case(dialect, name);
}

TableName folded_table(const Dialect& dialect, const TableName& table) {
  return {table.schema,
          dialect.tables_ignore_case ? without_case(dialect, table.name) : table.name};
}

SqlTable plan_table(SqlDatabase& database, const Table& source, const TableName& name,
                    const ValueOptions& values) {
  SqlTable table = {.source = source, .name = name};
  if (source.columns.empty()) {
    throw UsageError("{} has no column to copy; leave the table out", source.qualified_name());
  }
  for (size_t i = 0; i < source.columns.size(); ++i) {
    add_columns(database, table, i, values);
  }
  table.number_columns();
  name_columns(database.dialect(), table);
  add_indexes(database.dialect(), table);
  database.fit(table);
  return table;
}

SqlTable bind_table(SqlDatabase& database, const Table& source, const TableName& name,
                    const ValueOptions& values) {
  const std::optional<FoundTable> found = database.inspect(name);
  if (!found) {
    throw Error("the target has no table {}", name.text());
  }
  std::map<std::string, const FoundColumn*> by_name;
  for (const FoundColumn& column : found->columns) {
    by_name[folded_column(database.dialect(), column.name)] = &column;
  }
  SqlTable table = plan_table(database, source, name, {});
  std::set<std::string> unwritten;
  SqlColumn* main = nullptr;
  for (SqlColumn& column : table.columns) {
    main = column.companion ? main : &column;
    const auto match = by_name.find(folded_column(database.dialect(), column.name));
    if (match != by_name.end() && !match->second->generated) {
      database.adapt(column, *match->second);
      continue;
    }
    unwritten.insert(column.name);
    if (!column.companion && match == by_name.end()) {
      throw Error("the target's table {} has no column {}; add it, or use --prepare drop",
                  name.text(), column.name);
    }
    if (column.is_time_companion() && values.round_times) {
      main->rounds |= column.form == Form::seventh_digit;
    } else if (column.companion &&
               (column.form != Form::spare_shape || main->form == column.inner)) {
      table.absent.push_back(column);
    }
  }
  table.keep_columns([&](const SqlColumn& column) { return !unwritten.contains(column.name); });
  return table;
}

}  // namespace trnkit
