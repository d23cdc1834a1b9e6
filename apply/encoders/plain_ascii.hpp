// Copies the text that JSON takes as it is, sixteen characters at a time.
#pragma once

#include <algorithm>
#include <array>

#include "base/bytes.hpp"

namespace trnkit {

// `Unit` is a character of one or two bytes.
template <class Unit>
class PlainAsciiCopy {
 public:
  // False if any character is beyond ASCII or needs an escape, and then what was written means
  // nothing. Touches only `count` characters on either side, so its last piece overlaps another.
  [[gnu::always_inline]] static bool copy(char* out, const u8* in, size_t count) {
    PlainAsciiCopy copier(out, in);
    if (count >= 8) {
      size_t at = 0;
      for (; at + 16 < count; at += 16) {
        copier.copy_two<8>(at, at + 8);
      }
      copier.copy_two<8>(std::min(at, count - 8), count - 8);
    } else if (count >= 4) {
      copier.copy_two<4>(0, count - 4);
    } else if (count >= 2) {
      copier.copy_two<2>(0, count - 2);
    } else if (count == 1) {
      copier.copy_two<1>(0, 0);
    }
    return (copier.special_[0] | copier.special_[1]) == 0;
  }

 private:
  using Bytes = i8 __attribute__((vector_size(16)));
  using Words = u64 __attribute__((vector_size(16)));

  PlainAsciiCopy(char* out, const u8* in) : out_(out), in_(in) {}

  // A word of `Size` bytes, filled up with a harmless character.
  template <size_t Size>
  u64 word_at(size_t character) const {
    u64 word = sizeof(Unit) == 1 ? 0x6161616161616161 : 0x0061006100610061;
    std::memcpy(&word, in_ + sizeof(Unit) * character, Size);
    return word;
  }

  // The low bytes of two runs of wide characters.
  Bytes narrow(Words first, Words second) {
    constexpr u64 kHighBytes = 0xff00ff00ff00ff00;
    special_ |= (first | second) & kHighBytes;
    return __builtin_shufflevector(std::bit_cast<Bytes>(first), std::bit_cast<Bytes>(second), 0, 2,
                                   4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  }

  // Two pieces of `Count` characters, one in each half.
  template <size_t Count>
  Bytes load_two(size_t first, size_t second) {
    if constexpr (sizeof(Unit) == 1) {
      return std::bit_cast<Bytes>(Words{word_at<Count>(first), word_at<Count>(second)});
    } else if constexpr (Count == 8) {
      const auto load = [&](size_t at) {
        return std::bit_cast<Words>(Wire<std::array<u64, 2>>::load(in_ + 2 * at));
      };
      return narrow(load(first), load(second));
    } else {
      const u64 low = word_at<2 * Count>(first);
      const u64 high = word_at<2 * Count>(second);
      return narrow(Words{low, low}, Words{high, high});
    }
  }

  template <size_t Count>
  [[gnu::always_inline]] void copy_two(size_t first, size_t second) {
    const Bytes text = load_two<Count>(first, second);
    // What is beyond ASCII is negative.
    special_ |= std::bit_cast<Words>((text < ' ') | (text == '"') | (text == '\\'));
    const auto words = std::bit_cast<Words>(text);
    const std::array<u64, 2> halves{words[0], words[1]};
    std::memcpy(out_ + first, halves.data(), Count);
    std::memcpy(out_ + second, halves.data() + 1, Count);
  }

  char* out_;
  const u8* in_;
  Words special_{};
};

}  // namespace trnkit
