// One version of a user table's schema. Versions never change once they are handed out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/ids.hpp"
#include "logparse/rows/column_type.hpp"

namespace trnkit {

struct Column {
  std::string name;
  i32 id = 0;  // stays the same through renames and ALTERs
  ColumnType type;
  std::string alias;  // the name of its alias or CLR type, if it has one
  bool nullable = true;
  bool identity = false;
  bool computed = false;
  bool generated = false;          // a temporal table's period column
  bool masked = false;             // read unmasked
  bool encrypted = false;          // Always Encrypted: the type is varbinary, the value ciphertext
  std::string default_expression;  // T-SQL

  // What rows that are older than the column hold in it, in the type's plain encoding.
  std::optional<std::string> stored_default;

  friend bool operator==(const Column&, const Column&) = default;
};

struct Index {
  struct Part {
    size_t column = 0;  // in Table::columns
    bool descending = false;

    friend bool operator==(const Part&, const Part&) = default;
  };

  std::string name;
  std::vector<Part> parts;
  bool primary = false;
  bool unique = false;
  bool clustered = false;
  bool filtered = false;

  friend bool operator==(const Index&, const Index&) = default;
};

struct ForeignKey {
  enum class Action : u8 { none, cascade, set_null, set_default };

  std::string name;
  std::vector<std::string> columns;

  // These names are as of this version of the key's own table. Renaming the other table or its
  // columns makes no new version, so match by the ids below.
  std::string referenced_schema;
  std::string referenced_table;
  std::vector<std::string> referenced_columns;

  Action on_delete = Action::none;
  Action on_update = Action::none;
  ObjectId referenced_id{};
  std::vector<i32> referenced_column_ids;

  friend bool operator==(const ForeignKey&, const ForeignKey&) = default;
};

struct Table {
  ObjectId id{};
  std::string schema;
  std::string name;
  std::vector<Column> columns;   // those with stored values, in declared order
  std::vector<Column> unstored;  // computed columns that are not persisted, and column sets
  std::vector<size_t> key;       // the primary key, as places in `columns`; empty without one
  std::vector<Index> indexes;    // enabled B-tree indexes on stored columns
  std::vector<ForeignKey> foreign_keys;
  std::string unsupported;  // why its rows cannot be decoded; empty if they can

  std::string qualified_name() const { return schema + "." + name; }

  friend bool operator==(const Table&, const Table&) = default;
};

// What a ddl event did to a table.
struct SchemaChange {
  const Table* before = nullptr;  // null for CREATE
  const Table* after = nullptr;   // null for DROP; match its columns to the old ones by id
};

}  // namespace trnkit
