#include "apply/sql/wire_forms.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace trnkit {
namespace {

// Digits of base 10,000, the least first, with the point between two of them.
template <class Unsigned>
size_t split_numeric(Unsigned magnitude, unsigned scale, std::span<u16> digits) {
  constexpr std::array<unsigned, 4> kPowers = {1, 10, 100, 1000};
  size_t count = 0;
  if (const unsigned odd = scale % 4; odd != 0) {
    digits[count++] = magnitude % kPowers[odd] * kPowers[4 - odd];
    magnitude /= kPowers[odd];
  }
  for (; magnitude != 0; magnitude /= 10000) {
    digits[count++] = magnitude % 10000;
  }
  return count;
}

}  // namespace

void append_pg_numeric(Buffer& out, const Decimal& value) {
  constexpr u16 kNegative = 0x4000;
  const u128 magnitude = value.units < 0 ? -static_cast<u128>(value.units) : value.units;
  std::array<u16, 12> digits;
  size_t end = magnitude >> 64 == 0 ? split_numeric<u64>(magnitude, value.scale, digits)
                                    : split_numeric(magnitude, value.scale, digits);
  size_t first = 0;
  while (first < end && digits[first] == 0) {
    ++first;
  }
  const int weight = magnitude == 0 ? 0 : static_cast<int>(end) - (value.scale + 3) / 4 - 1;
  append_big_endian(out, static_cast<u16>(end - first));
  append_big_endian(out, static_cast<u16>(weight));
  append_big_endian(out, value.units < 0 ? kNegative : u16{0});
  append_big_endian(out, u16{value.scale});
  while (end > first) {
    append_big_endian(out, digits[--end]);
  }
}

void append_double_text(Buffer& out, double value) {
  char* at = out.room(kMostScalarText);
  out.advance_to(
      std::to_chars(at, at + kMostScalarText, value + 0.0, std::chars_format::scientific).ptr);
}

void drop_zero_srid(Buffer& out, size_t start) {
  constexpr Field<u32> kType{1};
  constexpr Field<u32> kSrid{5};
  constexpr u32 kHasSrid = 0x20000000;
  const MutableBytes ewkb = out.bytes().subspan(start);
  const u32 type = ByteView(ewkb)[kType];
  if ((type & kHasSrid) != 0 && ByteView(ewkb)[kSrid] == 0) {
    put(ewkb, kType, type & ~kHasSrid);
    std::memmove(&ewkb[kSrid.offset], ewkb.data() + kSrid.end(), ewkb.size() - kSrid.end());
    out.shrink_to(out.size() - sizeof(u32));
  }
}

// Every part of WKB follows its header, so nesting needs no stack.
bool is_mysql_shape(ByteView wkb) {
  enum : u32 { kPoint = 1, kLine = 2, kPolygon = 3, kCollection = 7 };
  constexpr size_t kPointSize = 16;
  size_t at = 0;
  const auto next_count = [&] { return wkb.get<u32>(std::exchange(at, at + sizeof(u32))); };
  const auto skip_points = [&](u32 least) {
    const u32 points = next_count();
    at += points * kPointSize;
    return points >= least;
  };
  bool holds = true;
  while (holds && at < wkb.size()) {
    ++at;
    const u32 type = next_count();
    if (type == kPoint) {
      holds = !std::isnan(wkb.get<double>(std::exchange(at, at + kPointSize)));
    } else if (type == kLine) {
      holds = skip_points(2);
    } else {
      u32 parts = next_count();
      holds = type <= kCollection && parts != 0;
      while (holds && type == kPolygon && parts-- != 0) {
        holds = skip_points(4);
      }
    }
  }
  return holds;
}

}  // namespace trnkit
