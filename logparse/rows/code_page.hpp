// The code pages of char, varchar and text. The collation names one; nothing is ever guessed.
#pragma once

#include <array>
#include <vector>

#include "logparse/rows/column_type.hpp"

namespace trnkit {

inline constexpr u16 kUtf8CodePage = 65001;

inline bool is_utf16(const ColumnType& type) {
  return type.id == SqlType::nvarchar || type.id == SqlType::nchar || type.id == SqlType::ntext;
}

// 0 if the collation is unknown, or serves Unicode types only.
u16 code_page_of(u32 collation);

// A Windows code page of single bytes, or of single bytes and pairs. All agree with ASCII.
class CodePage {
 public:
  static constexpr char16_t kUndefined = 0xffff;

  // Built at first use. Throws InputError for a number that no collation has, and for UTF-8.
  static const CodePage& get(u32 number);

  char16_t single(u8 byte) const { return singles_[byte]; }
  bool starts_pair(u8 byte) const { return starts_pair_[byte]; }
  char16_t pair(u8 lead, u8 trail) const { return pairs_[lead << 8 | trail]; }

 private:
  void load(u32 number);

  std::array<char16_t, 256> singles_{};
  std::array<bool, 256> starts_pair_{};
  std::vector<char16_t> pairs_;
};

}  // namespace trnkit
