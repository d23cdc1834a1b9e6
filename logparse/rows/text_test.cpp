#include "logparse/rows/text.hpp"

#include <random>
#include <set>

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include "logparse/rows/code_page.hpp"
#include "logparse/rows/test_support.hpp"

namespace trnkit {
namespace {

std::string in_code_page(u32 number, const std::string& bytes) {
  Buffer out;
  append_code_page_as_utf8(out, number, bytes);
  return std::string(out.chars());
}

std::string utf8_of(const icu::UnicodeString& text) {
  std::string utf8;
  return text.toUTF8String(utf8);
}

// ICU's reading, or nothing where it has no ordinary character.
std::optional<std::string> by_icu(u32 number, const std::string& bytes) {
  const std::string name = fmt::format("{}{}", number < 874 ? "cp" : "windows-", number);
  const icu::UnicodeString text(bytes.data(), static_cast<i32>(bytes.size()), name.c_str());
  const bool ordinary = text.length() == 1 && text[0] != 0xfffd && text[0] != 0x1a &&
                        (text[0] < 0xe000 || text[0] > 0xf8ff);
  return ordinary ? std::optional(utf8_of(text)) : std::nullopt;
}

constexpr u32 kEveryCodePage[] = {437,  850,  874,  932,  936,  949,  950,  1250,
                                  1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258};

TEST(CodePages, AllBytesStayDistinctAndAgreeWithIcu) {
  for (const u32 number : kEveryCodePage) {
    std::set<std::string> seen;
    for (int byte = 0; byte < 256; ++byte) {
      const std::string bytes(1, static_cast<char>(byte));
      const std::string ours = in_code_page(number, bytes);
      seen.insert(ours);
      // ICU permutes three ASCII controls in some code pages; Windows does not.
      const std::optional<std::string> expected = byte < 0x80 ? bytes : by_icu(number, bytes);
      // It also has a Greek mu for the micro sign, and a character that 1253 leaves undefined.
      const bool icu_differs = (number == 437 && byte == 0xe6) || (number == 1253 && byte == 0xaa);
      EXPECT_EQ(ours == expected.value_or(ours), !icu_differs) << number << " " << byte;
    }
    EXPECT_EQ(seen.size(), 256U) << number;
  }
}

TEST(CodePages, PairsAgreeWithIcu) {
  for (const u32 number : {932, 936, 949, 950}) {
    size_t compared = 0;
    for (int pair = 0x8140; pair < 0xff00; ++pair) {
      const std::string bytes{static_cast<char>(pair >> 8), static_cast<char>(pair)};
      if (const std::optional<std::string> expected = by_icu(number, bytes)) {
        EXPECT_EQ(in_code_page(number, bytes), *expected) << number << " " << to_hex(bytes);
        ++compared;
      }
    }
    EXPECT_GT(compared, 7000U);
  }
}

TEST(CodePages, CollationsNameThem) {
  EXPECT_EQ(code_page_of(0x3400d008), 1252);
  EXPECT_EQ(code_page_of(0xd015), 1251);
  EXPECT_EQ(code_page_of(0x4d108), 1252);
  EXPECT_EQ(code_page_of(0x4d188), kUtf8CodePage);
  EXPECT_EQ(code_page_of(0x2000d008), 437);
  const ColumnType unknown{SqlType::varchar, 5, 0, 0, 0xd07f};
  EXPECT_EQ(why_unsupported(unknown), "the code page of collation 0xd07f is unknown");
  EXPECT_THROW(to_text(unknown, from_hex("e9")), InputError);
}

TEST(Text, WhatIsNoCharacterGetsAStandIn) {
  EXPECT_EQ(in_code_page(1252, "\x81"), "\u0081");
  EXPECT_EQ(in_code_page(1253, "\xd2"), "\U0010f8d2");
  EXPECT_EQ(in_code_page(932, "\x81 \x82"), "\U0010f881 \U0010f882");
  EXPECT_EQ(in_code_page(kUtf8CodePage, "\xc3\xa9\xc0\x80\xe2\x82"),
            "é\U0010f8c0\U0010f880\U0010f8e2\U0010f882");
  EXPECT_EQ(utf16_to_utf8(from_hex("00d8410000dc3dd800de7a")), "\U0010f000A\U0010f400😀\U0010f87a");
}

TEST(Text, StoredStandInsDoNotCollide) {
  EXPECT_EQ(utf16_to_utf8(utf16_bytes(u"\U0010f000")), "\U0010f3fc\U0010f400");
  EXPECT_EQ(in_code_page(kUtf8CodePage, "\U0010f880"), "\U0010f8f4\U0010f88f\U0010f8a2\U0010f880");
}

TEST(Text, AccentsAreNotMergedIntoLetters) { EXPECT_EQ(in_code_page(1258, "a\xec"), "a\u0301"); }

icu::UnicodeString random_unicode(std::mt19937& random, size_t runs) {
  constexpr UChar32 kScripts[] = {0x01,   0x20,   0x20,   0xa0,   0x400,  0x3040,
                                  0x4e00, 0xac00, 0xe000, 0xff40, 0x1f600};
  icu::UnicodeString text;
  for (; runs != 0; --runs) {
    const UChar32 script = kScripts[random() % std::size(kScripts)];
    for (size_t left = 1 + random() % 12; left != 0; --left) {
      text.append(static_cast<UChar32>(script + random() % 90));
    }
  }
  return text;
}

std::string utf16_of(const icu::UnicodeString& text) {
  return utf16_bytes({text.getBuffer(), static_cast<size_t>(text.length())});
}

TEST(Text, LongUtf16AgreesWithIcu) {
  std::mt19937 random(2);
  const icu::UnicodeString text = random_unicode(random, 20'000);
  EXPECT_TRUE(utf16_to_utf8(utf16_of(text)) == utf8_of(text));
  EXPECT_TRUE(in_code_page(kUtf8CodePage, utf8_of(text)) == utf8_of(text));
}

TEST(Text, ScsuFromIcuDecodesWithOrWithoutPadding) {
  std::mt19937 random(3);
  for (int round = 0; round < 2000; ++round) {
    const icu::UnicodeString text = random_unicode(random, 1 + round % 6);
    std::string packed(1000, 0);
    packed.resize(text.extract(0, text.length(), packed.data(), packed.size(), "SCSU"));
    packed += std::string(round % 3 == 0 ? "" : (round % 3 == 1 ? "\x10" : "\x01"));
    std::vector<u8> out(kMostScsuGrowth * packed.size());
    out.resize(decode_scsu(out.data(), packed) - out.data());
    ASSERT_EQ(to_hex(out), to_hex(utf16_of(text))) << to_hex(packed);
  }
}

TEST(Text, CutsSplitNoCharacter) {
  const std::string wide = utf16_bytes(u"a😀b");
  EXPECT_EQ(cut_length(type_named("nvarchar(max)"), wide, 5), 2U);
  EXPECT_EQ(cut_length(type_named("ntext"), wide, 7), 6U);
  const ColumnType utf8{SqlType::varchar, -1, 0, 0, 0x4d188};
  EXPECT_EQ(cut_length(utf8, std::string("a😀b"), 4), 1U);
  EXPECT_EQ(cut_length(utf8, std::string("a😀b"), 5), 5U);
  const ColumnType japanese{SqlType::text, 16, 0, 0, 0xd010};
  EXPECT_EQ(cut_length(japanese, from_hex("828282828282"), 5), 4U);
  EXPECT_EQ(cut_length(japanese, from_hex("418282828282"), 5), 5U);
  EXPECT_EQ(cut_length(type_named("image"), wide, 3), 3U);
  EXPECT_EQ(cut_length(type_named("xml"), wide, 3), std::nullopt);
}

TEST(Text, Base64AgreesWithAbseil) {
  for (std::string bytes; bytes.size() < 100; bytes += static_cast<char>(bytes.size() * 37)) {
    Buffer out;
    append_base64(out, bytes);
    EXPECT_EQ(out.chars(), absl::Base64Escape(bytes));
  }
}

}  // namespace
}  // namespace trnkit
