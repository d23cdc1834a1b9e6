#include "lsn/lsn.hpp"

#include <array>

namespace trnkit {
namespace {

constexpr auto kHexPairs = [] {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<std::array<char, 2>, 256> pairs{};
  for (size_t byte = 0; byte < pairs.size(); ++byte) {
    pairs[byte] = {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return pairs;
}();

template <size_t Digits>
char* write_hex(char* out, u32 value) {
  for (size_t left = Digits; left != 0; left -= 2, value >>= 8) {
    std::memcpy(out + left - 2, kHexPairs[value & 0xff].data(), 2);
  }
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
