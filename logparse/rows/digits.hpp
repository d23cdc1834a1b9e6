// Decimal digits, eight at a time, for the decoders of numbers and times.
#pragma once

#include <algorithm>
#include <array>

#include "base/bytes.hpp"

namespace trnkit {

__extension__ using i128 = __int128;
__extension__ using u128 = unsigned __int128;

inline constexpr auto kPowersOfTen = [] {
  std::array<u128, 39> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) {
    powers[i] = powers[i - 1] * 10;
  }
  return powers;
}();

inline constexpr u32 kEightDigitLimit = 100'000'000;
inline constexpr u64 kEightZeros = 0x3030303030303030;

// The digits of a number below 10^8 as the bytes 0 to 9, the first in the lowest. Each step splits
// every lane of the word in two at once, dividing by multiplication.
[[gnu::always_inline]] inline u64 eight_digits(u32 number) {
  const u64 fours = number / 10000 | u64{number % 10000} << 32;
  const u64 hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
  const u64 twos = (fours << 16) - hundreds * ((100 << 16) - 1);
  const u64 tens = (twos * 103 >> 10) & 0x000f000f000f000f;
  return (twos << 8) - tens * ((10 << 8) - 1);
}

// Writes the first `count` bytes of a word, overwriting eight.
inline char* write_word(char* out, u64 word, size_t count) {
  std::memcpy(out, &word, sizeof(word));
  return out + count;
}

// Without leading zeros, but with at least `least` digits, which is from 1 to 8.
[[gnu::always_inline]] inline char* write_short(char* out, u32 number, size_t least) {
  const u64 digits = eight_digits(number);
  const size_t zeros = std::countr_zero(digits | u64{1} << 8 * (8 - least)) / 8;
  return write_word(out, (digits | kEightZeros) >> 8 * zeros, 8 - zeros);
}

// Little-endian, of any length up to 8.
inline u64 read_unsigned(ByteView bytes) {
  u64 value = 0;
  if (bytes.size() >= 4) {
    const size_t rest = bytes.size() - 4;
    return Wire<u32>::load(bytes.data()) | u64{Wire<u32>::load(bytes.data() + rest)} << 8 * rest;
  }
  for (size_t i = 0; i < bytes.size(); ++i) {
    value |= u64{bytes.data()[i]} << 8 * i;
  }
  return value;
}

}  // namespace trnkit
