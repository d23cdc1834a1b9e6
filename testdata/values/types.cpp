#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/error.hpp"
#include "testdata/values/encode.hpp"

namespace trnkit::testdata {
namespace {

struct NamedType {
  std::string_view name;
  ColumnType type;
};

constexpr i16 kUnbounded = ColumnType::kMax;
constexpr NamedType kNamedTypes[] = {
    {"bit", {SqlType::bit, 1, 1}},
    {"tinyint", {SqlType::tinyint, 1, 3}},
    {"smallint", {SqlType::smallint, 2, 5}},
    {"int", {SqlType::integer, 4, 10}},
    {"bigint", {SqlType::bigint, 8, 19}},
    {"decimal", {SqlType::decimal}},
    {"numeric", {SqlType::numeric}},
    {"money", {SqlType::money, 8, 19, 4}},
    {"smallmoney", {SqlType::smallmoney, 4, 10, 4}},
    {"real", {SqlType::real, 4, 24}},
    {"float", {SqlType::double_precision, 8, 53}},
    {"date", {SqlType::date, 3, 10}},
    {"time", {SqlType::time, 0, 8}},
    {"datetime2", {SqlType::datetime2, 3, 19}},
    {"datetimeoffset", {SqlType::datetimeoffset, 5, 26}},
    {"smalldatetime", {SqlType::smalldatetime, 4, 16}},
    {"datetime", {SqlType::datetime, 8, 23, 3}},
    {"char", {SqlType::character, 1}},
    {"varchar", {SqlType::varchar, 1}},
    {"nchar", {SqlType::nchar, 2}},
    {"nvarchar", {SqlType::nvarchar, 2}},
    {"binary", {SqlType::binary, 1}},
    {"varbinary", {SqlType::varbinary, 1}},
    {"text", {SqlType::text, 16}},
    {"ntext", {SqlType::ntext, 16}},
    {"image", {SqlType::image, 16}},
    {"uniqueidentifier", {SqlType::uniqueidentifier, 16}},
    {"rowversion", {SqlType::rowversion, 8}},
    {"sql_variant", {SqlType::sql_variant, 8016}},
    {"xml", {SqlType::xml, kUnbounded}},
    {"hierarchyid", {SqlType::hierarchyid, 892}},
    {"geometry", {SqlType::geometry, kUnbounded}},
    {"geography", {SqlType::geography, kUnbounded}},
    {"vector", {SqlType::vector}},
};

// Their values are any bytes, and the catalog does not list them. "clr" is a user's own type.
constexpr NamedType kOpaqueTypes[] = {{"json", {SqlType::json, kUnbounded}},
                                      {"clr", {SqlType::clr, kUnbounded}}};

// `type` comes from kNamedTypes, where a length is that of one character or of the date part.
void apply_arguments(ColumnType& type, std::optional<int> first, int second) {
  if (is_decimal(type)) {
    type.precision = first.value_or(18);
    type.scale = second;
    type.length = type.precision <= 9    ? 5
                  : type.precision <= 19 ? 9
                  : type.precision <= 28 ? 13
                                         : 17;
  } else if (type.id == SqlType::time || type.id == SqlType::datetime2 ||
             type.id == SqlType::datetimeoffset) {
    type.scale = first.value_or(7);
    type.length += type.scale <= 2 ? 3 : type.scale <= 4 ? 4 : 5;
    type.precision += type.scale == 0 ? 0 : type.scale + 1;
  } else if (type.id == SqlType::vector) {
    type.length = 8 + 4 * first.value_or(1);
  } else if (first) {
    type.length = *first == kUnbounded ? kUnbounded : type.length * *first;
  }
}

}  // namespace

ColumnType parse_type(std::string_view spelling, u32 collation) {
  const std::vector<std::string> words =
      absl::StrSplit(std::string(spelling), absl::ByAnyChar("(), "), absl::SkipEmpty());
  if (const auto* opaque = std::ranges::find(kOpaqueTypes, words.at(0), &NamedType::name);
      opaque != std::end(kOpaqueTypes)) {
    return opaque->type;
  }
  const auto* named = std::ranges::find(kNamedTypes, words.at(0), &NamedType::name);
  if (named == std::end(kNamedTypes)) {
    throw Error("the generator has no type {}", spelling);
  }
  std::vector<int> arguments;
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "collate") {
      collation = std::stoul(words.at(++i));
    } else {
      arguments.push_back(words[i] == "max" ? kUnbounded : std::stoi(words[i]));
    }
  }
  ColumnType type = named->type;
  apply_arguments(type, arguments.empty() ? std::nullopt : std::optional(arguments[0]),
                  arguments.size() > 1 ? arguments[1] : 0);
  type.collation = is_narrow_text(type) || is_wide_text(type) ? collation : 0;
  return type;
}

std::vector<std::string> type_names() {
  std::vector<std::string> names;
  for (const NamedType& named : kNamedTypes) {
    names.emplace_back(named.name);
  }
  return names;
}

bool is_narrow_text(const ColumnType& type) {
  return type.id == SqlType::character || type.id == SqlType::varchar || type.id == SqlType::text;
}

bool is_wide_text(const ColumnType& type) {
  return type.id == SqlType::nchar || type.id == SqlType::nvarchar || type.id == SqlType::ntext;
}

bool is_decimal(const ColumnType& type) {
  return type.id == SqlType::decimal || type.id == SqlType::numeric;
}

bool has_text_pointer(const ColumnType& type) {
  return type.id == SqlType::text || type.id == SqlType::ntext || type.id == SqlType::image;
}

u8 storage_type(const ColumnType& type) {
  const SqlType stored = type.id == SqlType::vector        ? SqlType::varbinary
                         : type.id >= SqlType::hierarchyid ? SqlType::clr
                                                           : type.id;
  return static_cast<u8>(stored);
}

}  // namespace trnkit::testdata
