#include "logparse/rows/compressed_value.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/rows/digits.hpp"
#include "logparse/rows/text.hpp"

namespace trnkit {
namespace {

[[noreturn]] void throw_bad_width(const ColumnType& type, size_t size) {
  throw InputError("a value of {} has {} bytes", to_string(type), size);
}

ByteView claim(u8*& scratch, size_t size) { return {std::exchange(scratch, scratch + size), size}; }

// Big-endian, and biased by half of its range so that bytes sort as numbers do.
i64 read_biased(ByteView bytes) {
  u64 value = 0;
  for (const u8 byte : bytes) {
    value = value << 8 | byte;
  }
  return bytes.empty() ? 0 : static_cast<i64>(value - (u64{1} << (8 * bytes.size() - 1)));
}

// A byte of sign and exponent, then groups of three digits in ten bits, without trailing zero
// bytes.
void decode_vardecimal(u8* out, size_t width, const ColumnType& type, ByteView bytes) {
  constexpr int kExponentBias = 64;
  // How many digits the plain integer has.
  int wanted = bytes.size() < 2 ? 0 : (bytes[0] & 0x7f) - kExponentBias + 1 + type.scale;
  bool valid = wanted <= type.precision;
  u128 magnitude = 0;
  const size_t bits = bytes.empty() ? 0 : 8 * (bytes.size() - 1);
  for (size_t bit = 0; valid && bit < bits; bit += 10) {
    const size_t at = 1 + bit / 8;
    const u32 window = bytes[at] << 8 | (at + 1 < bytes.size() ? bytes[at + 1] : 0);
    const u32 group = window >> (6 - bit % 8) & 1023;
    const int taken = std::clamp(wanted, 0, 3);
    const auto dropped = static_cast<u32>(kPowersOfTen[3 - taken]);
    valid = group < 1000 && group % dropped == 0;
    magnitude = magnitude * kPowersOfTen[taken] + group / dropped;
    wanted -= taken;
  }
  if (!valid || wanted >= static_cast<int>(kPowersOfTen.size())) {
    throw InputError("0x{} is no compressed value of {}", to_hex(bytes), to_string(type));
  }
  magnitude *= kPowersOfTen[std::max(wanted, 0)];
  out[0] = magnitude == 0 ? 1 : bytes[0] >> 7;
  std::memcpy(out + 1, &magnitude, width - 1);
}

// Fills a value up to its width. `out` may be where the bytes already are.
void pad_right(u8* out, size_t width, const ColumnType& type, ByteView bytes) {
  if (bytes.size() > width) {
    throw_bad_width(type, bytes.size());
  }
  if (!bytes.empty()) {
    std::memmove(out, bytes.data(), bytes.size());
  }
  std::memset(out + bytes.size(), type.id == SqlType::character ? ' ' : 0, width - bytes.size());
  for (size_t at = round_up(bytes.size(), 2); type.id == SqlType::nchar && at < width; at += 2) {
    out[at] = ' ';
  }
}

ByteView decompress_unicode(const ColumnType& type, size_t width, ByteView bytes, u8*& scratch) {
  const bool is_scsu = bytes.size() % 2 != 0 && type.length != ColumnType::kMax;
  if (is_scsu) {
    bytes = {scratch, static_cast<size_t>(decode_scsu(scratch, bytes) - scratch)};
  }
  if (type.id == SqlType::nchar) {
    pad_right(scratch, width, type, bytes);
    return claim(scratch, width);
  }
  return is_scsu ? claim(scratch, bytes.size()) : bytes;
}

}  // namespace

ByteView decompress_value(const ColumnType& type, size_t width, ByteView bytes, u8*& scratch) {
  using enum SqlType;
  if (type.id == nchar || type.id == nvarchar) {
    return decompress_unicode(type, width, bytes, scratch);
  }
  if (width == 0) {
    return bytes;
  }
  if (type.id == decimal || type.id == numeric) {
    decode_vardecimal(scratch, width, type, bytes);
    return claim(scratch, width);
  }
  if (bytes.size() > width) {
    throw_bad_width(type, bytes.size());
  }
  switch (type.id) {
    case smallint:
    case integer:
    case bigint:
    case smallmoney:
    case money:
    case datetime: {
      const i64 value = read_biased(bytes);
      std::memcpy(scratch, &value, width);
      break;
    }
    case real:
    case double_precision:
    case smalldatetime:
    case rowversion:
      std::copy(bytes.begin(), bytes.end(), std::fill_n(scratch, width - bytes.size(), 0));
      break;
    default:
      pad_right(scratch, width, type, bytes);
  }
  return claim(scratch, width);
}

ByteView pad_value(const ColumnType& type, size_t width, ByteView bytes, u8*& scratch) {
  using enum SqlType;
  if (width == 0 || bytes.size() == width) {
    return bytes;
  }
  if (type.id != character && type.id != nchar && type.id != binary && type.id != decimal &&
      type.id != numeric) {
    throw_bad_width(type, bytes.size());
  }
  pad_right(scratch, width, type, bytes);
  return claim(scratch, width);
}

}  // namespace trnkit
