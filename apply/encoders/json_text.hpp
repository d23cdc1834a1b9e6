// The pieces of JSON text.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "base/json.hpp"

namespace trnkit {

// Text that is rendered once and copied often, in whole blocks to avoid a call to memcpy.
class Literal {
 public:
  static constexpr size_t kBlock = 32;

  explicit Literal(std::string_view text = "") : padded_(text), size_(text.size()) {
    padded_.resize(size_ + kBlock);
  }

  std::string_view text() const { return {padded_.data(), size_}; }
  size_t space() const { return padded_.size(); }

  // Needs space() bytes, and returns the end of the text.
  char* write(char* out) const {
    const char* const source = padded_.data();
    const size_t size = size_;
    size_t done = 0;
    do {
      std::memcpy(out + done, source + done, kBlock);
      done += kBlock;
    } while (done < size);
    return out + size;
  }

 private:
  std::string padded_;
  size_t size_;
};

template <size_t N>
char* write_literal(char* out, const char (&text)[N]) {
  std::memcpy(out, text, N - 1);
  return out + N - 1;
}

// UTF-8 text as a JSON string, with its quotes.
void append_json_string(Buffer& out, std::string_view text);

// Joins `render(item)` for each item into a JSON array.
template <class Range, class Render>
std::string json_array(const Range& items, Render render) {
  std::string text = "[";
  for (const auto& item : items) {
    text += text.size() == 1 ? "" : ",";
    text += render(item);
  }
  return text + "]";
}

namespace json_detail {

// One bit in the top of each byte that is beyond ASCII or that JSON must escape, or of a later one.
inline u64 special_bytes(u64 word) {
  constexpr u64 kOnes = 0x0101010101010101;
  const u64 quote = (word ^ kOnes * '"') - kOnes;
  const u64 backslash = (word ^ kOnes * '\\') - kOnes;
  return (word | (word - kOnes * ' ') | quote | backslash) & kOnes * 0x80;
}

inline bool is_special(u32 unit) {
  return unit < ' ' || unit > 0x7f || unit == '"' || unit == '\\';
}

}  // namespace json_detail

// Copies text of one or two bytes a character as ASCII. False if any character is beyond ASCII or
// needs an escape, and then what was written means nothing.
template <class Unit>
bool copy_plain_ascii(char* out, const u8* in, size_t count) {
  bool special = false;
  if (count < 8) {
    for (size_t i = 0; i < count; ++i) {
      const Unit unit = Wire<Unit>::load(in + sizeof(Unit) * i);
      special |= json_detail::is_special(unit);
      out[i] = static_cast<char>(unit);
    }
    return !special;
  }
  using Units = i16 __attribute__((vector_size(16)));
  using Bytes = i8 __attribute__((vector_size(8)));
  Units wide_seen{};
  u64 seen = 0;
  const auto copy_eight = [&](size_t at) {
    if constexpr (sizeof(Unit) == 2) {
      const auto units = Wire<std::array<i16, 8>>::load(in + 2 * at);
      const auto lanes = std::bit_cast<Units>(units);
      wide_seen |= (lanes < ' ') | (lanes > 0x7f) | (lanes == '"') | (lanes == '\\');
      const Bytes narrow = __builtin_convertvector(lanes, Bytes);
      std::memcpy(out + at, &narrow, 8);
    } else {
      const u64 word = Wire<u64>::load(in + at);
      seen |= json_detail::special_bytes(word);
      std::memcpy(out + at, &word, 8);
    }
  };
  for (size_t at = 0; at + 8 < count; at += 8) {
    copy_eight(at);
  }
  copy_eight(count - 8);  // overlaps the one before
  const auto halves = std::bit_cast<std::array<u64, 2>>(wide_seen);
  return (seen | halves[0] | halves[1]) == 0;
}

}  // namespace trnkit
