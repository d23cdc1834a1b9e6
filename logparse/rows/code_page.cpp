#include "logparse/rows/code_page.hpp"

#include <algorithm>
#include <cerrno>
#include <memory>
#include <mutex>

#include <iconv.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

constexpr auto kCodePages = std::to_array<u16>(
    {437, 850, 874, 932, 936, 949, 950, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258});

constexpr auto kCodePageOfSortOrder = [] {
  std::array<u16, 256> pages{};
  const auto set = [&](int first, int last, u16 page) {
    std::fill(pages.begin() + first, pages.begin() + last + 1, page);
  };
  set(30, 34, 437);
  set(40, 44, 850);
  set(49, 49, 850);
  set(51, 54, 1252);
  set(55, 61, 850);
  set(80, 96, 1250);
  set(104, 108, 1251);
  set(112, 114, 1253);
  set(120, 122, 1253);
  set(124, 124, 1253);
  set(128, 130, 1254);
  set(136, 138, 1255);
  set(144, 146, 1256);
  set(152, 160, 1257);
  set(183, 186, 1252);
  set(210, 219, 1252);
  return pages;
}();

constexpr auto kCodePageOfLanguage = [] {
  std::array<u16, 128> pages{};
  const auto set = [&](u16 page, std::initializer_list<int> languages) {
    for (const int language : languages) {
      pages[language] = page;
    }
  };
  set(874, {25});
  set(932, {16, 43, 48, 72, 73});
  set(936, {36, 46, 49, 50, 67, 68});
  set(949, {17, 64});
  set(950, {3, 47, 51, 52, 62, 65, 66, 69, 70});
  set(1250, {4, 13, 19, 20, 22, 23, 24, 28, 42, 76, 78, 88});
  set(1251, {6, 21, 27, 55, 57, 58, 77, 79, 84, 100});
  set(1252, {5, 8, 9, 10, 11, 14, 15, 38, 40, 41, 45, 63, 71, 74, 75, 82, 83, 86, 87, 93, 96, 97});
  set(1253, {7});
  set(1254, {26, 56, 99});
  set(1255, {12});
  set(1256, {1, 2, 37, 80, 81});
  set(1257, {29, 30, 31});
  set(1258, {32});
  return pages;
}();

// Converts one character alone, so that no accent is merged into a letter before it, which iconv
// would do for code pages 1255 and 1258 and Windows does not. Leaves errno if there is none.
char16_t convert_alone(iconv_t converter, std::array<char, 2> bytes, size_t length) {
  std::array<char16_t, 2> units{CodePage::kUndefined};
  char* in = bytes.data();
  char* out = reinterpret_cast<char*>(units.data());
  size_t space = sizeof(units);
  if (iconv(converter, &in, &length, &out, &space) == static_cast<size_t>(-1)) {
    return CodePage::kUndefined;
  }
  iconv(converter, nullptr, nullptr, &out, &space);
  return units[0];
}

}  // namespace

u16 code_page_of(u32 collation) {
  constexpr u32 kUtf8Flag = 0x80;
  if ((collation & kUtf8Flag) != 0) {
    return kUtf8CodePage;
  }
  const u32 sort_order = collation >> 24;
  return sort_order != 0 ? kCodePageOfSortOrder[sort_order] : kCodePageOfLanguage[collation & 0x7f];
}

const CodePage& CodePage::get(u32 number) {
  static std::array<CodePage, kCodePages.size()> pages;
  static std::array<std::once_flag, kCodePages.size()> loaded;
  const size_t place = std::find(kCodePages.begin(), kCodePages.end(), number) - kCodePages.begin();
  if (place == kCodePages.size()) {
    throw InputError("text is in code page {}, which is unknown", number);
  }
  std::call_once(loaded[place], [&] { pages[place].load(number); });
  return pages[place];
}

void CodePage::load(u32 number) {
  iconv_t converter = iconv_open("UTF-16LE", fmt::format("CP{}", number).c_str());
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    throw Error("this system's iconv lacks code page {}; install glibc's gconv modules", number);
  }
  const std::unique_ptr<void, int (*)(iconv_t)> closer(converter, iconv_close);
  for (int byte = 0; byte < 256; ++byte) {
    singles_[byte] = convert_alone(converter, {static_cast<char>(byte)}, 1);
    starts_pair_[byte] = singles_[byte] == kUndefined && errno == EINVAL;
    if (starts_pair_[byte]) {
      pairs_.resize(size_t{1} << 16, kUndefined);
      for (int trail = 0; trail < 256; ++trail) {
        pairs_[byte << 8 | trail] =
            convert_alone(converter, {static_cast<char>(byte), static_cast<char>(trail)}, 2);
      }
    } else if (singles_[byte] == kUndefined && byte <= 0x9f) {
      singles_[byte] = byte;
    }
  }
}

}  // namespace trnkit
