#include "apply/tsql/literal.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace trnkit::tsql {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr ColumnType kNarrow{SqlType::varchar, 100, 0, 0, 0x3400d008};
constexpr ColumnType kWide{SqlType::nvarchar, ColumnType::kMax};

std::string literal_of(const ColumnType& type, const std::string& bytes) {
  Buffer out;
  append_literal(out, type, bytes);
  return std::string(out.chars());
}

std::string equality_of(const ColumnType& type, const std::string& bytes, Match match) {
  Buffer out;
  append_equality(out, "[c]", type, bytes, match);
  return std::string(out.chars());
}

TEST(TsqlLiteral, NumbersAndTimesAreExact) {
  EXPECT_EQ(literal_of({SqlType::bigint, 8}, from_hex("0000000000000080")), "-9223372036854775808");
  EXPECT_EQ(literal_of({SqlType::money, 8}, from_hex("ffffffffffffffff")), "-0.0001");
  EXPECT_EQ(literal_of({SqlType::double_precision, 8}, from_hex("9a9999999999b93f")), "0.1e0");
  EXPECT_EQ(literal_of({SqlType::double_precision, 8}, from_hex("ffffffffffffef7f")),
            "1.7976931348623157e+308");
  EXPECT_EQ(literal_of({SqlType::real, 4}, from_hex("cdcccc3d")), "0.10000000149011612e0");
  EXPECT_EQ(literal_of({SqlType::datetime, 8}, from_hex("0200000001000000")),
            "'1900-01-02T00:00:00.007'");
  EXPECT_EQ(literal_of({SqlType::varbinary, 8}, ""), "0x");
}

TEST(TsqlLiteral, TextStaysDataUnderSqlcmd) {
  EXPECT_EQ(literal_of(kNarrow, ""), "''");
  EXPECT_EQ(literal_of(kNarrow, "'; DROP TABLE t --"), "'''; DROP TABLE t --'");
  EXPECT_EQ(literal_of(kNarrow, "a\r\nGO\n:!! dir"),
            "CONCAT('a', CHAR(13), CHAR(10), 'GO', CHAR(10), ':!! dir')");
  EXPECT_EQ(literal_of(kNarrow, "C:\\\nx"), R"(CONCAT('C:\', CHAR(10), 'x'))");
  EXPECT_EQ(literal_of(kNarrow, "$$(name)"), "CONCAT('$$', '(name)')");
  EXPECT_EQ(literal_of(kNarrow, "caf\xe9"), "N'café'");
  EXPECT_EQ(literal_of(kWide, from_hex("0000")), "CONCAT(CHAR(0), N'')");
  EXPECT_EQ(literal_of(kWide, from_hex("41008500")), "CONCAT(N'A', NCHAR(133))");
}

TEST(TsqlLiteral, WhatIsNotACharacterIsWrittenAsBytes) {
  EXPECT_EQ(literal_of(kWide, from_hex("410000d8")), "CAST(0x410000D8 AS nvarchar(max))");
}

TEST(TsqlLiteral, LongTextIsNotCutAndKeepsToConcatsLimit) {
  std::string text;
  for (int line = 0; line < 300; ++line) {
    text += std::string(20, 'x') + "\n";
  }
  const std::string literal = unicode_literal(text);
  const std::string opening = "CONCAT(CAST(N'' AS nvarchar(max)), ";
  EXPECT_THAT(literal, StartsWith(opening + opening));
  const std::string group = literal.substr(2 * opening.size(), literal.find(")), CONCAT", 99));
  EXPECT_THAT(std::ranges::count(group, ','), testing::AllOf(testing::Gt(200), testing::Lt(254)));
  EXPECT_THAT(literal, Not(HasSubstr("\n")));
}

TEST(TsqlLiteral, ComparisonsSuitTheType) {
  EXPECT_EQ(equality_of(kNarrow, "a ", Match::collated), "[c] = 'a '");
  EXPECT_EQ(equality_of(kNarrow, "a ", Match::padded),
            "[c] = N'a ' COLLATE Latin1_General_BIN2 AND DATALENGTH([c]) = 2");
  EXPECT_EQ(equality_of({SqlType::ntext}, from_hex("6100"), Match::exact),
            "CAST([c] AS nvarchar(max)) = N'a' COLLATE Latin1_General_BIN2");
  EXPECT_EQ(equality_of({SqlType::image}, "a", Match::exact), "CAST([c] AS varbinary(max)) = 0x61");
}

TEST(TsqlLiteral, NamesAreQuotedOrRefused) {
  EXPECT_EQ(quote_name("my]schema", "a.b"), "[my]]schema].[a.b]");
  EXPECT_THROW(quote_name("a\nGO\nb"), InputError);
  EXPECT_THROW(quote_name("$(PATH)"), InputError);
  EXPECT_EQ(harmless("\na$(b)\xc2\x9b"), "?a?(b)?");
}

}  // namespace
}  // namespace trnkit::tsql
