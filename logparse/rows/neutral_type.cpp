#include "logparse/rows/neutral_type.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "logparse/rows/code_page.hpp"

namespace trnkit {
namespace {

// What a type's declaration adds to its name.
enum class Arguments : u8 { none, length, fixed_length, precision_and_scale, scale, dimensions };

struct TypeFacts {
  SqlType id;
  std::string_view name;
  Neutral neutral;
  std::string_view dms_name;
  u8 width = 0;  // without the part that the arguments decide
  Arguments arguments = Arguments::none;
  std::string_view dms_name_of_max;
  u8 precision = 0;
  u8 scale = 0;
};

const TypeFacts& facts_of(SqlType id) {
  using S = SqlType;
  using N = Neutral;
  using enum Arguments;
  static constexpr auto kTypes = std::to_array<TypeFacts>({
      {S::bit, "bit", N::boolean, "BOOLEAN", 1},
      {S::tinyint, "tinyint", N::uint8, "UINT1", 1},
      {S::smallint, "smallint", N::int16, "INT2", 2},
      {S::integer, "int", N::int32, "INT4", 4},
      {S::bigint, "bigint", N::int64, "INT8", 8},
      {S::decimal, "decimal", N::decimal, "NUMERIC", 1, precision_and_scale},
      {S::numeric, "numeric", N::decimal, "NUMERIC", 1, precision_and_scale},
      {S::money, "money", N::decimal, "NUMERIC", 8, none, "", 19, 4},
      {S::smallmoney, "smallmoney", N::decimal, "NUMERIC", 4, none, "", 10, 4},
      {S::real, "real", N::float32, "REAL4", 4},
      {S::double_precision, "float", N::float64, "REAL8", 8},
      {S::date, "date", N::date, "DATE", 3},
      {S::time, "time", N::time, "TIME", 0, scale},
      {S::smalldatetime, "smalldatetime", N::timestamp, "DATETIME", 4},
      {S::datetime, "datetime", N::timestamp, "DATETIME", 8, none, "", 0, 3},
      {S::datetime2, "datetime2", N::timestamp, "DATETIME", 3, scale},
      {S::datetimeoffset, "datetimeoffset", N::timestamp_offset, "WSTRING", 5, scale},
      {S::character, "char", N::string, "STRING", 0, fixed_length},
      {S::varchar, "varchar", N::string, "STRING", 0, length, "CLOB"},
      {S::text, "text", N::string, "CLOB"},
      {S::nchar, "nchar", N::string, "WSTRING", 0, fixed_length},
      {S::nvarchar, "nvarchar", N::string, "WSTRING", 0, length, "NCLOB"},
      {S::ntext, "ntext", N::string, "NCLOB"},
      {S::binary, "binary", N::binary, "BYTES", 0, fixed_length},
      {S::varbinary, "varbinary", N::binary, "BYTES", 0, length, "BLOB"},
      {S::image, "image", N::binary, "BLOB"},
      {S::rowversion, "rowversion", N::binary, "BYTES", 8},
      {S::uniqueidentifier, "uniqueidentifier", N::uuid, "STRING", 16},
      {S::xml, "xml", N::xml, "NCLOB"},
      {S::hierarchyid, "hierarchyid", N::hierarchy, "WSTRING"},
      {S::geometry, "geometry", N::geometry, "CLOB"},
      {S::geography, "geography", N::geography, "CLOB"},
      // DMS reads none of these four. The names are those of the types that can hold them.
      {S::sql_variant, "sql_variant", N::variant, "NCLOB"},
      {S::vector, "vector", N::vector, "CLOB", 0, dimensions},
      {S::json, "json", N::opaque, "BLOB"},
      {S::clr, "clr", N::opaque, "BLOB"},
      {S{}, "", N::opaque, "BLOB"},
  });
  // Decoders ask for each value of some types, so the search is done beforehand.
  static constexpr auto kPlaces = [] {
    std::array<u8, static_cast<size_t>(S::vector) + 1> places{};
    places.fill(kTypes.size() - 1);
    for (size_t i = 0; i < kTypes.size(); ++i) {
      places[static_cast<size_t>(kTypes[i].id)] = i;
    }
    return places;
  }();
  const auto number = static_cast<size_t>(id);
  return number < kPlaces.size() ? kTypes[kPlaces[number]] : kTypes.back();
}

u32 declared_length(const ColumnType& type) {
  constexpr int kVectorHeaderSize = 8;
  if (type.id == SqlType::vector) {
    // The catalog's scale is 1 for elements of float16.
    return std::max(type.length - kVectorHeaderSize, 0) / (type.scale == 1 ? 2 : 4);
  }
  return std::max<int>(type.length, 0) / (is_utf16(type) ? 2 : 1);
}

}  // namespace

std::string_view base_name(SqlType type) { return facts_of(type).name; }

size_t fixed_width(const ColumnType& type) {
  const TypeFacts& facts = facts_of(type.id);
  switch (facts.arguments) {
    case Arguments::fixed_length:
      return std::max<int>(type.length, 0);
    case Arguments::precision_and_scale:
      return facts.width +
             4 * (1 + (type.precision > 9) + (type.precision > 19) + (type.precision > 28));
    case Arguments::scale:
      return facts.width + 3 + (type.scale > 2) + (type.scale > 4);
    default:
      return facts.width;
  }
}

NeutralType neutral_type(const ColumnType& type) {
  const TypeFacts& facts = facts_of(type.id);
  NeutralType neutral{facts.neutral, 0, facts.precision, facts.scale, false, facts.dms_name};
  switch (facts.arguments) {
    case Arguments::none:
      neutral.padded = type.id == SqlType::rowversion;
      neutral.length = neutral.padded ? facts.width : 0;
      break;
    case Arguments::precision_and_scale:
      neutral.precision = type.precision;
      [[fallthrough]];
    case Arguments::scale:
      neutral.scale = type.scale;
      break;
    default:
      neutral.length = declared_length(type);
      neutral.padded = facts.arguments == Arguments::fixed_length;
  }
  if (facts.arguments == Arguments::length && type.length == ColumnType::kMax) {
    neutral.dms_name = facts.dms_name_of_max;
  }
  return neutral;
}

std::string to_string(const NeutralType& type) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"boolean",   "uint8",   "int16",  "int32", "int64",     "decimal",
       "float32",   "float64", "date",   "time",  "timestamp", "timestamp_offset",
       "string",    "binary",  "uuid",   "xml",   "hierarchy", "geometry",
       "geography", "variant", "vector", "opaque"});
  const std::string_view name = kNames[static_cast<size_t>(type.kind)];
  if (type.kind == Neutral::decimal) {
    return fmt::format("{}({},{})", name, type.precision, type.scale);
  }
  if (type.kind >= Neutral::time && type.kind <= Neutral::timestamp_offset) {
    return fmt::format("{}({})", name, type.scale);
  }
  return type.length == 0 ? std::string(name) : fmt::format("{}({})", name, type.length);
}

std::string to_string(const ColumnType& type) {
  const TypeFacts& facts = facts_of(type.id);
  switch (facts.arguments) {
    case Arguments::none:
      return facts.name.empty() ? fmt::format("type {}", static_cast<int>(type.id))
                                : std::string(facts.name);
    case Arguments::precision_and_scale:
      return fmt::format("{}({},{})", facts.name, type.precision, type.scale);
    case Arguments::scale:
      return fmt::format("{}({})", facts.name, type.scale);
    case Arguments::dimensions:
      return fmt::format("vector({}{})", declared_length(type), type.scale == 1 ? ",float16" : "");
    default:
      return type.length == ColumnType::kMax
                 ? fmt::format("{}(max)", facts.name)
                 : fmt::format("{}({})", facts.name, declared_length(type));
  }
}

bool is_large(const ColumnType& type) {
  using enum SqlType;
  switch (type.id) {
    case text:
    case ntext:
    case image:
    case xml:
    case json:
    case geometry:
    case geography:
      return true;
    case varchar:
    case nvarchar:
    case varbinary:
    case clr:
      return type.length == ColumnType::kMax;
    default:
      return false;
  }
}

std::string why_unsupported(const ColumnType& type) {
  constexpr int kMostPrecision = 38;
  constexpr int kMostTimeScale = 7;
  const TypeFacts& facts = facts_of(type.id);
  if (facts.name.empty()) {
    return fmt::format("type {} is unknown", static_cast<int>(type.id));
  }
  const bool bad_decimal = facts.arguments == Arguments::precision_and_scale &&
                           (type.precision > kMostPrecision || type.scale > type.precision);
  if (bad_decimal || (facts.arguments == Arguments::scale && type.scale > kMostTimeScale) ||
      (facts.arguments == Arguments::fixed_length && type.length <= 0)) {
    return fmt::format("{} is not a valid type", to_string(type));
  }
  if (facts.neutral == Neutral::string && !is_utf16(type) && code_page_of(type.collation) == 0) {
    return fmt::format("the code page of collation {:#x} is unknown", type.collation);
  }
  return {};
}

}  // namespace trnkit
