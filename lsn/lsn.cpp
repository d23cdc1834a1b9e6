#include "lsn/lsn.hpp"

#include <array>

namespace trnkit {
namespace {

using Nibbles = u8 __attribute__((vector_size(16)));
using SignedNibbles = i8 __attribute__((vector_size(16)));

// The sixteen digits of a number, the highest first.
std::array<char, 16> hex_digits(u64 value) {
  using Words = u64 __attribute__((vector_size(16)));
  const u64 bytes = std::byteswap(value);
  const auto low = std::bit_cast<Nibbles>(Words{bytes, 0});
  const auto high = std::bit_cast<Nibbles>(Words{bytes >> 4, 0});
  const auto nibbles = std::bit_cast<SignedNibbles>(
      __builtin_shufflevector(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23) &
      15);
  return std::bit_cast<std::array<char, 16>>(nibbles + '0' + ((nibbles > 9) & ('a' - '0' - 10)));
}

}  // namespace

char* write_text(char* out, Lsn lsn) {
  const std::array<char, 16> block = hex_digits(u64{lsn.vlf} << 32 | lsn.block);
  std::memcpy(out, block.data(), 8);
  out[8] = ':';
  std::memcpy(out + 9, block.data() + 8, 8);
  out[17] = ':';
  std::memcpy(out + 18, hex_digits(u64{lsn.slot} << 48).data(), 4);
  return out + Lsn::kTextSize;
}

char* write_text(char* out, TransactionId id) {
  const std::array<char, 16> digits = hex_digits(static_cast<u64>(id));
  std::memcpy(out, digits.data() + 4, 4);
  out[4] = ':';
  std::memcpy(out + 5, digits.data() + 8, 8);
  return out + kTransactionIdTextSize;
}

std::string to_string(Lsn lsn) {
  std::string text(Lsn::kTextSize, ' ');
  write_text(text.data(), lsn);
  return text;
}

std::string to_string(TransactionId id) {
  std::string text(kTransactionIdTextSize, ' ');
  write_text(text.data(), id);
  return text;
}

}  // namespace trnkit
