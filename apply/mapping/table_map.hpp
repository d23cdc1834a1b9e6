// What the rules make of one version of one table, and of its rows.
#pragma once

#include "apply/mapping/expression.hpp"
#include "apply/mapping/plain_value.hpp"
#include "apply/mapping/rules.hpp"

namespace trnkit {

struct MappingOptions {
  std::string rules;          // the text of a table-mappings file, or nothing
  std::string target_schema;  // for every table that no rule puts elsewhere
  bool without_large_columns = false;
};

class TableMap {
 public:
  // Throws UsageError if a rule does not fit the table.
  TableMap(const MappingRules& rules, const MappingOptions& options, Table source);
  TableMap(const TableMap&) = delete;

  const Table& source() const { return source_; }
  const Table& mapped() const { return mapped_; }

  bool filters() const { return !alternatives_.empty(); }
  bool passes(std::span<const Cell> cells) const;

  // Null if rows keep their bytes. Else the layout of the cells that attach() appends.
  const RowLayout* layout() const { return layout_.get(); }
  void attach(Buffer& out, std::span<const Cell> cells, const Change& change,
              const Commit& commit) const;

  // Whether rows that were mapped by `earlier` are what this would give, but for the ALTER between.
  bool continues(const TableMap& earlier) const;

 private:
  struct Bounds {
    Condition::Test test;
    std::optional<Comparable> least;
    std::optional<Comparable> most;

    bool hold_for(const std::optional<Comparable>& value) const;
  };
  struct ColumnFilter {
    size_t column;
    std::vector<Bounds> conditions;
  };
  struct Origin {
    size_t column = 0;
    std::unique_ptr<Expression> expression;
  };
  using Rules = std::vector<const TransformationRule*>;

  size_t column_named(const std::string& name, const std::string& where) const;
  void read_filters(const SelectionRule& rule);
  void map_column(const Rules& rules, const MappingOptions& options, size_t place);
  void add_column(const TransformationRule& rule);
  void map_keys(const Rules& rules);
  std::optional<size_t> place_of(size_t source_column) const;
  void append_converted(Buffer& out, size_t place, std::string_view text) const;
  void convert(Buffer& out, size_t place, ByteView bytes) const;

  Table source_;
  Table mapped_;
  std::vector<std::vector<ColumnFilter>> alternatives_;  // a row must pass all of any one
  std::vector<Origin> origins_;                          // of each mapped column
  std::unique_ptr<RowLayout> layout_;
  std::string row_rules_;  // the text of those that decide which rows there are, and their values
};

}  // namespace trnkit
