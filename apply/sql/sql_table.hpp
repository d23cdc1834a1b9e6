// How a source table lies in a SQL target.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "apply/row_key.hpp"
#include "logparse/catalog/table.hpp"

namespace trnkit {

struct TableName {
  std::string schema;  // empty where the connection's own is meant
  std::string name;

  std::string text() const { return schema.empty() ? name : schema + "." + name; }

  friend auto operator<=>(const TableName&, const TableName&) = default;
};

// How a value is written for the target.
enum class Form : u8 {
  // Text.
  text,    // as append_text spells it
  string,  // the same for text that people wrote, with replacements
  iso_time,
  micro_time,    // date, time or timestamp, in UTC and to the microsecond
  float_text,    // the shortest spelling of a double
  variant_type,  // a companion: the type inside a sql_variant
  spare_shape,   // a companion: EWKT of a shape that the main column cannot hold
  bytes,

  // A companion's number, in its `inner` form.
  seventh_digit,
  zone_offset,

  // SQLite's.
  native_integer,
  native_double,

  // PostgreSQL's binary forms.
  int8,
  int16,
  int32,
  int64,
  float32,
  float64,
  pg_numeric,
  pg_date,
  pg_time,
  pg_timestamp,
  uuid,
  ewkb,

  // MySQL's own: an SRID and two-dimensional WKB.
  mysql_shape,
};

struct SqlColumn {
  std::string name;
  std::string type;  // in the target's SQL
  Form form = Form::text;
  Form inner = Form::text;  // of a companion: its number's form, or its main column's
  size_t source = 0;        // in Table::columns
  i32 source_id = 0;
  ColumnType source_type;
  bool companion = false;
  bool nullable = true;
  bool identity = false;
  bool refuses_nul = false;
  bool rounds = false;  // to microseconds, for want of a companion

  // What a column that others made is like, where it differs.
  std::string found_type;
  u32 most_length = 0;                // characters, or bytes of binary values; 0 without a limit
  std::optional<u8> fraction_digits;  // of a text form; the target would round more in silence
  bool drops_spaces = false;          // at the end of a value

  bool is_time_companion() const {
    return form == Form::seventh_digit || form == Form::zone_offset;
  }
  bool holds_number() const;
  bool same_source(const SqlColumn& other) const {
    return source_id == other.source_id && companion == other.companion &&
           (!companion || form == other.form);
  }
};

struct SqlIndex {
  struct Part {
    size_t column = 0;  // in SqlTable::columns
    bool descending = false;
    u32 prefix = 0;  // MySQL indexes only so many characters of a long column
  };

  std::string name;
  std::vector<Part> parts;
  bool primary = false;
  bool unique = false;
};

enum class Action : u8 { insert, update, remove };

struct SqlTable {
  Table source;
  TableName name;
  std::vector<SqlColumn> columns;
  std::vector<size_t> all;  // 0, 1, 2...
  std::vector<size_t> key;  // what finds one row; empty if only all columns together do
  std::vector<SqlIndex> indexes;
  std::vector<std::string> omissions;  // sentences on what is not carried over

  // Companions that a table made by others lacks. A value that needs one cannot be stored.
  std::vector<SqlColumn> absent;
  bool unique_only_by_key = false;  // the target's one unique index is `key`

  // The columns that a row for this action carries.
  std::span<const size_t> columns_for(Action action) const {
    return action == Action::remove && !key.empty() ? key : all;
  }
  bool in_key(size_t column) const;

  // For one that covers only a part of what the source's does: rows that differ in the rest would
  // be refused.
  void give_up_uniqueness(SqlIndex& index);

  // Keeps the columns that `keep` accepts, and no index.
  template <class Predicate>
  void keep_columns(Predicate keep) {
    std::erase_if(columns, [&](const SqlColumn& column) { return !keep(column); });
    indexes.clear();
    number_columns();
  }

  // Derives `all` and `key` from `columns`.
  void number_columns();
};

}  // namespace trnkit
