#include "lsn/lsn.hpp"

namespace trnkit {
namespace {

// Eight hex digits at once, the most significant in the lowest byte.
u64 hex_digits(u32 value) {
  u64 nibbles = value;
  nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
  nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
  nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;
  const u64 letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
  return __builtin_bswap64(nibbles + 0x3030303030303030 + letters * ('a' - '0' - 10));
}

template <size_t Digits>
char* write_hex(char* out, u32 value) {
  const u64 digits = hex_digits(value) >> (8 * (8 - Digits));
  std::memcpy(out, &digits, Digits);
  return out + Digits;
}

}  // namespace

char* write_text(char* out, Lsn lsn) {
  out = write_hex<8>(out, lsn.vlf);
  *out++ = ':';
  out = write_hex<8>(out, lsn.block);
  *out++ = ':';
  return write_hex<4>(out, lsn.slot);
}

char* write_text(char* out, TransactionId id) {
  out = write_hex<4>(out, static_cast<u32>(static_cast<u64>(id) >> 32));
  *out++ = ':';
  return write_hex<8>(out, static_cast<u32>(id));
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
