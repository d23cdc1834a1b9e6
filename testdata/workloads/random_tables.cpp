#include "testdata/workloads/random_tables.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace trnkit::testdata {
namespace {

constexpr u64 kIdRange = 100'000'007;
constexpr const char* kIndexTypes[] = {"smallint", "varchar(20)",      "date",   "decimal(9,2)",
                                       "nchar(4)", "uniqueidentifier", "tinyint"};
constexpr const char* kScalarTypes[] = {"bit",
                                        "bit",
                                        "tinyint",
                                        "smallint",
                                        "int",
                                        "int",
                                        "bigint",
                                        "decimal(9,2)",
                                        "decimal(19,0)",
                                        "numeric(28,28)",
                                        "decimal(38,10)",
                                        "money",
                                        "smallmoney",
                                        "real",
                                        "float",
                                        "date",
                                        "time(0)",
                                        "time(3)",
                                        "time(7)",
                                        "smalldatetime",
                                        "datetime",
                                        "datetime2(0)",
                                        "datetime2(4)",
                                        "datetime2(7)",
                                        "datetimeoffset(2)",
                                        "datetimeoffset(7)",
                                        "char(12)",
                                        "varchar(20)",
                                        "varchar(20)",
                                        "nchar(6)",
                                        "nvarchar(40)",
                                        "binary(5)",
                                        "varbinary(30)",
                                        "uniqueidentifier",
                                        "rowversion"};
constexpr const char* kLongTypes[] = {"varchar(300)", "nvarchar(200)", "varchar(700)"};
constexpr const char* kStructuredTypes[] = {"sql_variant", "hierarchyid", "vector(3)"};
constexpr const char* kOverflowTypes[] = {"varchar(8000)", "nvarchar(4000)", "varbinary(6000)"};
constexpr const char* kLargeTypes[] = {"varchar(max)", "nvarchar(max)", "varbinary(max)",
                                       "text",         "ntext",         "image",
                                       "xml",          "geometry",      "geography"};
constexpr u32 kCollations[] = {kLatin1Collation,   kLatin1Collation,  kPolishCollation,
                               kCyrillicCollation, kChineseCollation, kUtf8Collation};

}  // namespace

std::vector<std::string> random_features() {
  return {"lob",           "partial-lob",   "overflow",        "structured",
          "heap",          "uniquifier",    "row-compression", "page-compression",
          "vardecimal",    "sparse",        "partitions",      "cdc",
          "truncate",      "bulk",          "create",          "drop",
          "rename",        "add-column",    "drop-column",     "alter-column",
          "rename-column", "rebuild",       "online-rebuild",  "redesign",
          "switch",        "abandoned-rows"};
}

bool can_lie_off_row(const ColumnDef& column) {
  const ColumnType type = parse_type(column.type);
  return type.length == ColumnType::kMax || has_text_pointer(type) || type.length > 1000;
}

RandomTables::RandomTables(Dice& dice, std::vector<std::string> without)
    : dice_(dice), without_(std::move(without)) {
  for (const std::string& feature : without_) {
    if (!std::ranges::contains(random_features(), feature)) {
      throw UsageError("the random workload has no feature \"{}\"", feature);
    }
  }
}

bool RandomTables::draws(std::string_view feature, u64 percent) {
  return dice_.percent(percent) && !std::ranges::contains(without_, feature);
}

ColumnDef RandomTables::column(bool may_be_large, bool may_be_sparse) {
  ColumnDef column{new_name("c"), dice_.pick(kScalarTypes), dice_.percent(75)};
  column.collation = dice_.pick(kCollations);
  if (may_be_large && draws("lob", 20)) {
    column.type = dice_.pick(kLargeTypes);
    column.collation = column.collation == kUtf8Collation ? kLatin1Collation : column.collation;
  } else if (may_be_large && draws("overflow", 20)) {
    column.type = dice_.pick(kOverflowTypes);
  } else if (draws("structured", 8)) {
    column.type = dice_.pick(kStructuredTypes);
  } else if (may_be_sparse && dice_.percent(50)) {
    column.sparse = column.nullable = true;
  }
  return column;
}

RowCompression RandomTables::compression(const TableDef& table) {
  if (table.vardecimal || std::ranges::any_of(table.columns, &ColumnDef::sparse)) {
    return RowCompression::none;
  }
  return draws("page-compression", 25)  ? RowCompression::page
         : draws("row-compression", 25) ? RowCompression::row
                                        : RowCompression::none;
}

TableDef RandomTables::table() {
  TableDef table{.name = new_name(dice_.percent(70) ? "dbo.t" : "other.t"),
                 .columns = {{"id", dice_.percent(50) ? "int" : "bigint", false},
                             {"k", dice_.pick(kIndexTypes), dice_.percent(50)},
                             {"x", dice_.pick(kIndexTypes)}}};
  const bool wide = dice_.percent(8);
  const bool large = !wide && dice_.percent(45);
  const bool sparse = draws("sparse", 15);
  for (u64 count = wide ? 28 + dice_.below(120) : dice_.below(9); count != 0; --count) {
    table.columns.push_back(column(large, sparse));
  }
  if (dice_.percent(70)) {
    table.columns.push_back({new_name("c"), dice_.pick(kLongTypes)});
  }
  const std::vector<std::string> keys[] = {{"id"}, {"id"}, {"id"}, {"k", "id"}};
  table.key = dice_.pick(keys);
  table.columns[1].nullable &= table.key.size() == 1;
  table.heap = draws("heap", 25);
  if (!table.heap && draws("uniquifier", 20)) {
    table.clustered_on = {"x"};
  }
  if ((table.heap || !table.clustered_on.empty()) && dice_.percent(50)) {
    table.key.clear();
  }
  if (dice_.percent(35)) {
    table.indexes.push_back({"IX", {"x"}});
  }
  table.vardecimal = !sparse && draws("vardecimal", 10);
  table.compression = compression(table);
  table.cdc = draws("cdc", 12);
  if (draws("partitions", 20)) {
    table.partition_boundaries = {kIdRange / 3, kIdRange / 3 * 2};
  }
  return table;
}

ColumnDef RandomTables::added_column(const TableDef& table) {
  ColumnDef added = column(true, std::ranges::any_of(table.columns, &ColumnDef::sparse));
  const bool takes_default = !added.sparse && !can_lie_off_row(added) &&
                             added.type != "rowversion" &&
                             !std::ranges::contains(kStructuredTypes, added.type);
  added.nullable |= !takes_default;
  if (!added.nullable) {
    added.fill = value(added);
  }
  return added;
}

Datum RandomTables::value(const ColumnDef& column) {
  const bool is_null = column.nullable && dice_.percent(column.sparse ? 60 : 15);
  return is_null ? Datum() : random_value(dice_, parse_type(column.type, column.collation));
}

Row RandomTables::row(const TableDef& table) {
  ++ids_;
  Row row{ids_ * 61'803'399 % kIdRange};
  for (size_t i = 1; i < table.columns.size(); ++i) {
    row.push_back(value(table.columns[i]));
  }
  return row;
}

}  // namespace trnkit::testdata
