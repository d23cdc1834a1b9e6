#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "logparse/rows/digits.hpp"
#include "logparse/rows/text.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

template <class Unsigned>
[[gnu::noinline]] char* write_digits(char* out, Unsigned number, size_t least) {
  if (number < kEightDigitLimit && least <= 8) {
    return write_short(out, number, least);
  }
  out = write_digits(out, number / kEightDigitLimit, least > 8 ? least - 8 : 1);
  return write_word(out, eight_digits(number % kEightDigitLimit) | kEightZeros, 8);
}

[[gnu::noinline]] char* write_long_decimal(char* out, u128 magnitude, size_t scale) {
  char* end = magnitude >> 64 == 0 ? write_digits(out, static_cast<u64>(magnitude), scale + 1)
                                   : write_digits(out, magnitude, scale + 1);
  if (scale == 0) {
    return end;
  }
  std::memmove(end - scale + 1, end - scale, scale);
  *(end - scale) = '.';
  return end + 1;
}

[[noreturn, gnu::noinline]] void throw_too_many_digits() {
  throw InputError("a decimal has more than 38 digits");
}

}  // namespace

double read_float(ByteView bytes) {
  const double value = bytes.size() == sizeof(float) ? bytes.get<float>(0) : bytes.get<double>(0);
  if (!std::isfinite(value)) {
    throw InputError("a float is infinite or not a number");
  }
  return value;
}

Decimal read_decimal(const ColumnType& type, ByteView bytes) {
  constexpr u8 kMoneyScale = 4;
  if (type.id == SqlType::money || type.id == SqlType::smallmoney) {
    return {read_integer(bytes), kMoneyScale};
  }
  const ByteView digits = bytes.from(1);
  u128 magnitude = read_unsigned(digits.first(std::min<size_t>(digits.size(), 8)));
  if (digits.size() > 8) {
    magnitude |= u128{read_unsigned(digits.sub(8, std::min<size_t>(digits.size() - 8, 8)))} << 64;
  }
  if (digits.size() > 16 || magnitude >= kPowersOfTen.back() || type.scale >= kPowersOfTen.size()) {
    throw_too_many_digits();
  }
  return {bytes[0] != 0 ? static_cast<i128>(magnitude) : -static_cast<i128>(magnitude), type.scale};
}

char* write_decimal(char* out, const Decimal& value) {
  *out = '-';
  const u128 magnitude = value.units < 0 ? 0 - static_cast<u128>(value.units) : value.units;
  out += value.units < 0 ? 1 : 0;
  const size_t scale = value.scale;
  if (magnitude < kEightDigitLimit && scale != 0 && scale < 8) {
    const u64 digits = eight_digits(magnitude);
    const size_t zeros = std::countr_zero(digits | u64{1} << 8 * (7 - scale)) / 8;
    out = write_word(out, (digits | kEightZeros) >> 8 * zeros, 8 - zeros - scale);
    *out = '.';
    return write_word(out + 1, (digits | kEightZeros) >> 8 * (8 - scale), scale);
  }
  return write_long_decimal(out, magnitude, scale);
}

[[gnu::flatten]] char* write_decimal(char* out, const ColumnType& type, ByteView bytes) {
  return write_decimal(out, read_decimal(type, bytes));
}

char* write_float(char* out, ByteView bytes) {
  const double value = read_float(bytes);
  char* end = out + kMostScalarText;
  return bytes.size() == sizeof(float) ? std::to_chars(out, end, static_cast<float>(value)).ptr
                                       : std::to_chars(out, end, value).ptr;
}

char* write_guid_bytes(char* out, ByteView bytes) {
  bytes.require(0, 16);
  for (const size_t place : {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15}) {
    *out++ = bytes.data()[place];
  }
  return out;
}

char* write_guid(char* out, ByteView bytes) {
  std::array<char, 16> ordered;
  write_guid_bytes(ordered.data(), bytes);
  for (size_t i = 0; i < ordered.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) {
      *out++ = '-';
    }
    *out++ = kUpperHexDigits[ordered[i] >> 4 & 15];
    *out++ = kUpperHexDigits[ordered[i] & 15];
  }
  return out;
}

}  // namespace trnkit
