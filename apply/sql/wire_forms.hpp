// The parts of targets' wire forms that take more than a line.
#pragma once

#include "base/buffer.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

inline void append_big_endian(Buffer& out, u16 value) { out.append_value(std::byteswap(value)); }
inline void append_big_endian(Buffer& out, u32 value) { out.append_value(std::byteswap(value)); }
inline void append_big_endian(Buffer& out, u64 value) { out.append_value(std::byteswap(value)); }

// Exactly the bytes that PostgreSQL sends for this numeric.
void append_pg_numeric(Buffer& out, const Decimal& value);

// The shortest text that reads back as the same double, with an exponent so that SQL takes it for
// one. Zero has no sign.
void append_double_text(Buffer& out, double value);

// Makes the little-endian EWKB from `start` on what PostGIS sends, which never states an SRID of 0.
void drop_zero_srid(Buffer& out, size_t start);

// Whether MySQL and MariaDB can hold this little-endian WKB: two dimensions, no curve, and
// nothing empty.
bool is_mysql_shape(ByteView wkb);

}  // namespace trnkit
