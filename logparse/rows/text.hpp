// Text in each of its encodings, for the decoders of this folder. Callers use value.hpp.
#pragma once

#include "base/buffer.hpp"

namespace trnkit {

inline constexpr std::string_view kUpperHexDigits = "0123456789ABCDEF";

void append_utf16_as_utf8(Buffer& out, ByteView bytes);
void append_code_page_as_utf8(Buffer& out, u32 code_page, ByteView bytes);

// Decodes Unicode compression (SCSU) to UTF-16, and returns the end. Writes at most
// kMostScsuGrowth bytes for each one read.
inline constexpr size_t kMostScsuGrowth = 4;
u8* decode_scsu(u8* out, ByteView bytes);

}  // namespace trnkit
