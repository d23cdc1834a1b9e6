#include "apply/encoders/json_text.hpp"

#include <algorithm>

namespace trnkit {
namespace {

// One bit in the top of each byte that is beyond ASCII or that JSON must escape, or of a later one.
u64 special_bytes(u64 word) {
  constexpr u64 kOnes = 0x0101010101010101;
  const u64 quote = (word ^ kOnes * '"') - kOnes;
  const u64 backslash = (word ^ kOnes * '\\') - kOnes;
  return (word | (word - kOnes * ' ') | quote | backslash) & kOnes * 0x80;
}

char* write_escaped_byte(char* out, u8 byte) {
  if (byte >= ' ' && byte != '"' && byte != '\\') {
    *out = static_cast<char>(byte);
    return out + 1;
  }
  constexpr std::string_view kShort = "\"\\\n\r\t";
  if (const size_t place = kShort.find(static_cast<char>(byte)); place != std::string_view::npos) {
    out[0] = '\\';
    out[1] = "\"\\nrt"[place];
    return out + 2;
  }
  out = write_literal(out, "\\u00");
  out[0] = static_cast<char>('0' + byte / 16);
  out[1] = "0123456789abcdef"[byte % 16];
  return out + 2;
}

}  // namespace

void append_json_string(Buffer& out, std::string_view text) {
  constexpr size_t kPiece = size_t{16} << 10;
  constexpr size_t kLongestEscape = 6;
  constexpr u64 kTopBits = 0x8080808080808080;
  out.room(text.size() + 2);
  out.push_back('"');
  for (size_t done = 0; done < text.size(); done += kPiece) {
    const ByteView piece = text.substr(done, kPiece);
    char* at = out.room(kLongestEscape * piece.size());
    for (const u8* in = piece.begin(); in != piece.end();) {
      const size_t count = std::min<size_t>(8, piece.end() - in);
      const u64 word = count == 8 ? Wire<u64>::load(in) : 0;
      // Bytes beyond ASCII pass as they are, so a harmless letter is tested in their place.
      const u64 beyond = (word & kTopBits) >> 7;
      if (special_bytes((word & ~(beyond * 0xff)) | beyond * 'a') == 0) {
        std::memcpy(at, in, 8);
        at += 8;
      } else {
        for (size_t i = 0; i < count; ++i) {
          at = write_escaped_byte(at, in[i]);
        }
      }
      in += count;
    }
    out.advance_to(at);
  }
  out.push_back('"');
}

}  // namespace trnkit
