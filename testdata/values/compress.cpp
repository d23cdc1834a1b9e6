#include <algorithm>
#include <utility>

#include "testdata/values/encode.hpp"

namespace trnkit::testdata {
namespace {

// Big-endian in the fewest bytes, with the top bit turned over.
Bytes biased_integer(std::string_view plain) {
  Bytes out(plain.rbegin(), plain.rend());
  while (out.size() > 1 && static_cast<i8>(out[0]) == static_cast<i8>(out[1]) >> 7) {
    out.erase(0, 1);
  }
  if (out.size() == 1 && out[0] == 0) {
    return {};
  }
  out[0] = static_cast<char>(out[0] ^ 0x80);
  return out;
}

Bytes without_trailing(std::string_view bytes, std::string_view unit) {
  while (bytes.ends_with(unit)) {
    bytes.remove_suffix(unit.size());
  }
  return Bytes(bytes);
}

constexpr std::string_view kZeroByte("\0", 1);

Bytes vardecimal(const ColumnType& type, std::string_view plain) {
  __uint128_t units = 0;
  std::memcpy(&units, plain.data() + 1, plain.size() - 1);
  std::string digits;
  for (; units != 0; units /= 10) {
    digits.insert(digits.begin(), static_cast<char>('0' + units % 10));
  }
  if (digits.empty()) {
    return {};
  }
  const int exponent = static_cast<int>(digits.size()) - 1 - type.scale;
  digits.resize(round_up(digits.size(), 3), '0');
  Bytes out(1 + (digits.size() / 3 * 10 + 7) / 8, '\0');
  out[0] = static_cast<char>((plain[0] != 0 ? 0x80 : 0) | (exponent + 64));
  size_t bit = 8;
  for (size_t at = 0; at < digits.size(); at += 3) {
    const int group = std::stoi(digits.substr(at, 3));
    for (int shift = 9; shift >= 0; --shift, ++bit) {
      out[bit / 8] = static_cast<char>(out[bit / 8] | (group >> shift & 1) << (7 - bit % 8));
    }
  }
  return without_trailing(out, kZeroByte);
}

// SCSU with the Latin and Cyrillic windows, where that is shorter. An odd length announces it.
Bytes unicode_compressed(const Bytes& utf16) {
  constexpr char kQuoteUnit = 0x0e;
  constexpr char kLatinWindow = 0x10;
  constexpr char kCyrillicWindow = 0x12;
  Bytes out;
  char active = kLatinWindow;
  for (size_t at = 0; at < utf16.size(); at += 2) {
    const u16 unit = ByteView(utf16).get<u16>(at);
    const char window = unit >> 7 == 1 ? kLatinWindow : unit >> 7 == 8 ? kCyrillicWindow : '\0';
    if (unit >= ' ' && unit < 0x80) {
      out += static_cast<char>(unit);
    } else if (window == 0) {
      out += {kQuoteUnit, utf16[at + 1], utf16[at]};
    } else {
      out.append(std::exchange(active, window) == window ? 0 : 1, window);
      out += static_cast<char>(unit | 0x80);
    }
  }
  out.append(1 - out.size() % 2, kLatinWindow);
  return out.size() < utf16.size() ? out : utf16;
}

}  // namespace

Bytes compress_value(const ColumnType& type, std::string_view plain) {
  using enum SqlType;
  switch (type.id) {
    case smallint:
    case integer:
    case bigint:
    case money:
    case smallmoney:
    case datetime:
      return biased_integer(plain);
    case decimal:
    case numeric:
      return vardecimal(type, plain);
    case bit:
    case tinyint:
    case real:
    case double_precision:
    case smalldatetime:
    case rowversion:
      return Bytes(plain.substr(std::min(plain.size(), plain.find_first_not_of('\0'))));
    case date:
    case time:
    case datetime2:
    case datetimeoffset:
      return plain.find_first_not_of('\0') == plain.npos ? Bytes() : Bytes(plain);
    case character:
      return without_trailing(plain, " ");
    case binary:
      return without_trailing(plain, kZeroByte);
    case nchar:
      return unicode_compressed(without_trailing(plain, std::string_view(" \0", 2)));
    case nvarchar:
      return type.length == ColumnType::kMax ? Bytes(plain) : unicode_compressed(Bytes(plain));
    default:
      return Bytes(plain);
  }
}

}  // namespace trnkit::testdata
