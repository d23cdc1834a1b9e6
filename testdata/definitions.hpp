// What a script says about its server, tables and values.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace trnkit::testdata {

// One value, spelled as events spell it but without quotes: "12.50", "2026-03-14T09:26:53.590",
// "SRID=4326;POINT (-122.35 47.65)". Binary values are their raw bytes, char and binary values
// are padded for you, and a sql_variant is its type, a colon and its value: "int:5".
struct Datum {
  Datum() = default;
  Datum(std::nullptr_t) {}
  Datum(const char* value) : text(value), is_null(false) {}
  Datum(std::string value) : text(std::move(value)), is_null(false) {}
  Datum(bool value) : Datum(value ? "true" : "false") {}
  template <std::integral T>
  Datum(T value) : Datum(std::to_string(value)) {}

  std::string text;
  bool is_null = true;

  friend bool operator==(const Datum&, const Datum&) = default;
};

// A value for each stored column, in declared order.
using Row = std::vector<Datum>;

inline constexpr u32 kLatin1Collation = 0x3400d008;  // SQL_Latin1_General_CP1_CI_AS
inline constexpr u32 kPolishCollation = 0xd013;
inline constexpr u32 kCyrillicCollation = 0xd015;
inline constexpr u32 kChineseCollation = 0xd024;
inline constexpr u32 kUtf8Collation = 0x4d188;

struct ColumnDef {
  std::string name;
  std::string type;  // as in T-SQL: "decimal(9,2)", "nvarchar(max)"
  bool nullable = true;
  bool identity = false;
  bool sparse = false;
  u32 collation = kLatin1Collation;
  bool masked = false;
  bool encrypted = false;   // Always Encrypted; its type must be varbinary
  bool filestream = false;  // only the catalog says so
  Datum fill;               // for an added column: what the rows that exist get
  std::string alias;  // the name of an alias type, of this column alone, that stands for `type`
};

struct IndexDef {
  std::string name;
  std::vector<std::string> columns;
  bool unique = false;
};

enum class RowCompression : u8 { none, row, page };

struct TableDef {
  std::string name;  // "sales.Orders"; the schema is created if need be, and defaults to dbo
  std::vector<ColumnDef> columns;
  std::vector<std::string> key;  // the primary key, clustered unless one of the next two is set
  bool heap = false;             // implied without `key` and `clustered_on`
  std::vector<std::string> clustered_on;  // a clustered index that is not unique
  std::vector<IndexDef> indexes;
  RowCompression compression = RowCompression::none;
  bool vardecimal = false;
  bool cdc = false;
  bool columnstore = false;  // only the catalog says so, of this and the next
  bool memory_optimized = false;

  // The first value of each partition but the first. They divide the first column, an integer.
  std::vector<i64> partition_boundaries;

  // Without this the table takes no memory, but allows no DDL, and only the operations of
  // Transaction that are given the old row.
  bool remember_rows = true;
};

enum class BackupCodec : u8 { none, xpress, zstd };

struct ServerOptions {
  std::string database = "sample";
  u64 seed = 1;              // of the GUIDs too: equal seeds give databases of one family
  int release = 2022;        // 2016, 2019, 2022 or 2025. Log blocks state UTC from 2019 on
  std::string zone = "UTC";  // an IANA name
  std::string start = "2026-03-14T09:00:00Z";

  unsigned stripes = 1;
  BackupCodec codec = BackupCodec::none;

  unsigned data_files = 1;
  unsigned log_files = 1;
  u32 vlf_size = 4 << 20;  // a multiple of 64 KB, from 256 KB
  u32 sector_size = 512;   // or 4096
  u32 extent_gap = 0;      // free extents left after each one in use, to reach far pages cheaply
  bool mixed_extents = false;   // a table's first eight pages are allocated singly
  bool keep_whole_log = false;  // never reuse a VLF, so that an .ldf reaches back to the start

  bool splits_copy_block = false;  // the new half of a page-compressed page starts out with a block

  bool row_versioning = false;        // rows carry version tags
  bool accelerated_recovery = false;  // so too, and simple rollbacks leave their rows in place

  // Whether to write expected.jsonl: the events of all commits since the first full backup.
  bool write_expected = true;
};

}  // namespace trnkit::testdata
