#include <algorithm>
#include <map>
#include <memory>

#include <iconv.h>

#include "base/error.hpp"
#include "testdata/values/encode.hpp"

namespace trnkit::testdata {
namespace {

bool is_seven_bit(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return static_cast<u8>(byte) < 0x80; });
}

// `encoding` is a string literal.
Bytes convert_from_utf8(std::string_view text, const char* encoding) {
  thread_local std::map<const char*, std::shared_ptr<void>> converters;
  std::shared_ptr<void>& converter = converters[encoding];
  if (!converter) {
    iconv_t opened = iconv_open(encoding, "UTF-8");
    if (opened == reinterpret_cast<iconv_t>(-1)) {
      throw Error("this system cannot write {}", encoding);
    }
    converter.reset(opened, iconv_close);
  }
  Bytes out(2 * text.size(), '\0');
  char* from = const_cast<char*>(text.data());
  char* to = out.data();
  size_t from_left = text.size();
  size_t to_left = out.size();
  if (iconv(converter.get(), &from, &from_left, &to, &to_left) != 0) {
    throw Error("\"{}\" cannot be written in {}", text, encoding);
  }
  out.resize(out.size() - to_left);
  return out;
}

}  // namespace

Bytes encode_utf16(std::string_view utf8) {
  if (!is_seven_bit(utf8)) {
    return convert_from_utf8(utf8, "UTF-16LE");
  }
  Bytes out(2 * utf8.size(), '\0');
  for (size_t i = 0; i < utf8.size(); ++i) {
    out[2 * i] = utf8[i];
  }
  return out;
}

Bytes encode_code_page(std::string_view utf8, u32 collation) {
  if (collation == kUtf8Collation || is_seven_bit(utf8)) {
    return Bytes(utf8);
  }
  switch (collation) {
    case kLatin1Collation:
      return convert_from_utf8(utf8, "CP1252");
    case kPolishCollation:
      return convert_from_utf8(utf8, "CP1250");
    case kCyrillicCollation:
      return convert_from_utf8(utf8, "CP1251");
    case kChineseCollation:
      return convert_from_utf8(utf8, "CP936");
    default:
      throw Error("the generator writes only ASCII in collation {:#x}", collation);
  }
}

}  // namespace trnkit::testdata
