// From the encodings of row compression and vardecimal to the plain ones.
#pragma once

#include "logparse/rows/column_type.hpp"

namespace trnkit {

// `width` is the type's fixed_width. The result is `bytes` itself or lies at `scratch`, which is
// moved past it. That takes at most `width` bytes, plus kMostScsuGrowth for each of `bytes`.
ByteView decompress_value(const ColumnType& type, size_t width, ByteView bytes, u8*& scratch);

// The same for a value in its plain encoding that may lack its trailing blanks or zeros.
ByteView pad_value(const ColumnType& type, size_t width, ByteView bytes, u8*& scratch);

}  // namespace trnkit
