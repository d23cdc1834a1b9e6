#include "logparse/rows/text.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/rows/code_page.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// The private characters that stand for what is not a character; see value.hpp.
constexpr u32 kSurrogateStandIns = 0x10f000;
constexpr u32 kByteStandIns = 0x10f800;
constexpr u32 kEndOfStandIns = 0x10f900;

constexpr u32 kHighSurrogates = 0xd800;
constexpr u32 kLowSurrogates = 0xdc00;
constexpr u32 kEndOfSurrogates = 0xe000;

constexpr bool is_stand_in(u32 code) { return code >= kSurrogateStandIns && code < kEndOfStandIns; }
constexpr bool is_surrogate(u32 code) { return code >= kHighSurrogates && code < kEndOfSurrogates; }
constexpr bool is_high_surrogate(u32 code) { return is_surrogate(code) && code < kLowSurrogates; }
constexpr bool is_continuation(u8 byte) { return (byte & 0xc0) == 0x80; }

inline char* write_utf8(char* out, u32 code) {
  if (code < 0x80) {
    *out++ = code;
    return out;
  }
  if (code < 0x800) {
    *out++ = 0xc0 | code >> 6;
  } else {
    if (code < 0x10000) {
      *out++ = 0xe0 | code >> 12;
    } else {
      *out++ = 0xf0 | code >> 18;
      *out++ = 0x80 | (code >> 12 & 0x3f);
    }
    *out++ = 0x80 | (code >> 6 & 0x3f);
  }
  *out++ = 0x80 | (code & 0x3f);
  return out;
}

// Calls step(in, out), which moves both on, until the bytes are used up. A step takes at most 16
// bytes, and writes at most 4 for each. Room is made piece by piece, as values can be huge.
template <class Step>
void transcode(Buffer& buffer, ByteView bytes, Step step) {
  constexpr size_t kPiece = size_t{16} << 10;
  for (const u8* in = bytes.begin(); in < bytes.end();) {
    const size_t piece = std::min<size_t>(kPiece, bytes.end() - in);
    char* out = buffer.room(4 * (piece + 16));
    for (const u8* stop = in + piece; in < stop;) {
      step(in, out);
    }
    buffer.advance_to(out);
  }
}

constexpr u64 kHighBitOfBytes = 0x8080808080808080;

inline bool copy_eight_ascii(const u8*& in, const u8* end, char*& out) {
  if (end - in < 8 || (Wire<u64>::load(in) & kHighBitOfBytes) != 0) {
    return false;
  }
  std::memcpy(out, in, 8);
  in += 8;
  out += 8;
  return true;
}

inline bool narrow_eight_ascii(const u8*& in, const u8* end, char*& out) {
  using Units = u16 __attribute__((vector_size(16)));
  using Bytes = u8 __attribute__((vector_size(8)));
  constexpr u64 kBeyondAscii = 0xff80ff80ff80ff80;
  if (end - in < 16 || ((Wire<u64>::load(in) | Wire<u64>::load(in + 8)) & kBeyondAscii) != 0) {
    return false;
  }
  Units units;
  std::memcpy(&units, in, sizeof(units));
  const Bytes narrow = __builtin_convertvector(units, Bytes);
  std::memcpy(out, &narrow, sizeof(narrow));
  in += 16;
  out += 8;
  return true;
}

bool is_ascii(ByteView bytes) {
  u64 seen = 0;
  const u8* in = bytes.begin();
  for (; bytes.end() - in >= 8; in += 8) {
    seen |= Wire<u64>::load(in);
  }
  for (; in != bytes.end(); ++in) {
    seen |= *in;
  }
  return (seen & kHighBitOfBytes) == 0;
}

// The length of the well-formed UTF-8 character here, or 0 if there is none or it is a stand-in.
size_t utf8_length(const u8* in, const u8* end) {
  static constexpr u32 kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const int length = std::countl_one(*in);
  if (length == 0) {
    return 1;
  }
  if (length == 1 || length > 4 || end - in < length) {
    return 0;
  }
  u32 code = *in & 0x7f >> length;
  for (int i = 1; i < length; ++i) {
    if (!is_continuation(in[i])) {
      return 0;
    }
    code = code << 6 | (in[i] & 0x3f);
  }
  const bool valid = code >= kLeast[length] && code <= 0x10ffff && !is_surrogate(code);
  return valid && !is_stand_in(code) ? length : 0;
}

void append_checked_utf8(Buffer& buffer, ByteView bytes) {
  transcode(buffer, bytes, [end = bytes.end()](const u8*& in, char*& out) {
    if (copy_eight_ascii(in, end, out)) {
      return;
    }
    const size_t length = utf8_length(in, end);
    out = length == 0 ? write_utf8(out, kByteStandIns + *in) : std::copy_n(in, length, out);
    in += std::max<size_t>(length, 1);
  });
}

size_t whole_characters(u32 code_page, ByteView bytes) {
  if (code_page == kUtf8CodePage) {
    for (size_t back = 1; back <= std::min<size_t>(3, bytes.size()); ++back) {
      const u8 byte = bytes[bytes.size() - back];
      if (!is_continuation(byte)) {
        return bytes.size() - (static_cast<size_t>(std::countl_one(byte)) > back ? back : 0);
      }
    }
    return bytes.size();
  }
  const CodePage& page = CodePage::get(code_page);
  size_t end = 0;
  while (end < bytes.size()) {
    end += page.starts_pair(bytes[end]) ? 2 : 1;
  }
  return end == bytes.size() ? end : end - 2;
}

u16 known_code_page(const ColumnType& type) {
  const u16 code_page = code_page_of(type.collation);
  if (code_page == 0) {
    throw InputError("{}", why_unsupported(type));
  }
  return code_page;
}

}  // namespace

void append_utf16_as_utf8(Buffer& buffer, ByteView bytes) {
  transcode(buffer, bytes, [end = bytes.end()](const u8*& in, char*& out) {
    if (narrow_eight_ascii(in, end, out)) {
      return;
    }
    if (end - in == 1) {
      out = write_utf8(out, kByteStandIns + *in++);
      return;
    }
    u32 code = Wire<u16>::load(in);
    in += 2;
    if (is_surrogate(code)) [[unlikely]] {
      const u32 next = end - in >= 2 ? Wire<u16>::load(in) : 0;
      const u32 joined = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
      const bool paired = is_high_surrogate(code) && is_surrogate(next) &&
                          !is_high_surrogate(next) && !is_stand_in(joined);
      code = paired ? joined : kSurrogateStandIns + code - kHighSurrogates;
      in += paired ? 2 : 0;
    }
    out = write_utf8(out, code);
  });
}

void append_code_page_as_utf8(Buffer& buffer, u32 code_page, ByteView bytes) {
  if (code_page == kUtf8CodePage) {
    append_checked_utf8(buffer, bytes);
    return;
  }
  const CodePage& page = CodePage::get(code_page);
  transcode(buffer, bytes, [&page, end = bytes.end()](const u8*& in, char*& out) {
    if (copy_eight_ascii(in, end, out)) {
      return;
    }
    const u8 byte = *in++;
    u32 code = page.single(byte);
    if (page.starts_pair(byte) && in != end) {
      code = page.pair(byte, *in);
      in += code != CodePage::kUndefined ? 1 : 0;
    }
    out = write_utf8(out, code != CodePage::kUndefined ? code : kByteStandIns + byte);
  });
}

void append_utf8(Buffer& out, const ColumnType& type, ByteView bytes) {
  if (is_utf16(type)) {
    append_utf16_as_utf8(out, bytes);
  } else if (is_ascii(bytes)) {
    out.append(bytes);
  } else {
    append_code_page_as_utf8(out, known_code_page(type), bytes);
  }
}

std::string_view as_utf8(const ColumnType& type, ByteView bytes, Buffer& scratch) {
  if (bytes.empty()) {
    return "";
  }
  if (!is_utf16(type) && is_ascii(bytes)) {
    return bytes.chars();
  }
  scratch.clear();
  append_utf8(scratch, type, bytes);
  return scratch.chars();
}

std::string utf16_to_utf8(ByteView bytes) {
  Buffer out;
  append_utf16_as_utf8(out, bytes);
  return std::string(out.chars());
}

std::optional<size_t> cut_length(const ColumnType& type, ByteView bytes, size_t limit) {
  const Neutral kind = neutral_type(type).kind;
  const size_t length = std::min(bytes.size(), limit);
  if (kind != Neutral::string) {
    return kind == Neutral::binary ? std::optional(length) : std::nullopt;
  }
  if (!is_utf16(type)) {
    return whole_characters(known_code_page(type), bytes.first(length));
  }
  const size_t even = length / 2 * 2;
  return even != 0 && is_high_surrogate(bytes.get<u16>(even - 2)) ? even - 2 : even;
}

// Abseil's writes only to a std::string, which cannot spill and costs an allocation.
char* write_base64(char* out, ByteView bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const auto write_group = [&](u32 group) {
    const std::array digits{kDigits[group >> 18], kDigits[group >> 12 & 63],
                            kDigits[group >> 6 & 63], kDigits[group & 63]};
    out = std::copy(digits.begin(), digits.end(), out);
  };
  const u8* in = bytes.begin();
  for (; bytes.end() - in >= 3; in += 3) {
    write_group(in[0] << 16 | in[1] << 8 | in[2]);
  }
  if (const size_t rest = bytes.end() - in; rest != 0) {
    write_group(in[0] << 16 | (rest == 2 ? in[1] << 8 : 0));
    std::fill(out - (3 - rest), out, '=');
  }
  return out;
}

void append_base64(Buffer& out, ByteView bytes) {
  constexpr size_t kSpare = size_t{64} << 10;  // so that what follows a huge value fits too
  const size_t size = (bytes.size() + 2) / 3 * 4;
  out.advance_to(write_base64(out.room(size + (size > kSpare ? kSpare : 0)), bytes));
}

void append_hex(Buffer& out, ByteView bytes) {
  u8* at = out.extend(2 * bytes.size()).data();
  for (const u8 byte : bytes) {
    *at++ = kUpperHexDigits[byte >> 4];
    *at++ = kUpperHexDigits[byte & 15];
  }
}

}  // namespace trnkit
