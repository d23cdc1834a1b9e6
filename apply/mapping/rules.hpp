// The rules of a DMS table-mappings file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "logparse/catalog/table.hpp"

namespace trnkit {

// DMS's wildcards: % any run, _ one character, [_] itself, [xy] a set, [a-f] a range. Letter case
// is ignored, as SQL Server does by default.
bool matches_wildcard(std::string_view pattern, std::string_view name);

// The pattern that matches only this name.
std::string literal_pattern(std::string_view name);

struct Locator {
  std::string schema;
  std::string table = "%";
  std::string column = "%";
  std::string data_type;  // a DMS type, to which the column's must be equal

  bool matches(const std::string& schema_name, const std::string& table_name) const;
};

struct Condition {
  enum class Test : u8 { between, not_between, null, not_null };

  Test test = Test::between;
  std::optional<std::string> least;  // both included
  std::optional<std::string> most;
};

// A row passes if any condition holds.
struct Filter {
  std::string column;
  std::vector<Condition> conditions;
};

struct SelectionRule {
  std::string where;  // for messages
  std::string text;   // for telling whether it changed
  Locator locator;
  bool excludes = false;
  std::vector<Filter> filters;  // a row must pass all
};

struct TransformationRule {
  enum class Object : u8 { schema, table, column };
  enum class Verb : u8 {
    rename,
    replace_prefix,  // also adds and removes one
    replace_suffix,
    lowercase,
    uppercase,
    remove_column,
    include_column,
    add_column,
    change_type,
    define_key,
  };

  std::string where;
  std::string text;
  Locator locator;
  Object object = Object::table;
  Verb verb = Verb::rename;
  std::string value;
  std::string old_value;
  std::string expression;
  ColumnType type;
  std::vector<std::string> key;
};

struct MappingRules {
  std::vector<SelectionRule> selections;  // none selects every table
  std::vector<TransformationRule> transformations;
  std::vector<std::string> ignored;  // what means nothing offline
  std::string canonical;             // the file without its layout

  // Empty text gives no rules. Throws UsageError, also for a rule that we lack.
  static MappingRules parse(std::string_view text);
};

}  // namespace trnkit
