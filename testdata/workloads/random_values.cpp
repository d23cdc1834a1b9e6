#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/time/civil_time.h>

#include "base/error.hpp"
#include "testdata/workloads/script.hpp"

namespace trnkit::testdata {
namespace {

constexpr std::string_view kWords[] = {
    "leave", "at",     "the",     "door",   "please", "call",     "before", "noon",
    "gift",  "wrap",   "fragile", "ring",   "twice",  "second",   "floor",  "blue",
    "large", "no",     "rush",    "urgent", "back",   "entrance", "with",   "card",
    "for",   "office", "after",   "five",   "keep",   "cool",     "and",    "dry"};

std::vector<std::string_view> rare_characters(const ColumnType& type) {
  std::vector<std::string_view> all{"\"", "\\", "\n", "\t", "'", ",", " ", "\x01"};
  const bool unicode = is_wide_text(type) || type.collation == kUtf8Collation;
  const auto add = [&](u32 collation, std::initializer_list<std::string_view> characters) {
    if (unicode || type.collation == collation) {
      all.insert(all.end(), characters);
    }
  };
  add(kLatin1Collation, {"é", "ß", "€", "ÿ"});
  add(kPolishCollation, {"ł", "ż"});
  add(kCyrillicCollation, {"Ж", "я", "ё"});
  add(kChineseCollation, {"中", "文"});
  add(kUtf8Collation, {"😀"});
  return all;
}

// In bytes. Large values lie on both sides of each limit that changes how they are stored.
size_t random_length(Dice& dice, const ColumnType& type) {
  static constexpr size_t kLargeLengths[] = {0,    10,   10,   64,   65,     300,   300,
                                             3000, 8000, 8001, 8041, 20'000, 45'000};
  if (type.length == ColumnType::kMax || has_text_pointer(type)) {
    return dice.pick(kLargeLengths);
  }
  return dice.percent(20) ? type.length : dice.below(type.length + 1);
}

std::string random_text(Dice& dice, const ColumnType& type) {
  size_t left = random_length(dice, type) / (is_wide_text(type) ? 2 : 1);
  std::string text;
  if (dice.percent(50)) {
    const std::vector<std::string_view> rare = rare_characters(type);
    for (u64 count = dice.below(12); count != 0 && left >= 4; --count) {
      text += dice.pick(rare);
      left -= 4;
    }
  }
  return text + random_words(dice, left).substr(0, left);
}

// Often from a few values, which page compression needs.
i64 random_integer(Dice& dice, size_t bytes) {
  const i64 most = static_cast<i64>(~u64{0} >> (65 - 8 * bytes));
  const i64 edges[] = {0, 0, 1, -1, 127, 128, -128, -129, 1000, 1000, most, -most - 1};
  const u64 shift = 63 - dice.below(8 * bytes);
  return dice.percent(40) ? dice.pick(edges) : static_cast<i64>(dice.next()) >> shift;
}

std::string random_decimal(Dice& dice, int precision, int scale) {
  std::string digits;
  const bool largest = dice.percent(10);
  for (u64 count = largest ? precision : dice.below(precision + 1); count != 0; --count) {
    digits += largest ? '9' : dice.percent(20) ? '0' : static_cast<char>('0' + dice.below(10));
  }
  digits.erase(0, digits.find_first_not_of('0'));
  const bool negative = !digits.empty() && dice.percent(40);
  digits.insert(0, std::max<int>(0, scale + 1 - static_cast<int>(digits.size())), '0');
  digits.insert(digits.size() - scale, scale == 0 ? "" : ".");
  return (negative ? "-" : "") + digits;
}

template <class T>
std::string random_float(Dice& dice) {
  const T wild = ByteView(dice.bytes(sizeof(T))).get<T>(0);
  const T value =
      std::isnormal(wild) && dice.percent(50) ? wild : static_cast<T>(dice.between(-50, 50)) / 8;
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

std::string random_date(Dice& dice, absl::CivilDay first, absl::CivilDay last) {
  const absl::CivilDay day =
      dice.percent(15) ? (dice.percent(50) ? first : last) : first + dice.between(0, last - first);
  return fmt::format("{:04}-{:02}-{:02}", day.year(), day.month(), day.day());
}

std::string random_clock(Dice& dice, int scale) {
  const u64 second = dice.percent(10) ? 0 : dice.below(86400);
  const u64 fraction = second == 0 ? 0 : dice.below(10'000'000);
  return fmt::format("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60) +
         fmt::format(".{:07}", fraction).substr(0, scale == 0 ? 0 : scale + 1);
}

std::string random_moment(Dice& dice, const ColumnType& type) {
  using Day = absl::CivilDay;
  static constexpr const char* kZones[] = {"+00:00", "+05:30", "-08:00", "+14:00", "-00:30"};
  std::string clock = random_clock(dice, type.id == SqlType::datetime ? 2 : type.scale);
  switch (type.id) {
    case SqlType::time:
      return clock;
    case SqlType::date:
      return random_date(dice, Day(1), Day(9999, 12, 31));
    case SqlType::datetime2:
      return random_date(dice, Day(1), Day(9999, 12, 31)) + "T" + clock;
    case SqlType::smalldatetime:
      return random_date(dice, Day(1900), Day(2079, 6, 6)) + "T" + clock.substr(0, 5) + ":00";
    case SqlType::datetime:
      clock += "037"[dice.below(3)];
      return random_date(dice, Day(1753), Day(9999, 12, 31)) + "T" + clock;
    default:
      clock += dice.pick(kZones);
      return random_date(dice, Day(1, 1, 2), Day(9999, 12, 30)) + "T" + clock;
  }
}

std::string random_shape(Dice& dice, const ColumnType& type) {
  const double x = static_cast<double>(dice.between(-1700, 1700)) / 10;
  const double y = static_cast<double>(dice.between(-640, 640)) / 8;
  const std::string point = fmt::format("{} {}", x, y);
  std::string line = point;
  for (u64 i = dice.percent(10) ? 700 : 1 + dice.below(3); i != 0; --i) {
    line += fmt::format(", {} {}", i % 170, static_cast<double>(i) / 16);
  }
  const std::string ring = fmt::format("({0}, 1 0, 1 1, {0})", point);
  const std::string shapes[] = {
      "POINT (" + point + ")",
      "POINT (" + point + " 12.5 3)",
      "POINT EMPTY",
      "LINESTRING (" + line + ")",
      "POLYGON (" + ring + ", " + ring + ")",
      "MULTIPOINT ((" + point + "), (1 2))",
      "MULTIPOLYGON ((" + ring + "), (" + ring + "))",
      "GEOMETRYCOLLECTION (POINT (" + point + "), MULTILINESTRING ((" + line + ")))"};
  return (type.id == SqlType::geography ? "SRID=4326;" : "SRID=27700;") + dice.pick(shapes);
}

std::string random_xml(Dice& dice) {
  std::string text = fmt::format(R"(<order id="{}" by="a &quot;b&quot;">)", dice.below(1000));
  for (u64 i = dice.percent(15) ? 300 : dice.below(4); i != 0; --i) {
    text += "<line>" + random_words(dice, 10) + " &amp; é</line>";
  }
  return text + "<end/></order>";
}

std::string random_path(Dice& dice) {
  std::string text = "/";
  for (u64 i = dice.below(5); i != 0; --i) {
    const char* separator = i > 1 && dice.percent(20) ? "." : "/";
    text += std::to_string(dice.percent(70) ? dice.between(-9, 20) : dice.between(-4000, 90'000)) +
            separator;
  }
  return text;
}

std::string random_variant(Dice& dice) {
  static constexpr const char* kInner[] = {
      "int",          "bigint",      "bit",          "date",         "decimal(9,2)",     "float",
      "nvarchar(10)", "varchar(10)", "varbinary(8)", "datetime2(3)", "uniqueidentifier", "money"};
  const std::string inner = dice.pick(kInner);
  return inner + ":" + random_value(dice, parse_type(inner)).text;
}

std::string random_guid(Dice& dice) {
  std::string text = absl::AsciiStrToUpper(to_hex(dice.bytes(16)));
  for (const size_t at : {20, 16, 12, 8}) {
    text.insert(at, "-");
  }
  return text;
}

std::string random_vector(Dice& dice, const ColumnType& type) {
  std::string text;
  for (int size = 8; size < type.length; size += 4) {
    text += (text.empty() ? "[" : ",") + random_float<float>(dice);
  }
  return text + "]";
}

}  // namespace

std::string random_words(Dice& dice, size_t length) {
  std::string text;
  text.reserve(length + 10);
  text = dice.pick(kWords);
  while (text.size() < length) {
    text.append(1, ' ').append(dice.pick(kWords));
  }
  return text;
}

Datum random_value(Dice& dice, const ColumnType& type) {
  using enum SqlType;
  switch (type.id) {
    case bit:
      return dice.percent(50);
    case tinyint:
      return dice.below(256);
    case smallint:
    case integer:
    case bigint:
      return random_integer(dice, type.length);
    case decimal:
    case numeric:
      return random_decimal(dice, type.precision, type.scale);
    case money:
    case smallmoney:
      return random_decimal(dice, type.precision - 1, type.scale);
    case real:
      return random_float<float>(dice);
    case double_precision:
      return random_float<double>(dice);
    case binary:
    case varbinary:
    case image:
      return dice.bytes(random_length(dice, type));
    case rowversion:
      return Bytes(5, '\0') + dice.bytes(3);
    case uniqueidentifier:
      return random_guid(dice);
    case sql_variant:
      return random_variant(dice);
    case xml:
      return random_xml(dice);
    case hierarchyid:
      return random_path(dice);
    case geometry:
    case geography:
      return random_shape(dice, type);
    case vector:
      return random_vector(dice, type);
    default:
      return type.collation != 0 ? random_text(dice, type) : random_moment(dice, type);
  }
}

}  // namespace trnkit::testdata
