// What holds for values of every type: sql_variant, the text form, and keys.
#include "logparse/rows/value.hpp"

#include <cmath>

#include "base/error.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {
namespace {

namespace variant_header {
constexpr Field<u8> kType{0};
constexpr Field<u8> kVersion{1};
constexpr Field<u8> kTimeScale{2};
constexpr Field<u8> kPrecision{2};
constexpr Field<u8> kScale{3};
constexpr Field<i16> kLength{2};
constexpr Field<u32> kCollation{4};
}  // namespace variant_header

namespace vector_header {
constexpr Field<u16> kMagic{0};
constexpr u16 kMagicAndVersion = 0x01a9;
constexpr Field<u16> kDimensions{2};
constexpr Field<u8> kIsFloat16{4};
constexpr size_t kSize = 8;
}  // namespace vector_header

// Completes the type, and returns the size of the header.
size_t read_variant_header(ByteView bytes, ColumnType& type) {
  using enum SqlType;
  switch (type.id) {
    case time:
    case datetime2:
    case datetimeoffset:
      type.scale = bytes[variant_header::kTimeScale];
      return variant_header::kTimeScale.end();
    case decimal:
    case numeric:
      type.precision = bytes[variant_header::kPrecision];
      type.scale = bytes[variant_header::kScale];
      return variant_header::kScale.end();
    case binary:
    case varbinary:
      type.length = bytes[variant_header::kLength];
      return variant_header::kLength.end();
    case character:
    case varchar:
    case nchar:
    case nvarchar:
      type.length = bytes[variant_header::kLength];
      type.collation = bytes[variant_header::kCollation];
      return variant_header::kCollation.end();
    default:
      if (fixed_width(type) == 0) {
        throw InputError("a sql_variant holds {}, which it cannot", to_string(type));
      }
      return variant_header::kVersion.end();
  }
}

float from_float16(u16 bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const float normal = exponent == 31 ? INFINITY : std::ldexp(1024.0F + fraction, exponent - 25);
  const float magnitude = exponent == 0 ? std::ldexp(1.0F * fraction, -24) : normal;
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

void append_vector_text(Buffer& out, ByteView bytes) {
  out.push_back('[');
  const char* separator = "";
  for (const float& element : read_vector(bytes)) {
    out.append(std::exchange(separator, ","));
    const ByteView element_bytes(reinterpret_cast<const u8*>(&element), sizeof(element));
    out.advance_to(write_float(out.room(kMostScalarText), element_bytes));
  }
  out.push_back(']');
}

void append_number_key(Buffer& out, Decimal number) {
  // Division of 128 bits is slow, and keys seldom need it.
  if (number.units == static_cast<i64>(number.units)) {
    auto units = static_cast<i64>(number.units);
    for (; number.scale != 0 && units % 10 == 0; --number.scale) {
      units /= 10;
    }
    out.append_value<u8>(1 + number.scale);
    out.append_value(units);
    return;
  }
  if (number.scale != 0 && number.units % 10 == 0) {
    append_number_key(out, {number.units / 10, static_cast<u8>(number.scale - 1)});
    return;
  }
  out.append_value<u8>(0x80 + number.scale);
  out.append_value(number.units);
}

}  // namespace

Variant read_variant(ByteView bytes) {
  ColumnType type{static_cast<SqlType>(bytes[variant_header::kType])};
  const ByteView value = bytes.from(read_variant_header(bytes, type));
  const Neutral kind = neutral_type(type).kind;
  const bool may_be_short = kind == Neutral::string || kind == Neutral::binary ||
                            type.id == SqlType::decimal || type.id == SqlType::numeric;
  if (bytes[variant_header::kVersion] != 1 ||
      (!may_be_short && value.size() != fixed_width(type))) {
    throw InputError("a sql_variant of {} is malformed", to_string(type));
  }
  if (type.length == 0) {
    type.length = static_cast<i16>(fixed_width(type));
  }
  return {type, value};
}

std::vector<float> read_vector(ByteView bytes) {
  std::vector<float> elements(bytes[vector_header::kDimensions]);
  const u8 half = bytes[vector_header::kIsFloat16];
  const ByteView data = bytes.from(vector_header::kSize);
  if (bytes[vector_header::kMagic] != vector_header::kMagicAndVersion || half > 1 ||
      data.size() != elements.size() * (half != 0 ? 2 : 4)) {
    throw InputError("a vector is malformed, or of an unknown version");
  }
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = half != 0 ? from_float16(data.get<u16>(2 * i)) : data.get<float>(4 * i);
  }
  return elements;
}

void append_text(Buffer& out, const ColumnType& type, ByteView bytes, SridChoice srid) {
  using enum Neutral;
  char* at = out.room(kMostScalarText);
  switch (neutral_type(type).kind) {
    case boolean:
    case uint8:
    case int16:
    case int32:
    case int64:
      return out.advance_to(write_integer(at, read_integer(bytes)));
    case decimal:
      return out.advance_to(write_decimal(at, read_decimal(type, bytes)));
    case float32:
    case float64:
      return out.advance_to(write_float(at, bytes));
    case date:
    case time:
    case timestamp:
    case timestamp_offset:
      return out.advance_to(write_date_time(at, type, bytes));
    case uuid:
      return out.advance_to(write_guid(at, bytes));
    case string:
      return append_utf8(out, type, bytes);
    case xml:
      return append_xml(out, bytes);
    case hierarchy:
      return append_hierarchyid(out, bytes);
    case geometry:
    case geography:
      return append_ewkt(out, type, bytes, srid);
    case variant: {
      const Variant inner = read_variant(bytes);
      return append_text(out, inner.type, inner.bytes);
    }
    case vector:
      return append_vector_text(out, bytes);
    case binary:
    case opaque:
      out.append("0x");
      return append_hex(out, bytes);
  }
}

std::string to_text(const ColumnType& type, ByteView bytes, SridChoice srid) {
  Buffer out;
  append_text(out, type, bytes, srid);
  return std::string(out.chars());
}

// A part starts with 0 only if it is NULL, and says its own length.
void append_key_part(Buffer& out, const ColumnType& type, std::optional<ByteView> bytes) {
  using enum Neutral;
  if (!bytes) {
    out.push_back(0);
    return;
  }
  const Neutral kind = neutral_type(type).kind;
  if (kind <= decimal) {
    append_number_key(out,
                      kind == decimal ? read_decimal(type, *bytes) : Decimal{read_integer(*bytes)});
    return;
  }
  out.push_back(1);
  if (kind == float32 || kind == float64) {
    out.append_value(read_float(*bytes) + 0.0);  // makes -0 into 0
  } else if (kind >= date && kind <= timestamp_offset) {
    const DateTime value = read_date_time(type, *bytes);
    out.append_value(value.unix_ticks());
    out.append_value(value.offset);
  } else if (kind == variant) {
    const Variant inner = read_variant(*bytes);
    out.append_value(inner.type.id);
    append_key_part(out, inner.type, inner.bytes);
  } else {
    const Field<u32> length{out.size()};
    out.append_value(u32{});
    if (kind == string || kind == xml) {
      append_text(out, type, *bytes);
    } else {
      out.append(*bytes);
    }
    put(out.bytes(), length, out.size() - length.end());
  }
}

}  // namespace trnkit
