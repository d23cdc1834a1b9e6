#include <random>

#include <gtest/gtest.h>

#include "logparse/rows/compressed_value.hpp"
#include "logparse/rows/test_support.hpp"

namespace trnkit {
namespace {

std::string text_of_hex(const std::string& type, const std::string& hex) {
  return to_text(type_named(type), from_hex(hex));
}

std::string text_of_compressed(const std::string& name, const std::string& hex) {
  const ColumnType type = type_named(name);
  u8 scratch[64];
  u8* free = scratch;
  const std::string bytes = from_hex(hex);
  return to_text(type, decompress_value(type, fixed_width(type), bytes, free));
}

std::string key_of(const std::string& type, const std::string& bytes) {
  Buffer key;
  append_key_part(key, type_named(type), ByteView(bytes));
  return to_hex(key.view());
}

TEST(Numbers, DigitsAgreeWithFmtAtEveryMagnitudeAndScale) {
  std::mt19937_64 random(4);
  char text[kMostScalarText];
  for (int round = 0; round < 20'000; ++round) {
    const i64 small = static_cast<i64>(random()) >> round % 64;
    ASSERT_EQ(std::string(text, write_integer(text, small)), std::to_string(small));
    const i128 units = static_cast<i128>(u128{random()} << 64 | random()) >> (1 + round % 127);
    const auto scale = static_cast<u8>(random() % (round % 2 == 0 ? 39 : 9));
    std::string expected = fmt::format("{:0{}}", units < 0 ? -units : units, scale + 1);
    expected.insert(expected.size() - scale, scale == 0 ? "" : ".");
    ASSERT_EQ(std::string(text, write_decimal(text, {units, scale})),
              (units < 0 ? "-" : "") + expected);
  }
}

TEST(Numbers, ExtremesPrintExactlyAndWhatLiesBeyondIsRefused) {
  EXPECT_EQ(text_of_hex("bigint", "0000000000000080"), "-9223372036854775808");
  EXPECT_EQ(text_of_hex("money", "0000000000000080"), "-922337203685477.5808");
  EXPECT_EQ(text_of_hex("tinyint", "ff"), "255");
  EXPECT_EQ(text_of_hex("decimal(9,2)", "0000000000"), "0.00");
  EXPECT_EQ(text_of_hex("decimal(38,38)", "00ffffffff3f228a097ac4865aa84c3b4b"),
            "-0." + std::string(38, '9'));
  EXPECT_THROW(text_of_hex("decimal(38,0)", "010000000040228a097ac4865aa84c3b4b"), InputError);
  EXPECT_EQ(to_text(type_named("real"), bytes_of_value(0.1F)), "0.1");
  EXPECT_THROW(text_of_hex("float", "000000000000f87f"), InputError);
}

TEST(Numbers, CompressedFormsExpand) {
  EXPECT_EQ(text_of_compressed("decimal(9,2)", ""), "0.00");
  EXPECT_EQ(text_of_compressed("decimal(9,4)", "3e7d"), "-0.0500");
  EXPECT_EQ(text_of_compressed("decimal(9,2)", "c21edc20"), "123.45");
  EXPECT_EQ(text_of_compressed("decimal(38,0)", "e519"), "1" + std::string(37, '0'));
  EXPECT_THROW(text_of_compressed("decimal(9,1)", "c21edc20"), InputError);
  EXPECT_THROW(text_of_compressed("decimal(9,0)", "ff19"), InputError);
  EXPECT_EQ(text_of_compressed("float", "f83f"), "1.5");
  EXPECT_EQ(text_of_compressed("smallmoney", "7f"), "-0.0001");
  EXPECT_EQ(text_of_compressed("nchar(4)", "61"), "a   ");
  EXPECT_EQ(text_of_compressed("binary(3)", "61"), "0x610000");
  EXPECT_THROW(text_of_compressed("smallint", "818181"), InputError);
}

TEST(Times, OffsetsCarryIntoTheDateAndRangesAreChecked) {
  EXPECT_EQ(text_of_hex("datetimeoffset(0)", "0000003af90ad4fe"), "1969-12-31T19:00:00-05:00");
  EXPECT_EQ(text_of_hex("datetimeoffset(0)", "7f51013af90a4a01"), "1970-01-02T05:29:59+05:30");
  EXPECT_EQ(text_of_hex("datetime2(7)", "ffbf692ac9dab937"), "9999-12-31T23:59:59.9999999");
  EXPECT_EQ(text_of_hex("datetime", "ff818b01462effff"), "1753-01-01T23:59:59.997");
  EXPECT_THROW(text_of_hex("date", "dbb937"), InputError);
  EXPECT_THROW(text_of_hex("time(0)", "805101"), InputError);
  EXPECT_THROW(text_of_hex("datetimeoffset(0)", "000000000000ffff"), InputError);
}

TEST(Keys, EqualValuesHaveEqualBytesWhateverTheirTypes) {
  EXPECT_EQ(key_of("int", bytes_of_value(-7)), key_of("bigint", bytes_of_value(i64{-7})));
  EXPECT_EQ(key_of("int", bytes_of_value(7)), key_of("decimal(9,2)", from_hex("01bc020000")));
  EXPECT_EQ(key_of("varchar(9)", "\xe9"), key_of("nvarchar(9)", utf16_bytes(u"é")));
  EXPECT_EQ(key_of("time(0)", from_hex("010000")), key_of("time(1)", from_hex("0a0000")));
  EXPECT_EQ(key_of("float", bytes_of_value(-0.0)), key_of("real", bytes_of_value(0.0F)));
  EXPECT_NE(key_of("int", bytes_of_value(7)), key_of("decimal(9,2)", from_hex("0107000000")));
  EXPECT_NE(key_of("varchar(9)", "a") + key_of("varchar(9)", "bc"),
            key_of("varchar(9)", "ab") + key_of("varchar(9)", "c"));
}

TEST(Types, HaveTheirNamesInEachVocabulary) {
  for (const auto& [name, others] : {std::pair{"int", "int32 INT4"},
                                     {"nvarchar(20)", "string(20) WSTRING"},
                                     {"nvarchar(max)", "string NCLOB"},
                                     {"varbinary(max)", "binary BLOB"},
                                     {"numeric(9,2)", "decimal(9,2) NUMERIC"},
                                     {"money", "decimal(19,4) NUMERIC"},
                                     {"datetime", "timestamp(3) DATETIME"},
                                     {"datetimeoffset(7)", "timestamp_offset(7) WSTRING"}}) {
    const NeutralType neutral = neutral_type(type_named(name));
    EXPECT_EQ(to_string(type_named(name)), name);
    EXPECT_EQ(fmt::format("{} {}", to_string(neutral), neutral.dms_name), others);
  }
  EXPECT_EQ(to_string(ColumnType{SqlType::vector, 20}), "vector(3)");
  EXPECT_EQ(why_unsupported({SqlType{200}}), "type 200 is unknown");
  EXPECT_EQ(text_of_hex("vector", "a901020001000000003c00c1"), "[1,-2.5]");
}

const std::string kOneHex = "000000000000f03f";
const std::string kTwoHex = "0000000000000040";

std::string wkb_of(const std::string& type, const std::string& hex, const char* srid,
                   bool extended) {
  Buffer out;
  append_ewkb(out, type_named(type), from_hex(hex), SridChoice::parse(srid), extended);
  return to_hex(out.view());
}

TEST(Spatial, BinaryHasXFirstAndTheChosenSrid) {
  const std::string point = "ad100000010c" + kTwoHex + kOneHex;
  EXPECT_EQ(wkb_of("geography", point, "stored", true), "0101000020ad100000" + kOneHex + kTwoHex);
  EXPECT_EQ(wkb_of("geography", point, "default", true), "0101000020e6100000" + kOneHex + kTwoHex);
  EXPECT_EQ(wkb_of("geometry", point, "default", true), "010100002000000000" + kTwoHex + kOneHex);
  EXPECT_EQ(wkb_of("geometry", point, "7", true), "010100002007000000" + kTwoHex + kOneHex);
  EXPECT_THROW(SridChoice::parse("43x"), UsageError);
}

TEST(Spatial, AMeasureWithoutZIsMarked) {
  const std::string point = "00000000010e" + kOneHex + kOneHex + kTwoHex;
  EXPECT_EQ(text_of_hex("geometry", point), "SRID=0;POINTM (1 1 2)");
  EXPECT_EQ(wkb_of("geometry", point, "stored", false), "01d1070000" + kOneHex + kOneHex + kTwoHex);
}

TEST(Spatial, NestingIsLimited) {
  const auto nested = [](i32 depth) {
    std::string bytes = from_hex("0000000001040000000000000000") + bytes_of_value(depth);
    for (i32 shape = 0; shape < depth; ++shape) {
      bytes += bytes_of_value(shape - 1) + from_hex("ffffffff07");
    }
    return to_text(type_named("geometry"), bytes);
  };
  EXPECT_EQ(nested(2), "SRID=0;GEOMETRYCOLLECTION (GEOMETRYCOLLECTION EMPTY)");
  EXPECT_NO_THROW(nested(128));
  EXPECT_THROW(nested(100'000), InputError);
}

const std::string kXmlStartHex = "dfff02b004f0016100ef000001f801";

TEST(Xml, ValuesPrintInTheirCanonicalForms) {
  for (const auto& [hex, text] : {std::pair{"0400000000d0126341", "1.0E7"},
                                  {"04000000000000f83f", "1.5"},
                                  {"86018600", "true false"},
                                  {"8402abcd", "ABCD"},
                                  {"7b000000003af90ad4fe", "1969-12-31T19:00:00-05:00"},
                                  {"81a0f1360000000000", "00:15:00.2Z"},
                                  {"1005e4040000e9", "é"},
                                  {"110220002000", " &#x20;"},
                                  {"f2013c00f1", "&lt;"},
                                  {"f3016300f40100", "<!--c--><?a?>"}}) {
    EXPECT_EQ(text_of_hex("xml", kXmlStartHex + hex + "f7"), fmt::format("<a>{}</a>", text));
  }
}

TEST(Xml, UnfinishedOrTooDeepValuesAreRefused) {
  EXPECT_THROW(text_of_hex("xml", kXmlStartHex), InputError);
  std::string opens;
  std::string closes = "f7";
  for (int depth = 0; depth < 2000; ++depth) {
    opens += "f801";
    closes += "f7";
  }
  EXPECT_THROW(text_of_hex("xml", kXmlStartHex + opens + closes), InputError);
}

}  // namespace
}  // namespace trnkit
